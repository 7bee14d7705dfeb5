//! One mission item, coded by hand: a user's mission may hold commands that our dialect lacks,
//! and must go back to the board all the same.

use mavlink::MessageData;
use mavlink::dialects::common::{MISSION_ITEM_INT_DATA, MavMissionType};
use serde::{Deserialize, Serialize};

use crate::link::Frame;
use crate::protocol::PX4_CRC32;

pub const WAYPOINT: u16 = 16;
pub const RETURN_TO_LAUNCH: u16 = 20;
pub const TAKEOFF: u16 = 22;
/// For commands without a position.
pub const FRAME_MISSION: u8 = 2;
pub const FRAME_RELATIVE_ALT: u8 = 6;

/// PX4 keeps yaw in radians, so it comes back rounded.
const TOLERANCE: f32 = 0.001;

/// Floats are kept as bits, because NaN is a common parameter and JSON has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub command: u16,
    pub frame: u8,
    pub current: bool,
    pub autocontinue: bool,
    pub param_bits: [u32; 4],
    /// Degrees times 1e7.
    pub x: i32,
    pub y: i32,
    pub z_bits: u32,
}

impl Item {
    /// What ground stations put in `x` and `y` for "not used".
    pub(super) const UNSET: [i32; 2] = [i32::MIN, i32::MAX];

    pub fn new(command: u16, frame: u8, params: [f32; 4], (x, y, z): (i32, i32, f32)) -> Self {
        let param_bits = params.map(f32::to_bits);
        let z_bits = z.to_bits();
        Self { command, frame, current: false, autocontinue: true, param_bits, x, y, z_bits }
    }

    /// The first field in which `read` differs, as `x is 2, not 1`. `current` is left out: it
    /// is the board's progress, not part of the mission.
    pub fn difference(&self, read: &Self) -> Option<String> {
        let exact = |item: &Self| {
            [
                ("command", i32::from(item.command)),
                ("frame", item.frame.into()),
                ("autocontinue", item.autocontinue.into()),
                ("x", item.x),
                ("y", item.y),
            ]
        };
        let rounded = |item: &Self| {
            let [p1, p2, p3, p4] = item.param_bits.map(f32::from_bits);
            let z = f32::from_bits(item.z_bits);
            [("z", z), ("param1", p1), ("param2", p2), ("param3", p3), ("param4", p4)]
        };
        let alike = |a: f32, b: f32| {
            a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()) || (a - b).abs() <= TOLERANCE
        };
        let wrong = std::iter::zip(exact(self), exact(read)).find(|(sent, got)| sent != got);
        wrong.map(|((name, sent), (_, got))| format!("{name} is {got}, not {sent}")).or_else(|| {
            std::iter::zip(rounded(self), rounded(read))
                .find(|((_, sent), (_, got))| !alike(*sent, *got))
                .map(|((name, sent), (_, got))| format!("{name} is {got}, not {sent}"))
        })
    }

    pub(super) fn has_position(&self) -> bool {
        let is_set = |units| !Self::UNSET.contains(&units);
        self.frame != FRAME_MISSION
            && is_set(self.x)
            && is_set(self.y)
            && (self.x, self.y) != (0, 0)
    }

    pub fn has_yaw(&self) -> bool {
        self.yaw().is_normal()
    }

    /// This item with its yaw moved by as much as `read` missed `wanted`.
    #[must_use]
    pub fn aimed(mut self, wanted: &Self, read: &Self) -> Self {
        if wanted.has_yaw() {
            self.param_bits[3] = (self.yaw() + (wanted.yaw() - read.yaw())).to_bits();
        }
        self
    }

    fn yaw(&self) -> f32 {
        f32::from_bits(self.param_bits[3])
    }

    /// The payload of a MISSION_ITEM_INT.
    pub fn encode(&self, kind: MavMissionType, seq: u16, (system, component): (u8, u8)) -> Vec<u8> {
        let position = [self.x.cast_unsigned(), self.y.cast_unsigned(), self.z_bits];
        let words = self.param_bits.into_iter().chain(position).flat_map(u32::to_le_bytes);
        let halves = [seq, self.command].into_iter().flat_map(u16::to_le_bytes);
        let bytes = [system, component, self.frame, self.current.into(), self.autocontinue.into()];
        words.chain(halves).chain(bytes).chain([kind as u8]).collect()
    }

    /// The item in a MISSION_ITEM_INT and its place, unless it is of another kind.
    pub(super) fn decode(kind: MavMissionType, message: &Frame) -> Option<(u16, Self)> {
        let [words @ .., s0, s1, c0, c1, _, _, frame, current, autocontinue, mission_type] =
            message.payload::<38>();
        let words = <[[u8; 4]; 7]>::try_from(words.as_chunks().0).ok()?;
        let [param_bits @ .., x, y, z_bits] = words.map(u32::from_le_bytes);
        let item = Self {
            command: u16::from_le_bytes([c0, c1]),
            frame,
            current: current != 0,
            autocontinue: autocontinue != 0,
            param_bits,
            x: x.cast_signed(),
            y: y.cast_signed(),
            z_bits,
        };
        let is_item = message.id == MISSION_ITEM_INT_DATA::ID && mission_type == kind as u8;
        is_item.then_some((u16::from_le_bytes([s0, s1]), item))
    }
}

/// Stands for a mission, by the fields that come back from the board exactly.
pub fn fingerprint(items: &[Item]) -> u32 {
    let words = items.iter().flat_map(|item| [item.command.into(), item.x, item.y]);
    PX4_CRC32.checksum(&words.flat_map(i32::to_le_bytes).collect::<Vec<_>>())
}

/// The first difference between a mission and what was read back.
pub fn difference(sent: &[Item], read: &[Item]) -> Option<String> {
    if sent.len() != read.len() {
        return Some(format!("{} items came back, not {}", read.len(), sent.len()));
    }
    std::iter::zip(sent, read)
        .enumerate()
        .find_map(|(seq, (sent, read))| Some(format!("item {seq}: {}", sent.difference(read)?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Address;
    use crate::protocol::mission::MISSION;

    fn framed(item: &Item) -> Frame {
        Frame::encode(Address { system: 1, component: 1 }, 0, 73, &item.encode(MISSION, 9, (1, 1)))
    }

    #[test]
    fn the_layout_is_the_dialects() {
        let item = Item::new(WAYPOINT, 6, [1.0, 2.0, 3.0, 4.0], (-5, 6, 7.0));
        let typed: MISSION_ITEM_INT_DATA = framed(&item).decode().unwrap();
        assert_eq!((typed.seq, typed.x, typed.y, typed.autocontinue), (9, -5, 6, 1));
        assert_eq!((typed.param4, typed.z, typed.command as u16), (4.0, 7.0, WAYPOINT));
    }

    #[test]
    fn an_unknown_command_and_a_nan_survive() {
        let item = Item::new(61_234, 2, [f32::NAN; 4], (0, 0, 0.0));
        assert_eq!(Item::decode(MISSION, &framed(&item)), Some((9, item)));
        assert_eq!(item.difference(&item), None);
    }

    #[test]
    fn a_yaw_that_reads_back_low_is_aimed_high() {
        let item = |yaw| Item::new(WAYPOINT, 6, [0.0, 0.0, 0.0, yaw], (0, 0, 0.0));
        let wanted = item(37.3);
        assert_eq!(wanted.aimed(&wanted, &item(37.3_f32.next_down())), item(37.3_f32.next_up()));
    }

    #[test]
    fn a_changed_parameter_is_named() {
        let item = |hold| Item::new(WAYPOINT, 6, [hold, 2.0, 0.0, 0.0], (1, 2, 3.0));
        let found = difference(&[item(0.0), item(0.0)], &[item(0.0), item(5.0)]);
        assert_eq!(found.unwrap(), "item 1: param1 is 5, not 0");
    }
}
