//! Reading many parameters by name, a batch at a time
//! (`src/modules/mavlink/mavlink_parameters.cpp`).

use std::collections::VecDeque;

use mavlink::MessageData;
use mavlink::dialects::common::PARAM_VALUE_DATA;

use super::{BATCH, Params, Value, download, read, request};
use crate::link::Link;
use crate::model::{BenchError, Deadline};
use crate::protocol::OnProgress;
use crate::text;

/// The values now of parameters that were `listed` earlier.
///
/// PX4 paces its list, so on a fast link it is quicker to ask by name. On a slow one, PX4 would report
/// each name as unknown while it has no room for the answer.
pub async fn download_again(
    link: &Link,
    listed: &Params,
    on_progress: OnProgress<'_>,
) -> Result<Params, BenchError> {
    if !link.is_fast() {
        return download(link, on_progress).await;
    }
    let names: Vec<_> = listed.keys().map(String::as_str).collect();
    read_named(link, &names, on_progress).await
}

async fn read_named(
    link: &Link,
    names: &[&str],
    on_progress: OnProgress<'_>,
) -> Result<Params, BenchError> {
    let mut values = Params::new();
    let mut wanted = VecDeque::from(names.to_vec());
    while !wanted.is_empty() {
        let batch: Vec<_> = wanted.drain(..wanted.len().min(BATCH)).collect();
        let answers = read_batch(link, &batch).await;
        let unanswered = batch.into_iter().filter(|&name| !answers.contains_key(name));
        if answers.is_empty() {
            // Only a single read can tell a missing parameter from a lost frame or a silent board.
            for name in unanswered {
                values.insert(name.to_owned(), read(link, name).await?);
            }
        } else {
            wanted.extend(unanswered.inspect(|_| link.count_retry()));
            values.extend(answers);
        }
        on_progress(names.len() - wanted.len(), names.len());
    }
    Ok(values)
}

/// PX4 answers in order, so the last name ends the batch.
async fn read_batch(link: &Link, batch: &[&str]) -> Params {
    let mut inbox = link.subscribe(&[PARAM_VALUE_DATA::ID]);
    for name in batch {
        request(link, name, -1);
    }
    let mut answers = Params::new();
    let mut progress = Deadline::after(link.patience());
    while batch.last().is_some_and(|&last| !answers.contains_key(last))
        && let Some(message) = progress.wait(inbox.message::<PARAM_VALUE_DATA>()).await
    {
        let name = text::until_nul(&*message.param_id);
        if batch.contains(&name.as_str()) && answers.insert(name, Value::of(&message)).is_none() {
            progress = Deadline::after(link.patience());
        }
    }
    answers
}
