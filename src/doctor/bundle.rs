//! One file with all that a report of a problem needs.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::host::{clock, file};
use crate::model::EVENT_LOG;
use crate::text;

/// Of any one file. The start of a problem says more than the rest of a long log.
const MAX_BYTES: u64 = 16 << 20;
const FOLDER: &str = "fmubench-bundle";
const RUN_FILES: [(&str, &str); 7] = [
    (EVENT_LOG, "its events, with what the shell printed"),
    ("debug.log", "its debug log"),
    ("console.log", "what its debug UART printed"),
    ("firmware.json", "its firmware"),
    ("stall.txt", "the evidence of its stall"),
    ("link1.tlog", "its first link's MAVLink frames"),
    ("link2.tlog", "its second link's MAVLink frames"),
];
pub const PRIVACY: &str = "It holds the boards' GUIDs and parameters, paths on this computer, and \
    any position or mission that a board has sent. Nothing has been sent anywhere.";

#[derive(Debug, Default)]
pub struct Bundle {
    /// Each one's name, what it is, and its bytes.
    files: Vec<(String, String, Vec<u8>)>,
}

impl Bundle {
    /// `printed` is what the doctor said, and `debug_log` is of its examination.
    pub fn gather(
        printed: &[String],
        debug_log: String,
        reports: &Path,
        state: Option<&Path>,
    ) -> Self {
        use std::env::consts::{ARCH, OS};
        let about = format!(
            "fmubench {} on {OS} {ARCH}, at {}",
            env!("CARGO_PKG_VERSION"),
            clock::timestamp()
        );
        let mut bundle = Self::default();
        let findings = format!("{about}\n{}\n", printed.join("\n"));
        bundle.add("doctor.txt", "the program's version, and the findings above", findings.into());
        bundle.add("doctor.log", "the debug log of this examination", debug_log.into());
        if let Some(run) = newest_run(reports) {
            let results = format!("the results of {}", run.display());
            for (name, what) in [("results.json", results.as_str())].into_iter().chain(RUN_FILES) {
                bundle.add_file(&format!("run/{name}"), what, &run.join(name));
            }
        }
        for journal in state.map(|state| entries(&state.join("journals"))).unwrap_or_default() {
            let name = text::file_name(&journal.file_name().unwrap_or_default().to_string_lossy());
            bundle.add_file(&format!("journals/{name}"), "an open journal", &journal);
        }
        bundle
    }

    pub fn has_run(&self) -> bool {
        self.files.iter().any(|(name, ..)| name.starts_with("run/"))
    }

    /// A line for each file.
    pub fn contents(&self) -> Vec<String> {
        let line = |(name, what, bytes): &(String, String, Vec<u8>)| {
            format!("  {name} ({} B): {what}", bytes.len())
        };
        self.files.iter().map(line).collect()
    }

    /// As a `.tar.gz`.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for (name, _, bytes) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("{FOLDER}/{name}"), bytes.as_slice())?;
        }
        file::replace(path, archive.into_inner()?.finish()?)
    }

    fn add(&mut self, name: &str, what: &str, bytes: Vec<u8>) {
        self.files.push((name.to_owned(), what.to_owned(), bytes));
    }

    /// One that is not there is left out, and one that cannot be read says why.
    fn add_file(&mut self, name: &str, what: &str, path: &Path) {
        let mut bytes = Vec::new();
        let read = |file: File| file.take(MAX_BYTES).read_to_end(&mut bytes);
        match text::open(path).and_then(read) {
            Ok(count) if count as u64 == MAX_BYTES => {
                self.add(name, &format!("{what}, cut short"), bytes);
            }
            Ok(_) => self.add(name, what, bytes),
            Err(error) if path.exists() => {
                self.add(name, &format!("not read: {error}"), Vec::new());
            }
            Err(_) => {}
        }
    }
}

/// A run's folder starts with its time.
fn newest_run(reports: &Path) -> Option<PathBuf> {
    let folders = [reports.to_owned()].into_iter().chain(entries(reports));
    folders.filter(|folder| folder.join(EVENT_LOG).is_file()).max()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_run_is_packed_and_all_that_is_packed_is_listed() {
        let home = tempfile::tempdir().unwrap();
        for path in [
            "20260101_suite/events.jsonl",
            "20260102_suite/events.jsonl",
            "20260103_soak/x",
            "journals/AB.json",
        ] {
            let file = home.path().join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, path).unwrap();
        }
        let bundle =
            Bundle::gather(&["[FAIL] port".into()], String::new(), home.path(), Some(home.path()));
        bundle.save(&home.path().join("b.tar.gz")).unwrap();
        let packed =
            flate2::read::GzDecoder::new(File::open(home.path().join("b.tar.gz")).unwrap());
        let mut archive = tar::Archive::new(packed);
        let texts: Vec<_> =
            archive.entries().unwrap().map(|it| io::read_to_string(it.unwrap()).unwrap()).collect();
        assert_eq!(texts[1..], ["", "20260102_suite/events.jsonl", "journals/AB.json"]);
        assert!(texts[0].ends_with("[FAIL] port\n") && bundle.contents().len() == texts.len());
        assert!(bundle.has_run());
        assert!(!Bundle::gather(&[], String::new(), &home.path().join("journals"), None).has_run());
    }
}
