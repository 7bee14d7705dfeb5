//! The place where every case is flown: flat ground at PX4's default home, near Zurich.

use glam::{DVec2, DVec3};

pub const GRAVITY: f64 = 9.806_65;
/// The standard atmosphere's, at the height of the ground.
pub const AIR_DENSITY: f64 = 1.168;
/// North, east and down, in gauss. PX4 will not arm on a field that is wrong for the place.
pub const MAGNETIC_FIELD: DVec3 = DVec3::new(0.2155, 0.0125, 0.4305);

/// The radius of PX4's map projection (`lib/geo/geo.h`).
const EARTH_RADIUS: f64 = 6_371_000.0;
pub const HOME: Geodetic = Geodetic { latitude: 47.397_742, longitude: 8.545_594, altitude: 488.0 };

/// Degrees, and metres above the sea.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geodetic {
    pub latitude: f64,
    pub longitude: f64,
    pub altitude: f64,
}

impl Geodetic {
    /// The point so many metres north, east and down from home, by the projection that PX4 uses
    /// for its local position.
    pub fn of(position: DVec3) -> Self {
        let arc = position.truncate().length() / EARTH_RADIUS;
        let bearing = position.y.atan2(position.x);
        let (sin_home, cos_home) = HOME.latitude.to_radians().sin_cos();
        let sin_latitude = sin_home * arc.cos() + cos_home * arc.sin() * bearing.cos();
        let east =
            (bearing.sin() * arc.sin() * cos_home).atan2(arc.cos() - sin_home * sin_latitude);
        Self {
            latitude: sin_latitude.asin().to_degrees(),
            longitude: HOME.longitude + east.to_degrees(),
            altitude: HOME.altitude - position.z,
        }
    }

    /// Metres north, east and down from `origin`, by the same projection.
    pub fn offset_from(self, origin: Self) -> DVec3 {
        let (sin_from, cos_from) = origin.latitude.to_radians().sin_cos();
        let (sin_to, cos_to) = self.latitude.to_radians().sin_cos();
        let (sin_east, cos_east) = (self.longitude - origin.longitude).to_radians().sin_cos();
        let level = DVec2::new(cos_from * sin_to - sin_from * cos_to * cos_east, cos_to * sin_east);
        let arc = level.length().atan2(sin_from * sin_to + cos_from * cos_to * cos_east);
        (level.normalize_or_zero() * arc * EARTH_RADIUS).extend(origin.altitude - self.altitude)
    }
}

/// The standard atmosphere's pressure in Pa and temperature in °C, at a height above the ground.
pub fn atmosphere(height: f64) -> (f64, f64) {
    let kelvin = (288.15 - 0.0065 * (HOME.altitude + height)).clamp(150.0, 400.0);
    (101_325.0 * (kelvin / 288.15).powf(5.255_88), kelvin - 273.15)
}
