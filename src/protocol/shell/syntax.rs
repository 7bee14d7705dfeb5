//! Reads a line as nsh does (`apps/nshlib/nsh_parse.c`), with the options that PX4's boards build
//! it with: quoting, variables and backquotes.

/// One of a line's commands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// `if`, `then`, `else` or `fi`, if it starts with one.
    keyword: Option<String>,
    /// The program and its arguments, without quotes, and without what only says how to run it.
    pub words: Vec<String>,
    /// The files that its output is sent to.
    pub redirections: Vec<String>,
    /// A variable or a backquote decides some part of it.
    pub is_computed: bool,
}

impl Command {
    /// Without the folder, as in `/bin/sh`.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    fn read(text: &str) -> Self {
        let mut command = Self::default();
        let mut tokens = tokens(text).into_iter().peekable();
        // nsh takes only some of these in a row. Taking any can only find more commands.
        while let Some(word) = tokens.next_if(|token| PREFIXES.contains(&&*token.text)) {
            if word.text == "nice" && tokens.next_if(|token| token.text == "-d").is_some() {
                tokens.next();
            }
            if KEYWORDS.contains(&&*word.text) {
                command.keyword.get_or_insert(word.text);
            }
        }
        while let Some(token) = tokens.next() {
            if token.is_redirection {
                let file = tokens.next().unwrap_or_default();
                command.is_computed |= file.is_computed;
                command.redirections.push(file.text);
            } else {
                command.is_computed |= token.is_computed;
                command.words.push(token.text);
            }
        }
        command.words.pop_if(|word| word == "&");
        command
    }
}

const KEYWORDS: [&str; 4] = ["if", "then", "else", "fi"];
const PREFIXES: [&str; 10] =
    ["if", "then", "else", "fi", "while", "until", "do", "done", "!", "nice"];

#[derive(Default)]
struct Token {
    text: String,
    is_redirection: bool,
    is_computed: bool,
    /// Where it ends in the text that it was read from.
    end: usize,
}

/// Every command that the line can run, those that `time` runs included.
pub fn commands(line: &str) -> Vec<Command> {
    let mut found = Vec::new();
    for command in parts(line).into_iter().map(Command::read) {
        let timed = (command.program() == "time").then(|| command.arguments().join(" "));
        found.push(command);
        found.extend(timed.iter().flat_map(|line| commands(line)));
    }
    found
}

/// The line up to its comment.
pub fn without_comment(line: &str) -> &str {
    let last = parts(line).pop().unwrap_or_default();
    let code = tokens(last).last().map_or(0, |token| token.end);
    line.get(..line.len() - last.len() + code).unwrap_or(line)
}

/// How many `if` blocks are open after `line`, when `open` were before it.
pub(super) fn open_ifs(line: &str, open: usize) -> usize {
    let keywords = parts(line).into_iter().filter_map(|part| Command::read(part).keyword);
    keywords.fold(open, |open, keyword| match &*keyword {
        "if" => open + 1,
        "fi" => open.saturating_sub(1),
        // A command that fails ends its line, so nsh may not have seen the last `fi`.
        _ => open.max(1),
    })
}

/// nsh leaves every block when it finds a keyword out of place.
pub(super) fn has_left_all_ifs(printed: &str) -> bool {
    [": not valid in this context", ": nesting too deep"].iter().any(|it| printed.contains(it))
}

/// Whether one of the line's commands is `program`.
pub(super) fn runs(line: &str, program: &str) -> bool {
    commands(line).iter().any(|command| command.program() == program)
}

/// The parts between semicolons. None counts inside quotes, nor after a `#`, even one in the middle
/// of a word.
fn parts(line: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '#' => break,
            ';' => {
                parts.extend(line.get(start..at));
                start = at + 1;
            }
            '"' => {
                let mut is_escaped = false;
                characters.find(|&(_, character)| {
                    let was_escaped = is_escaped;
                    is_escaped = character == '\\' && !was_escaped;
                    character == '"' && !was_escaped
                });
            }
            _ => {}
        }
    }
    parts.extend(line.get(start..));
    parts
}

/// `#`, `>` and `"` are special only at the start of a word.
fn tokens(text: &str) -> Vec<Token> {
    let is_blank = |character: char| matches!(character, ' ' | '\t');
    let mut tokens = Vec::new();
    let mut characters = text.char_indices().peekable();
    loop {
        while characters.next_if(|&(_, character)| is_blank(character)).is_some() {}
        let mut take = |wanted| characters.next_if(|&(_, next)| next == wanted).is_some();
        if take('#') {
            return tokens;
        }
        let mut token = Token { is_redirection: take('>'), ..Token::default() };
        if token.is_redirection {
            take('>');
        } else {
            let is_quoted = take('"');
            let mut is_in_backquotes = false;
            if !is_quoted && characters.peek().is_none() {
                return tokens;
            }
            while let Some((_, character)) =
                characters.next_if(|&(_, next)| is_quoted || is_in_backquotes || !is_blank(next))
            {
                match character {
                    '\\' => token.text.extend(characters.next().map(|(_, escaped)| escaped)),
                    '"' if is_quoted && !is_in_backquotes => break,
                    _ => {
                        let is_status = characters.peek().is_some_and(|&(_, next)| next == '?');
                        is_in_backquotes ^= character == '`';
                        token.is_computed |= character == '`' || character == '$' && !is_status;
                        token.text.push(character);
                    }
                }
            }
        }
        token.end = characters.peek().map_or(text.len(), |&(at, _)| at);
        tokens.push(token);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// `|` parts the words, and ` ; ` the commands.
    fn read(line: &str) -> String {
        let shown = |command: &Command| {
            let files = command.redirections.iter().map(|file| format!(">{file}"));
            command.words.iter().cloned().chain(files).collect::<Vec<_>>().join("|")
        };
        commands(line).iter().map(shown).collect::<Vec<_>>().join(" ; ")
    }

    #[test]
    fn words_and_commands_are_those_that_nsh_finds() {
        for (line, expected) in [
            ("echo a#b # c; d", "echo|a#b"),
            ("echo a#b; echo c", "echo|a#b;|echo|c"),
            (r#"echo "a; #b"c d"e f""#, r#"echo|a; #b|c|d"e|f""#),
            (r#"echo "a\"; b" c\ d e\f"#, r#"echo|a"; b|c d|ef"#),
            ("echo a>b >c", "echo|a>b|>c"),
            ("echo a >> /dev/null &", "echo|a|>/dev/null"),
            ("if ! nice -d 5 a; then b; else c; fi", "a ; b ; c ; "),
            (r#"time "a; time \"b c\"""#, r#"time|a; time "b c" ; a ; time|b c ; b|c"#),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
    }

    #[test]
    fn a_comment_starts_only_at_a_word() {
        for (line, code) in
            [("  # Höhe; commander arm", ""), ("a; b # c", "a; b"), ("a#b \"#c\" #d", "a#b \"#c\"")]
        {
            assert_eq!(without_comment(line), code);
        }
    }

    #[test]
    fn blocks_are_counted_as_nsh_counts_them() {
        for (line, before, after) in [
            ("if [ -f a ]", 0, 1),
            ("if true; then echo a; fi", 0, 0),
            ("  if false; then", 1, 2),
            ("else echo if", 1, 1),
            ("else", 0, 1),
            ("echo \"a; if b\" # ; if c", 0, 0),
            ("fi", 0, 0),
        ] {
            assert_eq!(open_ifs(line, before), after, "{line}");
        }
    }

    #[test]
    fn a_program_is_found_behind_semicolons_and_keywords_only() {
        assert!(runs("param save; reboot -b", "reboot") && runs("then exit", "exit"));
        assert!(!runs("echo reboot; echo \"; reboot\"", "reboot"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn dropping_the_comment_changes_no_command(line in r#"([a;#"\\`$> é]|time |if ){0,30}"#) {
            prop_assert_eq!(commands(without_comment(&line)), commands(&line));
        }
    }
}
