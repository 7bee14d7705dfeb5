//! What parts a recording's columns and marks its decimals. Nothing here is a guess: a file that
//! could be read two ways is refused.

use std::borrow::Cow;

use csv::StringRecord;

use crate::text::{InputError, bail};

pub const HOW_TO_SAY: &str = "say how it is written with --delimiter and --decimal";

/// What the user has said about a recording.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Notation {
    /// The character between the columns [default: semicolons or tabs if most rows have them, or else commas]
    #[arg(long, value_enum, ignore_case = true)]
    pub delimiter: Option<Delimiter>,
    /// The decimal mark [default: detected from the numbers]
    #[arg(long, value_enum, ignore_case = true)]
    pub decimal: Option<Decimal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[repr(u8)]
pub enum Delimiter {
    #[value(alias = ",")]
    Comma = b',',
    #[value(alias = ";")]
    Semicolon = b';',
    #[value(aliases = ["\t", "\\t"])]
    Tab = b'\t',
    #[value(alias = " ")]
    Space = b' ',
    #[value(alias = "|")]
    Pipe = b'|',
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    #[value(aliases = [".", "dot"])]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl Notation {
    pub(super) fn delimiter_of(self, text: &str) -> Delimiter {
        let most_rows = |has: &dyn Fn(&str) -> bool| {
            let rows = || text.lines().filter(|line| line.contains(|c: char| c.is_ascii_digit()));
            2 * rows().filter(|row| has(row)).count() > rows().count()
        };
        let parts_most_rows = |&delimiter: &Delimiter| {
            let mark = char::from(delimiter as u8);
            most_rows(&|row| row.split('"').step_by(2).any(|unquoted| unquoted.contains(mark)))
        };
        let shown = || [Delimiter::Semicolon, Delimiter::Tab].into_iter().find(parts_most_rows);
        self.delimiter.or_else(shown).unwrap_or_else(|| {
            // A spreadsheet that saves a single column has no use for its semicolons.
            let is_single =
                self.decimal == Some(Decimal::Comma) && !most_rows(&|row| row.contains('"'));
            if is_single { Delimiter::Semicolon } else { Delimiter::Comma }
        })
    }

    /// A cell's value. Unless the mark was given, [`Clues`] has to vouch for it.
    pub(super) fn number(self, cell: &str) -> Option<f64> {
        match self.decimal {
            Some(Decimal::Point) if cell.contains(',') => None,
            Some(Decimal::Comma) if cell.contains('.') => None,
            _ => any_number(cell),
        }
    }
}

/// A cell's value under either mark.
pub(super) fn any_number(cell: &str) -> Option<f64> {
    let usual = match cell {
        _ if cell.ends_with(',') => return None,
        _ if cell.contains([',', '−']) => Cow::from(cell.replace(',', ".").replace('−', "-")),
        _ => Cow::from(cell),
    };
    usual.parse().ok()
}

/// The marks that some numbers have.
#[derive(Clone, Copy, Debug, Default)]
struct Marks {
    point: bool,
    comma: bool,
}

impl Marks {
    fn note(&mut self, number: &str) {
        self.point |= number.contains('.');
        self.comma |= number.contains(',');
    }
}

/// What the rows show about how they are written.
#[derive(Debug, Default)]
pub(super) struct Clues {
    /// In the wanted column.
    used: Marks,
    /// There too, where they cannot be marking thousands.
    sure: Marks,
    /// The same in any column.
    sure_anywhere: Marks,
    /// The wanted cell and a neighbour could be the halves of a number with a decimal comma.
    could_be_half: bool,
    /// The rows are more than plain whole numbers and words.
    looks_split: bool,
}

impl Clues {
    pub fn gather(&mut self, row: &StringRecord, column: usize) {
        for (index, cell) in row.iter().enumerate() {
            if any_number(cell).is_none() {
                self.looks_split |= cell.contains(|c: char| c.is_ascii_digit());
                continue;
            }
            let digits = cell.trim_start_matches(['-', '+']);
            let is_padded = digits.strip_prefix('0').is_some_and(starts_with_digit);
            self.looks_split |= is_padded || cell == "-0";
            if !could_mark_thousands(digits) {
                self.sure_anywhere.note(cell);
                if index == column {
                    self.sure.note(cell);
                }
            }
        }
        let joins = |left: usize| {
            row.get(left).is_some_and(|cell| cell.ends_with(|c: char| c.is_ascii_digit()))
                && row.get(left + 1).is_some_and(starts_with_digit)
        };
        self.used.note(row.get(column).unwrap_or_default());
        self.could_be_half |= joins(column) || column.checked_sub(1).is_some_and(joins);
        self.looks_split |= column == 0 && row.len() == 2;
    }

    /// Refuses a file that could also be read in another way than `given` and `delimiter` did.
    pub fn refuse_ambiguity(
        &self,
        given: Notation,
        delimiter: Delimiter,
    ) -> Result<(), InputError> {
        let Self { used, sure, sure_anywhere: anywhere, .. } = self;
        let commas_part = anywhere.point
            || anywhere.comma
            || given.decimal.map_or(given.delimiter.is_some(), |mark| mark == Decimal::Point);
        if delimiter == Delimiter::Comma && !commas_part && self.could_be_half && self.looks_split {
            bail!("its commas could part whole numbers, or be decimal commas; {HOW_TO_SAY}");
        }
        if given.decimal.is_some() {
            return Ok(());
        }
        if used.point && used.comma {
            bail!("the column has both points and commas in its numbers; {HOW_TO_SAY}");
        }
        let commas_are_usual = anywhere.comma || delimiter == Delimiter::Semicolon;
        let doubts_points = used.point && !sure.point && anywhere.comma;
        let doubts_commas = used.comma && !sure.comma && (anywhere.point || !commas_are_usual);
        if doubts_points || doubts_commas {
            bail!("the mark in its numbers could stand for decimals or thousands; {HOW_TO_SAY}");
        }
        Ok(())
    }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// As in `1.234`, but not `0.234` or `1.23`.
fn could_mark_thousands(digits: &str) -> bool {
    digits.split_once(['.', ',']).is_some_and(|(before, after)| {
        let is_group = after.len() == 3 && after.bytes().all(|byte| byte.is_ascii_digit());
        (1..=3).contains(&before.len()) && !before.starts_with('0') && is_group
    })
}
