//! The vehicles that fly: a user's, or the built-in ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ron::extensions::Extensions;

use super::flight::parameters;
use super::keys::letters;
use super::script::VehicleType;
use crate::plant::Vehicle;
use crate::text::{self, Document, InputError, Locate, RonFormat, bail, excerpt};

#[derive(Clone, Debug)]
pub struct NamedVehicle {
    /// A built-in one's name, or a file's.
    pub name: String,
    pub vehicle: Arc<Vehicle>,
}

impl NamedVehicle {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let vehicle: Vehicle = Document::read(path)?.parse()?;
        vehicle.check().in_file(path)?;
        for (name, &value) in vehicle.px4.all_parameters() {
            parameters::check(name, value).in_file(path)?;
        }
        let name = text::one_line(&path.file_name().unwrap_or_default().to_string_lossy());
        Ok(Self { name, vehicle: Arc::new(vehicle) })
    }

    pub fn built_in(name: &str) -> Result<Self, InputError> {
        let (name, text) = built_in_file(name)?;
        Ok(Self { name: name.to_owned(), vehicle: Arc::new(Document::new(name, text).parse()?) })
    }
}

/// The name and the text of the built-in vehicle that `typed` names.
pub fn built_in_file(typed: &str) -> Result<(&'static str, &'static str), InputError> {
    let Some(found) = Vehicle::BUILT_IN.into_iter().find(|(name, _)| *name == letters(typed))
    else {
        let names = Vehicle::BUILT_IN.map(|(name, _)| name).join(", ");
        bail!("there is no built-in vehicle `{}`; they are {names}", excerpt(typed));
    };
    Ok(found)
}

/// The vehicles from `--vehicle-file` that no case file has claimed yet.
pub struct Fleet<'a>(Vec<(&'a Path, NamedVehicle)>);

impl<'a> Fleet<'a> {
    pub fn read(paths: &'a [PathBuf]) -> Result<Self, InputError> {
        let read = |path: &'a PathBuf| NamedVehicle::read(path).map(|it| (path.as_path(), it));
        paths.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn take(&mut self, frame: VehicleType) -> Result<NamedVehicle, InputError> {
        match self.0.iter().position(|(_, it)| it.vehicle.kind() == frame.kind()) {
            Some(index) => Ok(self.0.remove(index).1),
            None => NamedVehicle::built_in(&frame.to_string()),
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

impl RonFormat for Vehicle {
    const VERSION: u32 = 1;
    const EXTENSIONS: Extensions =
        Extensions::IMPLICIT_SOME.union(Extensions::UNWRAP_VARIANT_NEWTYPES);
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
        assert!(with(r#"{"A; rm": 1}"#).contains("not a PX4 parameter"));
    }
}
