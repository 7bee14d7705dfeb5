//! The test flight's route, laid out around wherever the simulator has put the vehicle.

use crate::protocol::mission::Item;
use crate::protocol::mission::item::{
    FRAME_MISSION, FRAME_RELATIVE_ALT, RETURN_TO_LAUNCH, TAKEOFF, WAYPOINT,
};

/// Metres in 1e-7 degrees of latitude.
const METRES_PER_UNIT: f64 = 0.011_119_5;
/// px4bench's rectangle, in metres north and east of the start.
pub const CORNERS: [Local; 3] = [
    Local { north: 55.6, east: 0.0 },
    Local { north: 55.6, east: 37.6 },
    Local { north: 0.0, east: 37.6 },
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Local {
    pub north: f64,
    pub east: f64,
}

impl Local {
    pub fn distance_to(self, other: Self) -> f64 {
        (self.north - other.north).hypot(self.east - other.east)
    }

    /// How near the straight line between two samples comes: a slow link sends few.
    pub fn distance_to_leg(self, from: Self, to: Self) -> f64 {
        let north = to.north - from.north;
        let east = to.east - from.east;
        let along = (self.north - from.north) * north + (self.east - from.east) * east;
        let share = (along / (north * north + east * east).max(f64::EPSILON)).clamp(0.0, 1.0);
        self.distance_to(Self { north: from.north + share * north, east: from.east + share * east })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Route {
    /// Latitude and longitude, in 1e-7 degrees.
    pub start: (i32, i32),
    pub altitude: f64,
}

impl Route {
    pub fn mission(&self) -> Vec<Item> {
        let at = |place: Local| {
            let north = place.north / METRES_PER_UNIT;
            let east = place.east / self.metres_per_unit_east();
            (
                self.start.0.saturating_add(north as i32),
                self.start.1.saturating_add(east as i32),
                self.altitude as f32,
            )
        };
        let takeoff = Item {
            current: true,
            ..Item::new(TAKEOFF, FRAME_RELATIVE_ALT, [0.0; 4], at(Local::default()))
        };
        let corners = CORNERS.map(|corner| {
            Item::new(WAYPOINT, FRAME_RELATIVE_ALT, [0.0, 2.0, 0.0, 0.0], at(corner))
        });
        let home = Item::new(RETURN_TO_LAUNCH, FRAME_MISSION, [0.0; 4], (0, 0, 0.0));
        [takeoff].into_iter().chain(corners).chain([home]).collect()
    }

    pub fn locate(&self, latitude: i32, longitude: i32) -> Local {
        Local {
            north: (f64::from(latitude) - f64::from(self.start.0)) * METRES_PER_UNIT,
            east: (f64::from(longitude) - f64::from(self.start.1)) * self.metres_per_unit_east(),
        }
    }

    fn metres_per_unit_east(&self) -> f64 {
        METRES_PER_UNIT * (f64::from(self.start.0) * 1e-7).to_radians().cos().max(0.01)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rectangle_keeps_its_size_at_any_latitude() {
        for start in [(473_977_420, 85_455_940), (-700_000_000, -580_000_000)] {
            let route = Route { start, altitude: 20.0 };
            let far_corner = route.mission()[2];
            assert!(route.locate(far_corner.x, far_corner.y).distance_to(CORNERS[1]) < 0.1);
        }
    }
}
