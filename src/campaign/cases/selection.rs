//! `TEST_CASE`: which cases fly, and which of them together.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use super::{CaseId, case_id};
use crate::text::{InputError, bail};

const MAX_BYTES: usize = 1 << 20;

/// Reads a selection as rounds, each with a case for every vehicle.
///
/// `;` ends a round and `,` parts its vehicles, but a list with no `;` is cases in a row.
/// `vehicles` settles the forms that RflySim's runner reads otherwise: with 2, both `1,2` and
/// `1;2` are one round.
pub fn rounds(
    selection: &str,
    known: &[CaseId],
    vehicles: Option<NonZeroUsize>,
) -> Result<Vec<Vec<CaseId>>, InputError> {
    if selection.len() > MAX_BYTES {
        bail!("it is longer than the limit of {MAX_BYTES} bytes");
    }
    let deal = |ids: &[CaseId], size: usize| ids.chunks(size).map(<[_]>::to_vec).collect();
    let size = vehicles.map_or(1, NonZeroUsize::get);
    if selection.trim().eq_ignore_ascii_case("all") {
        return Ok(deal(known, size));
    }
    let selection = selection.replace('；', ";");
    let mut groups: Vec<Vec<CaseId>> = Vec::new();
    for group in selection.split(';') {
        let ids = group.split([',', '，']).filter(|id| !id.trim().is_empty());
        groups.push(ids.map(case_id).collect::<Result<_, _>>()?);
    }
    let has_rounds = groups.len() > 1;
    groups.retain(|group| !group.is_empty());
    let ids = groups.concat();
    let known = BTreeSet::from_iter(known);
    if let Some(missing) = ids.iter().find(|id| !known.contains(id)) {
        bail!("there is no case {missing}");
    }
    let all_of = |size| groups.iter().all(|group| group.len() == size);
    match vehicles {
        _ if ids.is_empty() => bail!("it selects no case"),
        None if has_rounds => Ok(groups),
        _ if ids.len().is_multiple_of(size)
            && (size == 1 || groups.len() == 1 || all_of(1) || all_of(size)) =>
        {
            Ok(deal(&ids, size))
        }
        _ => bail!("it does not make rounds of {size} vehicles"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(selection: &str, vehicles: usize) -> String {
        match rounds(selection, &[1, 2, 3], NonZeroUsize::new(vehicles)) {
            Ok(rounds) => format!("{rounds:?}"),
            Err(refusal) => refusal.to_string(),
        }
    }

    #[test]
    fn without_a_count_the_specification_decides() {
        assert_eq!(read("1,2", 0), "[[1], [2]]");
        assert_eq!(read("1;2", 0), "[[1], [2]]");
        assert_eq!(read("1,2; 1，3", 0), "[[1, 2], [1, 3]]");
        assert_eq!(read("1,2;", 0), "[[1, 2]]");
        assert_eq!(read(" ALL", 0), "[[1], [2], [3]]");
    }

    #[test]
    fn a_count_of_vehicles_settles_the_rest() {
        assert_eq!(read("1;2", 2), "[[1, 2]]");
        assert_eq!(read("1,2", 2), "[[1, 2]]");
        assert_eq!(read("1,2;1,3", 1), "[[1], [2], [1], [3]]");
        assert_eq!(read("all", 2), "[[1, 2], [3]]");
        assert_eq!(read("1,2,3;1", 2), "it does not make rounds of 2 vehicles");
    }

    #[test]
    fn a_bad_selection_names_its_cause() {
        assert_eq!(read("1,9", 0), "there is no case 9");
        assert_eq!(read("1-3", 0), "`1-3` is not a case ID");
        assert_eq!(read(" ; ", 0), "it selects no case");
    }
}
