//! A run's files, most of them in RflySim's folders and formats.

pub mod log_csv;
pub mod samples;
pub mod tables;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use glam::DVec3;

use self::tables::{TEST_INFO, TEST_RESULT, Table};
use super::flight::Recording;
use super::{CaseResult, SimMode};
use crate::plant::Truth;
use crate::text;

const TABLES: [Table; 2] = [TEST_INFO, TEST_RESULT];

/// Empties a flight's folder of what an interrupted attempt left there.
pub fn clear(folder: &Path) -> io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)
}

/// Three columns, no header and no time, after a first row of zeros.
pub fn write_truth(recording: &Recording, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let write = |name: &str, of: fn(&Truth) -> DVec3| {
        let mut file = BufWriter::new(File::create(folder.join(format!("truedata_{name}.csv")))?);
        for DVec3 { x, y, z } in [DVec3::ZERO].into_iter().chain(recording.samples.iter().map(of)) {
            writeln!(file, "{x:.6},{y:.6},{z:.6}")?;
        }
        file.flush()
    };
    write("pos", |truth| truth.position)?;
    write("vel", |truth| truth.velocity)?;
    write("ang", |truth| truth.rates)
}

/// Starts both tables afresh, so that they agree with the record whenever a run was killed.
pub fn start_tables(run: &Path, results: &[CaseResult], sim_mode: SimMode) -> io::Result<()> {
    fs::create_dir_all(run.join("data"))?;
    for table in TABLES {
        fs::write(path(run, &table), table.columns.join(",") + "\n")?;
    }
    append_tables(run, results, sim_mode)
}

pub fn append_tables(run: &Path, results: &[CaseResult], sim_mode: SimMode) -> io::Result<()> {
    for table in TABLES {
        let mut file =
            csv::Writer::from_writer(File::options().append(true).open(path(run, &table))?);
        for result in results {
            file.write_record((table.row)(result, sim_mode).iter().map(|cell| text::inert(cell)))?;
        }
        file.flush()?;
    }
    Ok(())
}

fn path(run: &Path, table: &Table) -> PathBuf {
    run.join("data").join(table.name).with_extension("csv")
}
