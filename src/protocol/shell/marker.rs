//! The line whose answer shows that the command before it has ended. It stands alone, because a
//! failing command ends a `;` chain.

use super::transcript::Dialect;

/// A quote without its partner. nsh refuses the whole line before it looks at any word, so this is
/// answered inside any `if`, keeps `$?`, and spoils whatever was half typed before it
/// (`apps/nshlib/nsh_parse.c`).
pub(super) const LONE_QUOTE: &str = "\"\n";
pub(super) const LONE_QUOTE_REFUSAL: &str = "nsh: \": ";

/// Each text starts all of one command's markers, which are numbered.
#[derive(Clone, Debug)]
pub(super) enum Marker {
    /// Its answer holds the exit status.
    Echo(String),
    /// A command that does not exist, for pxh.
    Unknown(String),
    /// Inside an `if`, where nsh refuses an `echo` or passes over it.
    LoneQuote,
}

impl Marker {
    pub fn new(dialect: Dialect, is_inside_if: bool, number: u16) -> Self {
        let stem = format!("@{:03x}", number & 0xfff);
        match dialect {
            Dialect::Nsh if is_inside_if => Self::LoneQuote,
            Dialect::Nsh => Self::Echo(stem),
            Dialect::Pxh => Self::Unknown(stem),
        }
    }

    pub fn line(&self, index: usize) -> String {
        match self {
            Self::Echo(stem) => format!("echo {stem}{index} $?\n"),
            Self::Unknown(stem) => format!("{stem}{index}\n"),
            Self::LoneQuote => LONE_QUOTE.to_owned(),
        }
    }

    /// Where in `stream` it is first answered, and whether that tells of no failure. A link may
    /// repeat a marker, and only the first answer is about the command.
    pub fn answer(&self, index: usize, stream: &str) -> Option<(usize, bool)> {
        let find = |answer: &str, succeeded| Some((stream.find(answer)?, succeeded));
        match self {
            Self::Echo(stem) => {
                let with = |status| find(&format!("{stem}{index} {status}\n"), status == 0);
                with(0).into_iter().chain(with(1)).min()
            }
            Self::Unknown(stem) => find(&format!("Invalid command: {stem}{index}\n"), true),
            Self::LoneQuote => find(LONE_QUOTE_REFUSAL, true),
        }
    }

    /// Whether the line is what a lost frame has left of a marker or its answer.
    pub fn is_in(&self, line: &str) -> bool {
        match self {
            Self::Echo(stem) | Self::Unknown(stem) => line.contains(stem),
            Self::LoneQuote => false,
        }
    }

    /// Only an `echo` gives the exit status. Otherwise the shell's own complaint has to do.
    pub fn finds_failure_in(&self, printed: &str) -> bool {
        match self {
            Self::Echo(_) => false,
            Self::Unknown(_) => {
                printed.contains("Invalid command: ") || printed.contains("' failed, returned ")
            }
            Self::LoneQuote => printed.lines().any(|line| line.starts_with("nsh: ")),
        }
    }
}
