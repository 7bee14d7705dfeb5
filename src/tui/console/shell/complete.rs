//! Tab completion, from names that the board itself gives.

use std::collections::BTreeMap;

/// A kind of name. Each is fetched when it is first wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vocabulary {
    Commands,
    Parameters,
    Topics,
}

const PARAM_VERBS: &[&str] = &[
    "compare",
    "export",
    "find",
    "greater",
    "import",
    "load",
    "reset",
    "reset_all",
    "save",
    "set",
    "set-default",
    "show",
    "status",
    "touch",
];
/// What every PX4 module takes (`platforms/common/include/px4_platform_common/module.h`).
const MODULE_VERBS: &[&str] = &["start", "status", "stop"];

#[derive(Clone, Debug, Default)]
pub struct Completer(BTreeMap<Vocabulary, Vec<String>>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// How many characters before the cursor give way to `text`.
    pub replaced: usize,
    pub text: String,
    /// The names that fit, if there are several.
    pub choices: Vec<String>,
}

impl Completer {
    pub fn learn(&mut self, vocabulary: Vocabulary, names: Vec<String>) {
        self.0.insert(vocabulary, names);
    }

    /// Completes the last word of `line`, or says what must be fetched first.
    pub fn complete(&self, line: &str) -> Result<Option<Completion>, Vocabulary> {
        let command = line.rsplit(';').next().unwrap_or_default();
        let (before, word) = command.rsplit_once(' ').unwrap_or(("", command));
        let known = |vocabulary| {
            let names = self.0.get(&vocabulary).ok_or(vocabulary)?;
            Ok(names.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let names = match before.split_whitespace().collect::<Vec<_>>().as_slice() {
            [] | ["help"] => known(Vocabulary::Commands)?,
            ["param"] => PARAM_VERBS.to_vec(),
            ["param", ..] => known(Vocabulary::Parameters)?,
            ["uorb"] => vec!["status", "top"],
            ["listener"] | ["uorb", "top", ..] => known(Vocabulary::Topics)?,
            [_] if !word.is_empty() => MODULE_VERBS.to_vec(),
            _ => Vec::new(),
        };
        let wanted = word.to_lowercase();
        let fitting = names.into_iter().filter(|name| name.to_lowercase().starts_with(&wanted));
        let choices: Vec<_> = fitting.map(str::to_owned).collect();
        let replaced = word.chars().count();
        Ok(match choices.as_slice() {
            [] => None,
            [only] => Some(Completion { replaced, text: format!("{only} "), choices: Vec::new() }),
            [first, rest @ ..] => {
                let shared = |other: &String| {
                    first.chars().zip(other.chars()).take_while(|(a, b)| a == b).count()
                };
                let length = rest.iter().map(shared).min().unwrap_or(0).max(replaced);
                Some(Completion { replaced, text: first.chars().take(length).collect(), choices })
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_in_the_line_says_which_names_are_wanted() {
        let wanted = |line| Completer::default().complete(line).err();
        assert_eq!(wanted("free; li"), Some(Vocabulary::Commands));
        assert_eq!(wanted("param set MC_"), Some(Vocabulary::Parameters));
        assert_eq!(wanted("uorb top -1 sen"), Some(Vocabulary::Topics));
        assert_eq!(wanted("param sh"), None);
    }

    #[test]
    fn a_word_in_any_case_grows_as_far_as_the_names_agree() {
        let mut completer = Completer::default();
        completer.learn(
            Vocabulary::Parameters,
            ["SYS_AUTOCONFIG", "SYS_AUTOSTART"].map(String::from).into(),
        );
        let text = |line| completer.complete(line).unwrap().map(|completion| completion.text);
        assert_eq!(text("param show sy").as_deref(), Some("SYS_AUTO"));
        assert_eq!(text("param show sys_autos").as_deref(), Some("SYS_AUTOSTART "));
        assert_eq!(text("param show x"), None);
    }
}
