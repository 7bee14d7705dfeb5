//! `work_queue status` (`platforms/common/px4_work_queue/`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkQueues {
    /// How many queues the header counts.
    pub total: Option<usize>,
    /// In order of name.
    pub queues: Vec<Queue>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Queue {
    /// With its `wq:` prefix.
    pub name: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// Not unique: a queue can run two instances of a module.
    pub name: String,
    /// Since the previous `work_queue status`.
    pub rate_hz: f64,
}

impl WorkQueues {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut total = None;
        let mut queues = BTreeMap::<String, BTreeMap<u32, Item>>::new();
        // The queue being listed, and the number of its latest item.
        let mut current = None;
        for line in scan::lines(text) {
            total = scan::number_after(&line, "Work Queue:").or(total);
            let Some((number, row)) = branch(&line) else { continue };
            match &scan::words(row)[..] {
                [name] if name.starts_with("wq:") => {
                    queues.entry((*name).to_owned()).or_default();
                    current = Some(((*name).to_owned(), 0));
                }
                [name @ .., rate, "Hz", _, "us"] | [name @ .., rate, "Hz", _, "us", _, "us)"] => {
                    // Numbers that start over belong to a queue whose own line was lost.
                    current.take_if(|(_, latest)| number <= *latest);
                    if let (Some((queue, latest)), Some(rate_hz)) =
                        (&mut current, scan::finite(rate))
                    {
                        *latest = number;
                        let item = Item { name: name.join(" "), rate_hz };
                        queues.entry(queue.clone()).or_default().insert(number, item);
                    }
                }
                _ => {}
            }
        }
        if queues.is_empty() {
            return Err(Unreadable { command: "work_queue status", missing: "work queue" });
        }
        let queue = |(name, items): (_, BTreeMap<_, _>)| Queue {
            name,
            items: items.into_values().collect(),
        };
        Ok(Self { total, queues: queues.into_iter().map(queue).collect() })
    }
}

/// The number and the rest of a line of the tree, such as `|   \__ 2) rest`.
fn branch(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.split_once("__")?.1.split_once(')')?;
    Some((number.trim().parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_whose_queue_line_was_lost_are_not_given_to_the_queue_before() {
        let found = WorkQueues::parse(
            "|__ 1) wq:rate_ctrl\n\
             |   \\__ 1) mc_rate_control   400.0 Hz   2500 us\n\
             |   |__ 1) load_mon   2.0 Hz   500000 us (500000 us)\n\
             |   \\__ 2) send_event   30.0 Hz   33333 us\n",
        )
        .unwrap();
        assert_eq!(found.queues[0].items, [Item { name: "mc_rate_control".into(), rate_hz: 400. }]);
    }
}
