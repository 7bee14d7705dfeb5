//! `all_events.json`: the words for each of PX4's events (`src/lib/events/libevents`).

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use crate::model::Severity;
use crate::text;

const ARGUMENT_BYTES: usize = 40;
const MAX_DECIMALS: usize = 9;
/// An escape, a tag, or an argument's number with its decimals and its unit, as in `{1:.2m/s}`.
static MARKUP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\\(.)|<[^>]*>|\{(\d+):?(?:\.(\d+))?([^}]*)\}").ok());

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawEvent {
    pub id: u32,
    pub severity: Severity,
    pub arguments: [u8; ARGUMENT_BYTES],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub text: String,
    pub description: String,
    /// It is part of commander's report on the pre-arm checks.
    pub is_of_a_check: bool,
}

#[derive(Debug, Default, Deserialize)]
pub struct EventTable {
    components: BTreeMap<u8, Component>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Component {
    enums: BTreeMap<String, Enum>,
    event_groups: BTreeMap<String, Group>,
    navigation_mode_groups: ModeGroups,
}

#[derive(Debug, Default, Deserialize)]
struct ModeGroups {
    /// The heartbeat's custom modes, by the bit that stands for them.
    groups: BTreeMap<u8, Vec<u32>>,
}

#[derive(Debug, Deserialize)]
struct Group {
    events: BTreeMap<u32, Definition>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Definition {
    message: String,
    description: String,
    arguments: Vec<Argument>,
}

#[derive(Debug, Deserialize)]
struct Argument {
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Debug, Deserialize)]
struct Enum {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    is_bitfield: bool,
    entries: BTreeMap<String, Entry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Entry {
    description: String,
}

enum Value {
    Real(f32),
    Text(String),
}

impl RawEvent {
    /// The low half of `log_levels` is for the ground station.
    pub fn sent(id: u32, log_levels: u8, arguments: &[u8]) -> Self {
        let arguments = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        Self { id, severity: Severity(log_levels & 0xf), arguments }
    }

    /// The high half is for the log.
    pub fn logged(id: u32, log_levels: u8, arguments: &[u8]) -> Self {
        Self::sent(id, log_levels >> 4, arguments)
    }

    /// Levels past debugging are for programs, or for nobody.
    pub fn is_for_people(&self) -> bool {
        self.severity < Severity::DEBUG
    }

    /// The id of PX4's event of this name: its FNV-1a hash, under the autopilot's component
    /// (`platforms/common/include/px4_platform_common/events.h`).
    pub fn id_of(name: &str) -> u32 {
        let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        name.bytes().fold(0x811c_9dc5, step) & 0xff_ffff | 1 << 24
    }

    /// The 32 bits at this offset in its arguments.
    pub fn word(&self, offset: usize) -> u32 {
        let bytes = self.arguments.get(offset..).and_then(<[u8]>::first_chunk);
        bytes.copied().map_or(0, u32::from_le_bytes)
    }
}

impl EventTable {
    pub fn decode(&self, event: &RawEvent) -> Option<Decoded> {
        let (group, definition) = self.definition(event.id)?;
        let values = self.values(definition, event);
        Some(Decoded {
            text: fill(&definition.message, &values),
            description: fill(&definition.description, &values),
            is_of_a_check: matches!(group, "arming_check" | "health"),
        })
    }

    /// The bit that stands for a mode in the pre-arm checks' events.
    pub fn mode_bit(&self, custom_mode: u32) -> Option<u32> {
        let mut groups = self.components.values().flat_map(|it| &it.navigation_mode_groups.groups);
        1_u32.checked_shl((*groups.find(|(_, modes)| modes.contains(&custom_mode))?.0).into())
    }

    /// Where an event's argument starts. Their sizes differ from release to release.
    pub fn offset(&self, id: u32, argument: usize) -> Option<usize> {
        let before = self.definition(id)?.1.arguments.get(..argument)?;
        before.iter().map(|it| size(self.base_type(&it.kind))).sum()
    }

    fn definition(&self, id: u32) -> Option<(&str, &Definition)> {
        let mut groups = self.components.get(&((id >> 24) as u8))?.event_groups.iter();
        groups.find_map(|(name, group)| Some((name.as_str(), group.events.get(&(id & 0xff_ffff))?)))
    }

    fn enumeration(&self, kind: &str) -> Option<&Enum> {
        let name = kind.rsplit("::").next()?;
        self.components.values().rev().find_map(|component| component.enums.get(name))
    }

    fn base_type<'a>(&'a self, kind: &'a str) -> &'a str {
        self.enumeration(kind).map_or(kind, |it| &it.kind)
    }

    fn values(&self, definition: &Definition, event: &RawEvent) -> Vec<Value> {
        let mut rest = event.arguments.as_slice();
        let value = |Argument { kind }: &Argument| {
            let base = self.base_type(kind);
            let bytes = rest.split_off(..size(base)?)?;
            let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
            let unused = 64 - 8 * bytes.len();
            let signed = (bits << unused).cast_signed() >> unused;
            let number =
                if base.starts_with("int") { signed.to_string() } else { bits.to_string() };
            Some(match self.enumeration(kind) {
                _ if base == "float" => Value::Real(f32::from_bits(bits as u32)),
                Some(enumeration) => Value::Text(enumeration.name(bits, number)),
                None => Value::Text(number),
            })
        };
        definition.arguments.iter().map_while(value).collect()
    }
}

impl Enum {
    fn name(&self, bits: u64, number: String) -> String {
        let name =
            |number: String| self.entries.get(&number).map_or(number, |it| it.description.clone());
        if !self.is_bitfield {
            return name(number);
        }
        let set = (0..64).map(|bit| 1_u64 << bit).filter(|bit| bits & bit != 0);
        set.map(|bit| name(bit.to_string())).collect::<Vec<_>>().join(", ")
    }
}

fn size(base_type: &str) -> Option<usize> {
    Some(match base_type.trim_start_matches('u') {
        "int8_t" => 1,
        "int16_t" => 2,
        "int32_t" | "float" => 4,
        "int64_t" => 8,
        _ => return None,
    })
}

fn fill(template: &str, values: &[Value]) -> String {
    let replace = |found: &Captures<'_>| {
        let part = |index| found.get(index).map(|part| part.as_str());
        let Some(number) = part(2) else { return part(1).unwrap_or_default().to_owned() };
        let value = number.parse::<usize>().ok().and_then(|it| values.get(it.checked_sub(1)?));
        let decimals = part(3).and_then(|it| it.parse().ok()).map(|it: usize| it.min(MAX_DECIMALS));
        let value = match (value, decimals) {
            (Some(Value::Real(real)), Some(decimals)) => format!("{real:.decimals$}"),
            (Some(Value::Real(real)), None) => real.to_string(),
            (Some(Value::Text(text)), _) => text.clone(),
            (None, _) => "?".to_owned(),
        };
        match part(4).unwrap_or_default() {
            "" => value,
            "m_v" => format!("{value} m"),
            "C" => format!("{value} °C"),
            unit => format!("{value} {unit}"),
        }
    };
    text::one_line(&MARKUP.as_ref().map_or(template.into(), |it| it.replace_all(template, replace)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decode(message: &str, arguments: &[u8]) -> String {
        let table = serde_json::json!({"components": {"1": {
            "enums": {
                "action_t": {"type": "uint8_t", "entries": {"2": {"description": "Return"}}},
                "parts_t": {"type": "uint16_t", "is_bitfield": true,
                            "entries": {"1": {"description": "GPS"}, "256": {"description": "RC"}}},
            },
            "event_groups": {"default": {"events": {"7": {"message": message, "arguments": [
                {"type": "px4::action_t"}, {"type": "parts_t"}, {"type": "int8_t"}, {"type": "float"},
            ]}}}},
        }}});
        let table: EventTable = serde_json::from_str(&table.to_string()).unwrap();
        table.decode(&RawEvent::sent(1 << 24 | 7, 2, arguments)).unwrap().text
    }

    #[test]
    fn arguments_become_words_and_markup_goes() {
        let message = r"{2} lost: {1} at {3m_v}, {4:.1m/s} \> <param>X</param> {9}";
        let arguments = [&[2, 1, 1, 0xfb][..], &1.26_f32.to_le_bytes()].concat();
        assert_eq!(decode(message, &arguments), "GPS, RC lost: Return at -5 m, 1.3 m/s > X ?");
    }

    #[test]
    fn an_id_is_the_hash_of_a_name() {
        assert_eq!(RawEvent::id_of("commander_health_summary"), 18_691_879);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_template_gives_one_plain_line(message in r"[{}<>:.\\0-9m\n\x1b]{0,30}", arguments: Vec<u8>) {
            prop_assert!(!decode(&message, &arguments).contains(char::is_control));
        }
    }
}
