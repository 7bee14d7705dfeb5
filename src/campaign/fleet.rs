//! The vehicle that flies each airframe: a user's, or the built-in one.

use std::path::{Path, PathBuf};

use ron::extensions::Extensions;

use super::script::VehicleType;
use crate::jobs::params;
use crate::plant::Vehicle;
use crate::text::{Document, InputError, Locate, RonFormat, bail};

/// The user's vehicles that no case file has claimed yet.
pub struct Fleet<'a>(Vec<(&'a Path, Vehicle)>);

impl<'a> Fleet<'a> {
    pub fn read(paths: &'a [PathBuf]) -> Result<Self, InputError> {
        let read = |path: &'a PathBuf| {
            let vehicle: Vehicle = Document::read(path)?.parse()?;
            vehicle.check().in_file(path)?;
            check_parameters(&vehicle).in_file(path)?;
            Ok((path.as_path(), vehicle))
        };
        paths.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn take(&mut self, frame: VehicleType) -> Result<Vehicle, InputError> {
        let winged = frame == VehicleType::Fixedwing;
        match self.0.iter().position(|(_, vehicle)| vehicle.has_wings() == winged) {
            Some(index) => Ok(self.0.remove(index).1),
            None => built_in(frame),
        }
    }

    /// A vehicle that would be passed over without a word is a mistake on the command line.
    pub fn all_used(&self) -> Result<(), InputError> {
        match self.0.first() {
            Some((path, _)) => {
                bail!("{}: no case file is flown on this airframe; see --frame", path.display())
            }
            None => Ok(()),
        }
    }
}

pub(super) fn built_in(frame: VehicleType) -> Result<Vehicle, InputError> {
    let text = match frame {
        VehicleType::Quadcopter => Vehicle::QUADCOPTER,
        VehicleType::Fixedwing => Vehicle::FIXEDWING,
    };
    Document::new(frame, text).parse()
}

impl RonFormat for Vehicle {
    const VERSION: u32 = 1;
    const EXTENSIONS: Extensions =
        Extensions::IMPLICIT_SOME.union(Extensions::UNWRAP_VARIANT_NEWTYPES);
}

fn check_parameters(vehicle: &Vehicle) -> Result<(), InputError> {
    let mut names = vehicle.px4.parameters.keys().chain(vehicle.px4.hitl_parameters.keys());
    match names.find(|name| params::is_never_loaded(name)) {
        Some(name) => bail!(
            "{name} is no setting of a vehicle: it is the board's own record, or makes the next \
             boot reset, recalibrate or rewrite something"
        ),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(), String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Fleet::read(&[file.path().to_owned()]).map(drop).map_err(|refusal| refusal.to_string())
    }

    #[test]
    fn a_vehicle_is_read_like_any_other_document() {
        assert_eq!(read(&Vehicle::QUADCOPTER.replace('\n', "\r")), Ok(()));
        assert!(read("").unwrap_err().ends_with("it is empty"));
        let newer = Vehicle::QUADCOPTER.replace("version: 1,", "version: 2, wheels: 3,");
        assert!(read(&newer).unwrap_err().contains("it is version 2"));
    }

    #[test]
    fn a_parameter_that_is_given_twice_or_is_no_setting_is_refused() {
        let with = |listed| read(&Vehicle::QUADCOPTER.replace("{}", listed)).unwrap_err();
        assert!(with(r#"{"MC_ROLL_P": 5, "MC_ROLL_P": 6}"#).ends_with("MC_ROLL_P is given twice"));
        assert!(with(r#"{"SYS_AUTOCONFIG": 1}"#).contains("SYS_AUTOCONFIG is no setting"));
    }
}
