//! The download of every parameter, with what was lost asked for again by index.

use mavlink::MessageData;
use mavlink::dialects::common::{PARAM_REQUEST_LIST_DATA, PARAM_VALUE_DATA};

use super::{BATCH, BOOT_LIMIT, Params, Value, request};
use crate::link::Link;
use crate::model::{BenchError, Deadline};
use crate::protocol::OnProgress;
use crate::protocol::exchange::exchange;
use crate::text;

/// The list grows as modules start, which shifts every index.
const MAX_RESTARTS: u32 = 8;

/// Every parameter that the board lists. Those that no module uses are not listed.
pub async fn download(link: &Link, on_progress: OnProgress<'_>) -> Result<Params, BenchError> {
    let (target_system, target_component) = link.target();
    let mut inbox = link.subscribe(&[PARAM_VALUE_DATA::ID]);
    let mut list = List::default();
    let ask = |_| link.send(&PARAM_REQUEST_LIST_DATA { target_system, target_component });
    // Unsaved values are sent unasked, so only the head of the list shows that it has begun.
    let head = async {
        while list.slots.iter().take(BATCH).all(Option::is_none) {
            list.take(&inbox.message().await);
        }
    };
    exchange(link, "the parameter list", BOOT_LIMIT, ask, head).await?;

    let mut progress = Deadline::after(link.stall_limit() * 2);
    // The index that ends the batch in flight; `None` while the board is still streaming.
    let mut batch_end = None;
    while list.filled < list.slots.len() {
        let restarts = list.restarts;
        let patience = if batch_end.is_some() { 1 } else { 3 };
        let message = Deadline::after(link.patience() * patience).wait(inbox.message()).await;
        if message.as_ref().is_some_and(|message| list.take(message)) {
            progress = Deadline::after(link.stall_limit() * 2);
            on_progress(list.filled, list.slots.len());
        }
        if progress.has_passed() || list.restarts > MAX_RESTARTS {
            let reached = format!("{} of {} parameters", list.filled, list.slots.len());
            return Err(progress.stall("the parameter list").on(link).reached(reached).into());
        }
        let awaited = batch_end.unwrap_or(list.slots.len().saturating_sub(1));
        if list.restarts != restarts {
            ask(0);
            batch_end = None;
        } else if message.is_none_or(|message| usize::from(message.param_index) == awaited) {
            for index in list.missing().take(BATCH) {
                link.count_retry();
                request(link, "", i16::try_from(index).unwrap_or(i16::MAX));
                batch_end = Some(index);
            }
        }
    }
    let count = list.slots.len();
    let params: Params = list.slots.into_iter().flatten().collect();
    if params.len() < count {
        return Err(BenchError::board(format_args!(
            "{count} indices hold only {} names",
            params.len()
        )));
    }
    Ok(params)
}

#[derive(Debug, Default)]
struct List {
    slots: Vec<Option<(String, Value)>>,
    filled: usize,
    restarts: u32,
}

impl List {
    /// Whether the message filled a slot. `_HASH_CHECK` and unused parameters have none.
    fn take(&mut self, message: &PARAM_VALUE_DATA) -> bool {
        let index = usize::from(message.param_index);
        let count = usize::from(message.param_count);
        if index >= count {
            return false;
        }
        if count != self.slots.len() {
            *self = Self { slots: vec![None; count], filled: 0, restarts: self.restarts + 1 };
        }
        let entry = (text::until_nul(&*message.param_id), Value::of(message));
        let is_new = self.slots.get_mut(index).is_some_and(|slot| slot.replace(entry).is_none());
        self.filled += usize::from(is_new);
        is_new
    }

    fn missing(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().enumerate().filter(|(_, slot)| slot.is_none()).map(|(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(name: &str, param_index: u16, param_count: u16) -> PARAM_VALUE_DATA {
        PARAM_VALUE_DATA { param_id: name.into(), param_index, param_count, ..Default::default() }
    }

    #[test]
    fn the_hash_and_a_duplicate_do_not_make_a_list_complete() {
        let mut list = List::default();
        for message in [value("_HASH_CHECK", u16::MAX, 2), value("A", 0, 2), value("A", 0, 2)] {
            list.take(&message);
        }
        assert_eq!(list.missing().collect::<Vec<_>>(), [1]);
    }

    #[test]
    fn a_list_that_grows_is_begun_again() {
        let mut list = List::default();
        list.take(&value("B", 0, 2));
        list.take(&value("B", 1, 3));
        assert_eq!(list.missing().collect::<Vec<_>>(), [0, 2]);
    }
}
