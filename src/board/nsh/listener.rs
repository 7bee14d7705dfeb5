//! `listener TOPIC` (`src/systemcmds/topic_listener/`, `platforms/common/uORB/uORB.cpp`).

use std::collections::BTreeMap;

use glam::DVec3;

use super::{Unreadable, scan};
use crate::board::DeviceId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listener {
    /// The latest message of each instance. Empty if the topic was never published.
    pub instances: BTreeMap<u8, Sample>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// Each field as printed, with any remark in brackets. A nested one is `outer.inner`.
    pub fields: BTreeMap<String, String>,
}

impl Listener {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let mut instances = BTreeMap::<u8, Sample>::new();
        let mut never_published = false;
        // The instance being listed, and the fields that this listing has had.
        let mut current: Option<(u8, Vec<String>)> = None;
        let mut outer = String::new();
        for line in scan::lines(text) {
            let instance = match scan::words(&line)[..] {
                ["TOPIC:", _] => "0",
                ["TOPIC:", _, "instance", number, _] | ["Instance", number] => number,
                ["TOPIC:", ..] => "",
                ["never", "published"] => {
                    never_published = true;
                    continue;
                }
                // Nested messages come after all plain fields, so one ends only at the next.
                [name, kind] if kind.starts_with('(') && kind.ends_with("):") => {
                    outer = format!("{name}.");
                    continue;
                }
                _ => {
                    let Some((name, value)) = field(&line) else { continue };
                    let name = format!("{outer}{name}");
                    // A field that comes twice belongs to an instance whose own line was lost.
                    current.take_if(|(_, seen)| seen.contains(&name));
                    if let Some((instance, seen)) = &mut current {
                        seen.push(name.clone());
                        instances.entry(*instance).or_default().fields.insert(name, value.into());
                    }
                    continue;
                }
            };
            current = instance.trim_end_matches(':').parse().ok().map(|n| (n, Vec::new()));
            outer.clear();
        }
        if instances.is_empty() && !never_published {
            return Err(Unreadable { command: "listener", missing: "message" });
        }
        Ok(Self { instances })
    }

    /// How many instances the heading counts, which includes those that have yet to publish.
    pub fn count(text: &str) -> Option<usize> {
        let count = |line: String| match scan::words(&line)[..] {
            ["TOPIC:", _] => Some(1),
            ["TOPIC:", _, count, "instances"] => count.parse().ok(),
            _ => None,
        };
        scan::lines(text).filter_map(count).max()
    }
}

fn number(word: &str) -> Option<f64> {
    match word {
        "True" => Some(1.),
        "False" => Some(0.),
        word => scan::finite(word),
    }
}

/// Fields are indented: by blanks today, by a tab in old firmware.
fn field(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.strip_prefix([' ', '\t'])?.trim_start().split_once(": ")?;
    Some((name, value.trim_start()))
}

impl Sample {
    /// A message that a driver prints in its own status, with no heading.
    pub fn in_status(text: &str) -> Self {
        let field = |line: String| field(&line).map(|(name, value)| (name.into(), value.into()));
        Self { fields: scan::lines(text).filter_map(field).collect() }
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.number(flag).is_some_and(|flag| flag > 0.0)
    }

    pub fn device_id(&self, field: &str) -> Option<DeviceId> {
        self.number(field).map(|id| DeviceId(id as u32))
    }

    /// The field as an array of three.
    pub fn vector(&self, field: &str) -> Option<DVec3> {
        self.numbers(field)?.try_into().ok().map(DVec3::from_array)
    }

    /// Whether it was published in the last so many seconds.
    pub fn is_newer_than(&self, seconds: f64) -> bool {
        self.age_s().is_some_and(|age| age <= seconds)
    }

    /// The field as a finite number; `True` is 1 and `False` is 0.
    pub fn number(&self, field: &str) -> Option<f64> {
        Self::number_in(self.fields.get(field)?)
    }

    /// The field as an array, if all of its elements are finite.
    pub fn numbers(&self, field: &str) -> Option<Vec<f64>> {
        let (elements, _) = self.fields.get(field)?.strip_prefix('[')?.split_once(']')?;
        elements.split(',').map(|element| number(element.trim())).collect()
    }

    /// Each field with its value, where an array's elements are `name[0]` and so on.
    pub fn flattened(&self) -> Vec<(String, String)> {
        let of_field = |(name, value): (&String, &String)| match value
            .strip_prefix('[')
            .and_then(|array| array.split_once(']'))
        {
            Some((elements, _)) => {
                let elements = elements.split(',').enumerate();
                elements
                    .map(|(index, it)| (format!("{name}[{index}]"), it.trim().to_owned()))
                    .collect()
            }
            None => vec![(name.clone(), value.clone())],
        };
        self.fields.iter().flat_map(of_field).collect()
    }

    /// The number that a printed value starts with.
    pub fn number_in(value: &str) -> Option<f64> {
        number(value.split_whitespace().next()?)
    }

    /// How long before the command the message was published.
    pub fn age_s(&self) -> Option<f64> {
        let (_, remark) = self.fields.get("timestamp")?.split_once('(')?;
        scan::finite(remark.strip_suffix(" seconds ago)")?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_instance_has_its_fields() {
        let heard = Listener::parse(
            "\nTOPIC: sensor_x 2 instances\n\nInstance 0:\n sensor_x\n\
             \x20   timestamp: 900 (0.002500 seconds ago)\n\
             \x20   device_id: 1310988 (Type: 0x14, SIMULATION:1 (0x00))\n\
             \x20   q: [1.00000, -0.50000] (Roll: 0.0 deg)\n\x20   t: nan\n\
             \nInstance 1:\n sensor_x\n\x20   valid: True\n\
             \x20 esc[0] (esc_report):\n\x20   valid: False\n",
        )
        .unwrap();
        let first = &heard.instances[&0];
        let second = &heard.instances[&1];
        assert_eq!((first.age_s(), first.number("device_id")), (Some(0.0025), Some(1_310_988.)));
        assert_eq!((first.number("q"), first.number("t")), (None, None));
        assert_eq!((second.number("valid"), second.number("esc[0].valid")), (Some(1.), Some(0.)));
    }

    #[test]
    fn fields_whose_instance_line_was_lost_are_not_given_to_the_instance_before() {
        let heard = Listener::parse("TOPIC: a instance 2 #1\n    x: 1\n    x: 2\n    y: 2\n");
        assert_eq!(heard.unwrap().instances[&2].fields, BTreeMap::from([("x".into(), "1".into())]));
    }

    #[test]
    fn never_published_is_a_result_and_an_unknown_topic_is_not() {
        assert_eq!(Listener::parse("never published\n"), Ok(Listener::default()));
        assert!(Listener::parse("Topic x did not match any known topics\n").is_err());
    }
}
