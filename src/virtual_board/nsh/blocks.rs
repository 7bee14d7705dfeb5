//! `if`, `then`, `else` and `fi` (`apps/nshlib/nsh_parse.c`).

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    If,
    Then,
    Else,
}

#[derive(Default)]
pub struct Blocks {
    /// Each open block, and whether its condition held.
    open: Vec<(Part, bool)>,
}

impl Blocks {
    /// What is left to run of `command`. A word that is out of place closes every block.
    pub fn admit<'a>(&mut self, command: &'a str) -> Result<Option<&'a str>, &'a str> {
        let command = command.trim();
        let (word, rest) = command.split_once(' ').unwrap_or((command, ""));
        let runs = match (word, self.open.last_mut()) {
            ("", _) => "",
            ("then", Some((part @ Part::If, _))) => {
                *part = Part::Then;
                rest
            }
            ("else", Some((part @ Part::Then, _))) => {
                *part = Part::Else;
                rest
            }
            ("fi", Some((Part::Then | Part::Else, _))) => {
                self.open.pop();
                ""
            }
            ("then" | "else" | "fi" | "while" | "until", _) | (_, Some((Part::If, _))) => {
                self.open.clear();
                return Err(word);
            }
            ("if", _) => {
                self.open.push((Part::If, false));
                rest
            }
            _ => command,
        };
        let is_enabled =
            self.open.iter().all(|&(part, held)| part == Part::If || held == (part == Part::Then));
        Ok(Some(runs.trim()).filter(|runs| is_enabled && !runs.is_empty()))
    }

    /// Gives whether the command counts as failed, which a condition never does.
    pub fn take_result(&mut self, has_failed: bool) -> bool {
        let Some((Part::If, held)) = self.open.last_mut() else { return has_failed };
        *held = !has_failed;
        false
    }
}
