//! What a line does to the shell itself (`apps/nshlib/nsh_parse.c`).

/// How many `if` blocks are open after `line`, when `open` were before it.
pub(super) fn open_ifs(line: &str, open: usize) -> usize {
    commands(line).filter_map(keyword).fold(open, |open, keyword| match keyword {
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
    commands(line)
        .any(|command| command.split_whitespace().find(|w| !is_keyword(w)) == Some(program))
}

/// The parts between semicolons, up to a comment. Neither counts inside quotes.
fn commands(line: &str) -> impl Iterator<Item = &str> {
    let unquoted = |wanted| {
        let mut is_quoted = false;
        move |character| {
            is_quoted ^= character == '"';
            character == wanted && !is_quoted
        }
    };
    line.split(unquoted('#')).take(1).flat_map(move |code| code.split(unquoted(';')))
}

fn keyword(command: &str) -> Option<&str> {
    command.split_whitespace().next().filter(|word| is_keyword(word))
}

fn is_keyword(word: &str) -> bool {
    matches!(word, "if" | "then" | "else" | "fi")
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
