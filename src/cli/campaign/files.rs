//! The flags that say how case files are read, shared by `check` and `run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::campaign::script::{Layout, Numbering, ParseOptions, VehicleType};
use crate::campaign::{CaseSource, Selection, counted};
use crate::text::InputError;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What a case file cannot say")]
pub struct ParseArgs {
    /// The airframe, which decides what steps and faults mean; one for each file [default: quadcopter]
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    frame: Vec<VehicleType>,
    /// The numbering of the fault IDs
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    numbering: Numbering,
    /// The layout of a fault's parameters [default: what their count implies]
    #[arg(long, value_enum, ignore_case = true)]
    layout: Option<Layout>,
    /// How many vehicles of each airframe fly in a round
    #[arg(long, value_name = "N")]
    vehicles: Option<NonZeroUsize>,
    /// Take these cases in place of the file's TEST_CASE, such as 1,2 or "1,2;1,3" or All
    #[arg(long, value_name = "TEST_CASE")]
    cases: Option<String>,
    /// A vehicle in RON, to fly in place of the built-in one of its airframe; may be repeated
    #[arg(long = "vehicle-file", value_name = "RON")]
    pub vehicle_files: Vec<PathBuf>,
}

impl ParseArgs {
    pub fn selection(&self) -> Selection {
        Selection { cases: self.cases.clone(), vehicles: self.vehicles }
    }

    pub fn sources(&self, files: &[PathBuf]) -> Result<Vec<CaseSource>, InputError> {
        let frames = match self.frame.as_slice() {
            [] => vec![VehicleType::default(); files.len()],
            [frame] => vec![*frame; files.len()],
            frames if frames.len() == files.len() => frames.to_vec(),
            frames => {
                let frames = frames.len();
                let files = counted(files.len(), "file");
                return Err(InputError::new(format_args!(
                    "--frame has {frames} values for {files}"
                )));
            }
        };
        let parsing =
            |frame| ParseOptions { frame, numbering: self.numbering, layout: self.layout };
        files
            .iter()
            .zip(frames)
            .map(|(path, frame)| CaseSource::read(path, parsing(frame)))
            .collect()
    }
}
