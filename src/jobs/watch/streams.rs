//! The fields of topics that a MAVLink message carries too (`src/modules/mavlink/streams`).
//! `listener` gives some ten samples a second in all, and a stream fifty of each.

use mavlink::MessageData;
use mavlink::dialects::common as mav;

use crate::link::Frame;

const MILLI_G: f64 = 9.806_65e-3;

/// Some fields that lie one after another in a message, which starts with its time in milliseconds.
#[derive(Debug)]
pub struct Stream {
    pub topic: &'static str,
    /// The message for each instance.
    ids: &'static [u32],
    pub fields: &'static [&'static str],
    offset: usize,
    unit: Unit,
}

#[derive(Clone, Copy, Debug)]
enum Unit {
    Float(f64),
    Short(f64),
}

const IMUS: &[u32] =
    &[mav::SCALED_IMU_DATA::ID, mav::SCALED_IMU2_DATA::ID, mav::SCALED_IMU3_DATA::ID];
const BAROMETERS: &[u32] = &[
    mav::SCALED_PRESSURE_DATA::ID,
    mav::SCALED_PRESSURE2_DATA::ID,
    mav::SCALED_PRESSURE3_DATA::ID,
];
pub const ACCEL: [&str; 3] = ["accel[0]", "accel[1]", "accel[2]"];
pub const GYRO: [&str; 3] = ["gyro[0]", "gyro[1]", "gyro[2]"];

pub const STREAMS: [Stream; 7] = [
    Stream::new("vehicle_imu", IMUS, &ACCEL, 4, Unit::Short(MILLI_G)),
    Stream::new("vehicle_imu", IMUS, &GYRO, 10, Unit::Short(1e-3)),
    Stream::new("sensor_mag", IMUS, &["x", "y", "z"], 16, Unit::Short(1e-3)),
    Stream::new("sensor_baro", BAROMETERS, &["pressure"], 4, Unit::Float(100.0)),
    Stream::new(
        "vehicle_attitude",
        &[mav::ATTITUDE_QUATERNION_DATA::ID],
        &["q[0]", "q[1]", "q[2]", "q[3]"],
        4,
        Unit::Float(1.0),
    ),
    Stream::new(
        "vehicle_angular_velocity",
        &[mav::ATTITUDE_DATA::ID],
        &["xyz[0]", "xyz[1]", "xyz[2]"],
        16,
        Unit::Float(1.0),
    ),
    Stream::new(
        "vehicle_local_position",
        &[mav::LOCAL_POSITION_NED_DATA::ID],
        &["x", "y", "z", "vx", "vy", "vz"],
        4,
        Unit::Float(1.0),
    ),
];

/// Where one field is to be found.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub id: u32,
    offset: usize,
    unit: Unit,
}

impl Stream {
    const fn new(
        topic: &'static str,
        ids: &'static [u32],
        fields: &'static [&'static str],
        offset: usize,
        unit: Unit,
    ) -> Self {
        Self { topic, ids, fields, offset, unit }
    }

    pub fn instances(&self) -> usize {
        self.ids.len()
    }

    pub fn all_ids() -> Vec<u32> {
        STREAMS.iter().flat_map(|stream| stream.ids).copied().collect()
    }
}

impl Place {
    pub fn of(topic: &str, instance: u8, field: &str) -> Option<Self> {
        STREAMS.iter().filter(|stream| stream.topic == topic).find_map(|stream| {
            let index = stream.fields.iter().position(|name| *name == field)?;
            let size = if matches!(stream.unit, Unit::Float(_)) { 4 } else { 2 };
            let id = *stream.ids.get(usize::from(instance))?;
            Some(Self { id, offset: stream.offset + index * size, unit: stream.unit })
        })
    }

    /// The board's time in seconds, and the value.
    pub fn read(self, frame: &Frame) -> Option<(f64, f64)> {
        let payload = (frame.id == self.id).then(|| frame.payload::<32>())?;
        let bytes = payload.get(self.offset..)?;
        let value = match self.unit {
            Unit::Float(scale) => f64::from(f32::from_le_bytes(*bytes.first_chunk()?)) * scale,
            Unit::Short(scale) => f64::from(i16::from_le_bytes(*bytes.first_chunk()?)) * scale,
        };
        Some((f64::from(u32::from_le_bytes(*payload.first_chunk()?)) / 1e3, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Address;

    #[test]
    fn a_field_is_read_in_its_topics_own_unit() {
        let sender = Address { system: 1, component: 1 };
        let imu = mav::SCALED_IMU2_DATA {
            time_boot_ms: 1500,
            zacc: -1000,
            ymag: 250,
            ..Default::default()
        };
        let imu = Frame::of(sender, 0, &imu);
        let read =
            |topic, instance, field, frame| Place::of(topic, instance, field).unwrap().read(frame);
        assert_eq!(read("sensor_mag", 1, "y", &imu), Some((1.5, 0.25)));
        assert!((read("vehicle_imu", 1, "accel[2]", &imu).unwrap().1 + 9.806_65).abs() < 1e-9);
        assert_eq!(read("sensor_mag", 0, "y", &imu), None);
        let rates =
            Frame::of(sender, 0, &mav::ATTITUDE_DATA { yawspeed: 0.5, ..Default::default() });
        assert_eq!(read("vehicle_angular_velocity", 0, "xyz[2]", &rates), Some((0.0, 0.5)));
    }
}
