//! The vehicle that flies each airframe: a user's, or the built-in one.

use std::path::{Path, PathBuf};

use super::refusal::{Place, Refusal, refuse};
use super::script::Frame;
use super::settings;
use crate::plant::Vehicle;

/// The user's vehicles that no case file has claimed yet.
pub struct Fleet<'a>(Vec<(&'a Path, Vehicle)>);

impl<'a> Fleet<'a> {
    pub fn read(paths: &'a [PathBuf]) -> Result<Self, Refusal> {
        let read = |path: &'a PathBuf| {
            let vehicle: Vehicle = settings::read_ron(path)?;
            vehicle.check().in_file(path)?;
            Ok((path.as_path(), vehicle))
        };
        paths.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn take(&mut self, frame: Frame) -> Result<Vehicle, Refusal> {
        let winged = frame == Frame::Fixedwing;
        match self.0.iter().position(|(_, vehicle)| vehicle.has_wings() == winged) {
            Some(index) => Ok(self.0.remove(index).1),
            None => {
                settings::parse_ron(if winged { Vehicle::FIXEDWING } else { Vehicle::QUADCOPTER })
            }
        }
    }

    /// A vehicle that would be passed over without a word is a mistake on the command line.
    pub fn all_used(&self) -> Result<(), Refusal> {
        match self.0.first() {
            Some((path, _)) => {
                refuse!("{}: no case file is flown on this airframe; see --frame", path.display())
            }
            None => Ok(()),
        }
    }
}
