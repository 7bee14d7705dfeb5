//! The items that PX4 does not give back as it took them (`parse_mavlink_mission_item` and
//! `format_mavlink_mission_item` in `src/modules/mavlink/mavlink_mission.cpp`).

use super::item::{FRAME_MISSION, Item};

const NAV_ROI: u16 = 80;
const DO_SET_ROI: u16 = 201;
const AUTOTUNE_ENABLE: u16 = 212;
const ARM_DISARM: u16 = 400;
const ROI_LOCATION: f32 = 3.0;
const FULL_CIRCLE: f32 = 360.0;
const JUST_SHORT_OF_NORTH: f32 = -1e-6;

impl Item {
    /// What must be uploaded for the board to store the item that read back as this one.
    ///
    /// Either command for a region of interest reads back as `DO_SET_ROI`, which may have no
    /// position on main. In a global frame its mode reads as 0, which would end the region, so the
    /// mode is told from the position.
    #[must_use]
    pub fn for_upload(mut self) -> Self {
        if self.command == DO_SET_ROI {
            self.command = NAV_ROI;
            if self.has_position() {
                self.param_bits[0] = ROI_LOCATION.to_bits();
            }
        }
        // Only rounding gives this yaw. Sent as it is, it would wrap to 0.
        if self.frame != FRAME_MISSION && self.param_bits[3] == FULL_CIRCLE.to_bits() {
            self.param_bits[3] = JUST_SHORT_OF_NORTH.to_bits();
        }
        self
    }

    /// In a global frame these are stored with parameters that read as 0: an order to arm would
    /// go back as one to disarm, and compare equal.
    pub fn hides_its_parameters(&self) -> bool {
        self.frame != FRAME_MISSION && [AUTOTUNE_ENABLE, ARM_DISARM].contains(&self.command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::mission::item::FRAME_RELATIVE_ALT;

    #[test]
    fn a_region_of_interest_goes_back_with_its_mode() {
        for (frame, place, read_mode, sent_mode) in [
            (FRAME_RELATIVE_ALT, (473_980_000, 85_460_000, 5.0), 0.0, 3.0),
            (FRAME_RELATIVE_ALT, (0, 0, 0.0), 0.0, 0.0),
            (FRAME_RELATIVE_ALT, (i32::MAX, i32::MAX, 0.0), 0.0, 0.0),
            (FRAME_MISSION, (7, 8, 0.0), 1.0, 1.0),
        ] {
            let item = |command, mode| Item::new(command, frame, [mode, 0.0, 0.0, 0.0], place);
            assert_eq!(item(DO_SET_ROI, read_mode).for_upload(), item(NAV_ROI, sent_mode));
        }
    }

    #[test]
    fn a_yaw_of_a_full_circle_goes_back_as_what_rounds_to_it() {
        let waypoint = |yaw| Item::new(16, FRAME_RELATIVE_ALT, [0.0, 0.0, 0.0, yaw], (1, 2, 3.0));
        assert_eq!(waypoint(360.0).for_upload(), waypoint(-1e-6));
        assert_eq!(waypoint(359.0).for_upload(), waypoint(359.0));
    }

    #[test]
    fn an_order_to_arm_is_readable_only_without_a_frame() {
        let arm = |frame| Item::new(ARM_DISARM, frame, [0.0; 4], (0, 0, 0.0));
        assert!(arm(FRAME_RELATIVE_ALT).hides_its_parameters());
        assert!(!arm(FRAME_MISSION).hides_its_parameters());
    }
}
