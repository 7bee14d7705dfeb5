//! A view of a chequered ground under a clear sky.

use glam::{DQuat, DVec3};

use super::random::Random;
use super::{CameraFault, Truth};

/// The gear holds a camera this far above the vehicle's lowest point, in metres.
const GEAR_HEIGHT: f64 = 0.15;
const SQUARE_M: f64 = 5.0;
/// Over this distance the ground fades into the horizon's colour.
const HAZE_M: f64 = 400.0;
const ZENITH: DVec3 = DVec3::new(60.0, 120.0, 215.0);
const HORIZON: DVec3 = DVec3::new(195.0, 215.0, 235.0);
const LIGHT_GRASS: DVec3 = DVec3::new(105.0, 150.0, 70.0);
const DARK_GRASS: DVec3 = DVec3::new(65.0, 110.0, 50.0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub picture: Picture,
    pub width: u16,
    pub height: u16,
    /// From the left edge to the right, in radians.
    pub field_of_view: f64,
    /// In body axes.
    pub position: DVec3,
    pub aim: DQuat,
    /// A gimbal holds the camera level, and lets it turn with the nose.
    pub stabilised: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picture {
    /// Three bytes a pixel: red, green, blue.
    Colour,
    /// Two bytes a pixel, high one first: millimetres along the camera's axis.
    Depth,
    Grey,
}

/// The camera faults in force.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Optics {
    dropped: f64,
    shake_degrees: f64,
    noise_levels: f64,
}

impl Optics {
    pub(super) fn inject(&mut self, fault: CameraFault) {
        match fault {
            CameraFault::DroppedFrames(share) => self.dropped = share,
            CameraFault::Shake(degrees) => self.shake_degrees = degrees,
            CameraFault::Noise(levels) => self.noise_levels = levels,
        }
    }
}

impl Camera {
    /// The pixels of frame number `frame`, row by row, unless it is dropped.
    pub fn shoot(&self, truth: &Truth, optics: Optics, seed: u64, frame: u64) -> Option<Vec<u8>> {
        let mut random = Random::new(!seed, frame);
        if random.uniform() < optics.dropped {
            return None;
        }
        let mount =
            if self.stabilised { DQuat::from_rotation_z(truth.euler().z) } else { truth.attitude };
        let shake = DQuat::from_scaled_axis(optics.shake_degrees.to_radians() * random.gaussians());
        let aim = mount * self.aim * shake;
        let mut eye = truth.position + truth.attitude * self.position;
        eye.z = eye.z.min(0.0) - GEAR_HEIGHT;

        let width = f64::from(self.width);
        let height = f64::from(self.height);
        let pitch = 2.0 * (self.field_of_view / 2.0).tan() / width;
        let right = aim * DVec3::Y * pitch;
        let down = aim * DVec3::Z * pitch;
        let corner = aim * DVec3::X - right * (width - 1.0) / 2.0 - down * (height - 1.0) / 2.0;
        let mut noisy = |level: f64| match optics.noise_levels {
            0.0 => level,
            deviation => level + deviation * random.gaussian(),
        };
        let mut pixels = Vec::new();
        for row in 0..self.height {
            let start = corner + down * f64::from(row);
            for column in 0..self.width {
                let (colour, depth) = look(eye, start + right * f64::from(column));
                match self.picture {
                    Picture::Colour => pixels.extend(colour.to_array().map(|c| noisy(c) as u8)),
                    Picture::Depth => pixels.extend((noisy(depth * 1000.0) as u16).to_be_bytes()),
                    Picture::Grey => pixels.push(noisy(colour.element_sum() / 3.0) as u8),
                }
            }
        }
        Some(pixels)
    }
}

/// The colour along `ray`, and how many of its lengths away that is.
fn look(eye: DVec3, ray: DVec3) -> (DVec3, f64) {
    if ray.z <= 0.0 {
        return (HORIZON.lerp(ZENITH, (-2.0 * ray.z).min(1.0)), f64::INFINITY);
    }
    let depth = -eye.z / ray.z;
    let square = |from: f64, along: f64| ((from + along * depth) / SQUARE_M).floor();
    let light = (square(eye.x, ray.x) + square(eye.y, ray.y)).rem_euclid(2.0) < 1.0;
    let grass = if light { LIGHT_GRASS } else { DARK_GRASS };
    (grass.lerp(HORIZON, 0.8 * (depth / HAZE_M).min(1.0)), depth)
}
