//! The flights of one case, laid out by their variables.

use crate::campaign::CaseResult;

/// The first variable that varies runs across. The others make the rows, and seeds share a cell.
pub struct Grid<'a> {
    pub case: &'a str,
    pub across: &'a str,
    pub columns: Vec<String>,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub title: String,
    /// Each flight with its number in the report.
    pub cells: Vec<Vec<(usize, &'a CaseResult)>>,
}

/// One for each case that flew with several values or seeds.
pub fn grids(results: &[CaseResult]) -> Vec<Grid<'_>> {
    let mut cases: Vec<Vec<(usize, &CaseResult)>> = Vec::new();
    for (number, result) in (1..).zip(results) {
        match cases.iter_mut().find(|it| it.first().is_some_and(|(_, it)| it.key == result.key)) {
            Some(flights) => flights.push((number, result)),
            None => cases.push(vec![(number, result)]),
        }
    }
    cases.iter().filter_map(|flights| grid(flights)).collect()
}

fn grid<'a>(flights: &[(usize, &'a CaseResult)]) -> Option<Grid<'a>> {
    let &(_, first) = flights.first()?;
    let value = |result: &CaseResult, name: &str| result.variables.get(name).copied();
    let differs = |name: &&str| flights.iter().any(|(_, it)| value(it, name) != value(first, name));
    let varied: Vec<_> = first.variables.keys().map(String::as_str).filter(differs).collect();
    if varied.is_empty() && flights.iter().all(|(_, it)| it.seed == first.seed) {
        return None;
    }
    let (across, down) = varied.split_at(varied.len().min(1));
    let point = |it: &CaseResult, names: &[&str]| {
        names.iter().filter_map(|name| value(it, name)).collect::<Vec<_>>()
    };
    let points = |names| {
        let mut points: Vec<_> = flights.iter().map(|(_, it)| point(it, names)).collect();
        points.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        points.dedup();
        points
    };
    let columns = points(across);
    let row = |at: Vec<f64>| {
        let in_row: Vec<_> = flights.iter().filter(|(_, it)| point(it, down) == at).collect();
        let cell = |column: &Vec<f64>| {
            in_row.iter().filter(|(_, it)| point(it, across) == *column).map(|&&it| it).collect()
        };
        let title: Vec<_> = down.iter().zip(&at).map(|(name, it)| format!("{name}={it}")).collect();
        Row { title: title.join(", "), cells: columns.iter().map(cell).collect() }
    };
    Some(Grid {
        case: &first.key,
        across: across.first().copied().unwrap_or_default(),
        rows: points(down).into_iter().map(row).collect(),
        columns: columns.iter().map(|it| it.iter().map(f64::to_string).collect()).collect(),
    })
}
