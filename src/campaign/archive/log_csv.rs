//! A flight's ULog as CSV files, and the columns of `InterestedLog` side by side.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::campaign::cases::LogChoice;
use crate::text::{self, excerpt};
use crate::ulog::{self, LogError};

/// `ORB_MULTI_MAX_INSTANCES`.
const INSTANCES: u8 = 10;

/// The rows of one topic, and which of its columns are wanted.
struct Source {
    rows: csv::StringRecordsIntoIter<File>,
    columns: Vec<usize>,
}

/// `folder` is the flight's. Gives a warning for each thing that the log does not have.
pub fn write(log: &Path, folder: &Path, choice: &LogChoice) -> io::Result<Vec<String>> {
    let tables = folder.join("log/csv");
    fs::create_dir_all(&tables)?;
    let patterns = || choice.kept.iter().chain(choice.columns.iter().map(|(pattern, _)| pattern));
    let is_kept = |name: &str| choice.kept.is_empty() || patterns().any(|it| matches(it, name));
    let is_wanted = |topic: &str| (0..INSTANCES).any(|it| is_kept(&format!("{topic}_{it}.csv")));
    match ulog::write_csv(log, &tables, is_wanted) {
        Err(LogError::Io(error)) => return Err(error),
        Err(flaw) => return Ok(vec![format!("the ULog is not written as CSV: {flaw}")]),
        Ok(_) => {}
    }
    let mut files = Vec::new();
    for entry in tables.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_kept(&name) {
            files.push((name, entry.path()));
        } else {
            fs::remove_file(entry.path())?;
        }
    }
    files.sort();
    let is_absent = |pattern: &&String| files.iter().all(|(name, _)| !matches(pattern, name));
    let absent = patterns().filter(is_absent);
    let mut warnings: Vec<_> =
        absent.map(|it| format!("the ULog has no `{}`", excerpt(it))).collect();
    if !choice.columns.is_empty() {
        fs::create_dir_all(folder.join("mydata"))?;
        paste(&files, choice, &folder.join("mydata/mycsv.csv"), &mut warnings)?;
    }
    Ok(warnings)
}

/// As in RflySim, row n of each topic is on line n, whatever its time.
fn paste(
    files: &[(String, PathBuf)],
    choice: &LogChoice,
    to: &Path,
    warnings: &mut Vec<String>,
) -> io::Result<()> {
    let mut titles = Vec::new();
    let mut sources = Vec::new();
    for (pattern, wanted) in &choice.columns {
        for (name, path) in files.iter().filter(|(name, _)| matches(pattern, name)) {
            let mut table = csv::Reader::from_path(path)?;
            let topic = name.trim_end_matches(".csv");
            let mut columns = Vec::new();
            for column in wanted {
                if let Some(index) = table.headers()?.iter().position(|title| title == column) {
                    columns.push(index);
                    titles.push(text::inert(&format!("{topic}.{column}")));
                } else {
                    warnings
                        .push(format!("the ULog's {topic} has no column `{}`", excerpt(column)));
                }
            }
            sources.extend(
                (!columns.is_empty()).then(|| Source { rows: table.into_records(), columns }),
            );
        }
    }
    let mut out = csv::Writer::from_path(to)?;
    out.write_record(&titles)?;
    loop {
        let rows = sources.iter_mut().map(|source| source.rows.next().transpose());
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        if rows.iter().all(Option::is_none) {
            return out.flush();
        }
        out.write_record(sources.iter().zip(&rows).flat_map(|(source, row)| {
            source
                .columns
                .iter()
                .map(move |&it| row.as_ref().and_then(|row| row.get(it)).unwrap_or_default())
        }))?;
    }
}

/// A pattern is made for the names of `ulog2csv`, which start with the log's own and a `_`.
fn matches(pattern: &str, name: &str) -> bool {
    let pieces: Vec<_> = pattern.split('*').collect();
    let fits = |name: &str| match pieces.as_slice() {
        [first, middle @ .., last] => {
            let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
            middle
                .iter()
                .try_fold(inner, |rest, piece| Some(Some(rest?.split_once(piece)?.1)))
                .flatten()
                .is_some()
        }
        _ => name == pattern,
    };
    fits(name) || fits(&format!("_{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_for_ulog2csv_finds_our_file() {
        let found = |pattern| matches(pattern, "sensor_gyro_0.csv");
        assert_eq!(
            ["*sensor_gyro_0.csv", "*_sensor_gyro_*", "*gyro*.csv", "sensor_gyro_0.csv"].map(found),
            [true; 4]
        );
        assert_eq!(["*sensor_gyro_1.csv", "gyro*", "*accel*"].map(found), [false; 3]);
    }

    #[test]
    fn chosen_columns_stand_side_by_side_and_a_missing_one_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let files =
            [("a_0.csv", "t,x\n1,2\n3,4\n"), ("b_0.csv", "t,y\n5,6\n")].map(|(name, rows)| {
                fs::write(folder.path().join(name), rows).unwrap();
                (name.to_owned(), folder.path().join(name))
            });
        let columns = [("*a_0.csv", vec!["x", "z"]), ("*b_0.csv", vec!["y", "t"])];
        let columns =
            columns.map(|(it, names)| (it.into(), names.into_iter().map(Into::into).collect()));
        let (out, mut warnings) = (folder.path().join("out.csv"), Vec::new());
        paste(
            &files,
            &LogChoice { kept: Vec::new(), columns: columns.into() },
            &out,
            &mut warnings,
        )
        .unwrap();
        assert_eq!(fs::read_to_string(out).unwrap(), "a_0.x,b_0.y,b_0.t\n2,6,5\n4,,\n");
        assert_eq!(warnings, ["the ULog's a_0 has no column `z`"]);
    }
}
