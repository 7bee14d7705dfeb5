//! Where a case's labels say something other than its steps do.

use clap::ValueEnum;

use super::catalogue::Kind;
use super::{Injection, Numbering, ParseOptions};
use crate::campaign::cases::Labels;

pub fn disagreements(
    labels: &Labels,
    injected: &[&Injection],
    parsing: ParseOptions,
) -> Vec<String> {
    let mut found = Vec::new();
    let ids = labels.fault_id.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<u32>);
    for id in ids.filter(|&id| id > 0 && injected.iter().all(|fault| fault.id != id)).take(8) {
        found.push(format!("it is labelled with fault {id}, which no step injects"));
    }

    let described = format!("{} {}", labels.component, labels.fault_type).to_lowercase();
    let named = |kind: Kind| described.contains(kind.part());
    let labelled = Kind::parts().find(|part| described.contains(part));
    if let (Some(label), Some(first)) = (labelled, injected.first())
        && !injected.iter().any(|fault| named(fault.kind))
    {
        let fits =
            |other: &&Numbering| Kind::of(first.id, **other, parsing.frame).is_some_and(named);
        let hint = Numbering::value_variants().iter().find(fits);
        // RflySim's fixed-wing cases carry the quadcopter's labels.
        let hint = hint.filter(|_| first.kind != Kind::Servo);
        found.push(format!(
            "its labels say {label}, but numbering {:?} reads {} as {}{}",
            parsing.numbering,
            first.id,
            first.kind.part(),
            hint.map(|other| format!("; --numbering {other:?} fits them")).unwrap_or_default(),
        ));
    }
    found
}
