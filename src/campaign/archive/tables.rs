//! A result as the rows of RflySim's two tables.

use crate::campaign::assess::Assessment;
use crate::campaign::{CaseResult, SimMode};
use crate::model::Outcome;

/// A table's file name without its ending, its columns, and how a result makes a row.
pub struct Table {
    pub name: &'static str,
    pub columns: &'static [&'static str],
    pub row: fn(&CaseResult, SimMode) -> Vec<String>,
}

pub const TEST_INFO: Table = Table {
    name: "TestInfo",
    columns: &["Date", "Frame", "CaseID", "S/HITL", "TestInfo", "DataPath", "Normal?"],
    row: |result, sim_mode| {
        vec![
            result.finished.clone(),
            result.frame.to_string(),
            result.case.to_string(),
            sim_mode.to_string(),
            result.labels.fault_type.clone(),
            result.folder.display().to_string(),
            yes_or_no(result.verdict == Outcome::Pass).to_owned(),
        ]
    },
};

/// Its columns are those of a library's `TEST_RESULT`.
pub const TEST_RESULT: Table = Table {
    name: "TestResultInfo",
    columns: &[
        "CaseID",
        "FaultID",
        "CaseDescription",
        "FaultMode",
        "ControlSequence",
        "TestResult",
    ],
    row: |result, sim_mode| {
        let faults: Vec<_> = result.faults.iter().map(u32::to_string).collect();
        let entries = result.timeline.iter().map(ToString::to_string);
        let outcome = result.safety.iter().map(|safety| ("Outcome", safety.to_string()));
        let findings = result.assessment.iter().flat_map(findings).chain(outcome);
        let stopped = (!result.reason.is_empty()).then(|| ("Stopped", result.reason.clone()));
        let lines = findings.chain(stopped).map(|(key, value)| format!("{key}: {value}"));
        vec![
            result.case.to_string(),
            if faults.is_empty() { "0".to_owned() } else { faults.join(",") },
            format!("Frame: {}\nS/HITL: {sim_mode}\n{}", result.frame, result.labels.fault_type),
            result.labels.fault_mode.clone(),
            entries.collect::<Vec<_>>().join("\n"),
            lines.collect::<Vec<_>>().join("\n"),
        ]
    },
};

/// An assessment under RflySim's keys.
pub fn findings(assessment: &Assessment) -> [(&'static str, String); 10] {
    let crash = assessment.crash;
    let fall =
        |figure: Option<f64>| figure.map_or("No".to_owned(), |figure| format!("{figure:.2}"));
    let axes = |axes: Option<[f64; 3]>| {
        axes.map_or("None".to_owned(), |[north, east, down]| format!("[{north} {east} {down}]"))
    };
    [
        ("Is_Fall", yes_or_no(crash.is_some()).to_owned()),
        ("Fall Time", fall(crash.map(|crash| crash.seconds))),
        ("Fall Vel", fall(crash.map(|crash| crash.speed))),
        ("Fall Energy", fall(crash.map(|crash| crash.joules))),
        ("Failsafe Trigger", yes_or_no(assessment.failsafe).to_owned()),
        ("Flight Status After Fault Injection", assessment.flight_status.clone()),
        (
            "Deviation From Expected Speed After Fault Injection",
            axes(assessment.velocity_deviation),
        ),
        (
            "Deviation From Expected Position After Fault Injection",
            axes(assessment.position_deviation),
        ),
        ("Failure Safety Score", format!("{:.3}", assessment.score)),
        ("Failure Safety Level", assessment.level.to_string()),
    ]
}

fn yes_or_no(yes: bool) -> &'static str {
    if yes { "Yes" } else { "No" }
}
