//! Reads one command's share of the shell's stream: echo, output, prompt and end marker.

use super::Output;

/// Stands where a frame may have been lost.
const HOLE: char = '\u{FFFF}';
const ERASE_LINE: &str = "\x1b[K";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Nsh,
    /// SITL's own shell, which has neither `echo` nor `$?`.
    Pxh,
}

impl Dialect {
    fn prompt(self) -> &'static str {
        match self {
            Self::Nsh => "nsh> ",
            Self::Pxh => "pxh> ",
        }
    }

    /// A line whose answer shows that the command before it has ended. It stands alone, because
    /// a failing command ends a `;` chain.
    pub fn marker_line(self, marker: &str) -> String {
        match self {
            Self::Nsh => format!("echo {marker} $?\n"),
            Self::Pxh => format!("{marker}\n"),
        }
    }
}

pub(super) struct Answer {
    /// `None` if an earlier answer may have been lost.
    pub succeeded: Option<bool>,
}

#[derive(Debug, Default)]
pub(super) struct Transcript {
    text: String,
}

impl Transcript {
    pub fn push(&mut self, text: &str, after_loss: bool) {
        if after_loss {
            self.text.push(HOLE);
        }
        self.text.push_str(text);
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    /// Keeps only the end of a command that an operator leaves running.
    pub fn forget_all_but(&mut self, bytes: usize) {
        let cut = self.text.floor_char_boundary(self.text.len().saturating_sub(bytes));
        self.text.replace_range(..cut, &HOLE.to_string());
    }

    pub fn contains(&self, text: &str) -> bool {
        self.text.contains(text)
    }

    /// The shell whose prompt is on the last line. Only a hint: `dmesg` prints one too.
    pub fn prompting(&self) -> Option<Dialect> {
        let last_line = self.text.rsplit('\n').next()?;
        [Dialect::Nsh, Dialect::Pxh].into_iter().find(|shell| last_line.contains(shell.prompt()))
    }

    /// The typed line has been taken, or its echo may have been lost.
    pub fn has_begun(&self) -> bool {
        self.text.contains(['\n', HOLE])
    }

    pub fn since(&self, position: usize) -> &str {
        self.text.get(position..).unwrap_or_default()
    }

    /// `Some` once the marker has been answered. A link may repeat the marker, and only
    /// the first answer is about the command.
    pub fn answer_to(&self, marker: &str, from: usize) -> Option<Answer> {
        let stream = self.since(from);
        let answers = [
            (format!("{marker} 0\n"), true),
            (format!("{marker} 1\n"), false),
            (format!("Invalid command: {marker}\n"), true),
        ];
        let (at, status) = answers
            .iter()
            .filter_map(|(answer, status)| Some((stream.find(answer)?, *status)))
            .min()?;
        Some(Answer { succeeded: stream.find(HOLE).is_none_or(|hole| hole > at).then_some(status) })
    }

    /// What `line` printed before the first trace of a marker that starts with `stem`. `None` if
    /// the line never reached the shell.
    pub fn output(
        &self,
        line: &str,
        shell: Dialect,
        stem: &str,
        status: Option<bool>,
    ) -> Option<Output> {
        let before_marker = self.text.split(stem).next().unwrap_or_default();
        let damaged = before_marker.contains(HOLE);
        let echo = format!("{line}\n");
        let (printed, status) = match before_marker.split_once(&echo) {
            Some((_, printed)) => (printed, status),
            None if damaged => (before_marker, None),
            None => return None,
        };
        // What follows the last prompt is the marker's own echo.
        let printed = printed.rsplit_once(shell.prompt()).map_or(printed, |(printed, _)| printed);
        let is_bare_prompt =
            |line: &str| line.replace(ERASE_LINE, "").trim() == shell.prompt().trim();
        let lines = printed.split_inclusive('\n').filter(|line| !is_bare_prompt(line));
        let raw = lines.clone().filter(|line| !line.contains(HOLE)).collect();
        let with_tails = lines.filter_map(|line| line.rsplit(HOLE).next()).collect();
        let mut output = Output { raw, with_tails, succeeded: status, damaged };
        if shell == Dialect::Pxh
            && (output.is_not_found() || output.raw.contains("' failed, returned "))
        {
            output.succeeded = Some(false);
        }
        Some(output)
    }

    /// The stream from `position` as an operator should see it: up to the marker's echo.
    pub fn unmarked(&self, position: usize, stem: &str) -> String {
        let before_marker = self.since(position).split(stem).next().unwrap_or_default();
        before_marker.trim_end_matches("echo ").replace(HOLE, "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` stands for a lost frame.
    fn output(stream: &str, line: &str) -> Option<Output> {
        let mut transcript = Transcript::default();
        for (index, piece) in stream.replace('$', "nsh> \x1b[K").split('|').enumerate() {
            transcript.push(piece, index > 0);
        }
        transcript.output(
            line,
            Dialect::Nsh,
            "@7",
            transcript.answer_to("@7a", 0).and_then(|answer| answer.succeeded),
        )
    }

    #[test]
    fn echo_prompt_and_marker_are_not_output() {
        let output = output("free\none\ntwo\n$echo @7a ?\n@7a 1\n$", "free").unwrap();
        assert_eq!((output.raw.as_str(), output.succeeded), ("one\ntwo\n", Some(false)));
        assert!(output.is_whole());
    }

    #[test]
    fn a_prompt_inside_the_output_does_not_end_it() {
        let output = output("dmesg\nboot\n$late\n$echo @7a ?\n@7a 0\n$", "dmesg").unwrap();
        assert_eq!(output.text(), "boot\nnsh> late\n");
    }

    #[test]
    fn a_line_spliced_by_loss_is_dropped() {
        let output = output("perf\na: 1\nb: 2|00\nd: 4\n$echo @7a ?\n@7a 0\n$", "perf").unwrap();
        assert_eq!((output.raw.as_str(), output.is_whole()), ("a: 1\nd: 4\n", false));
        assert_eq!(output.with_tails, "a: 1\n00\nd: 4\n");
    }

    #[test]
    fn a_repeated_marker_does_not_turn_a_failure_into_a_success() {
        let output = output("x\n$echo @7a ?\n@7a 1\n$echo @7a ?\n@7a 0\n$", "x").unwrap();
        assert_eq!(output.succeeded, Some(false));
    }

    #[test]
    fn a_lost_line_is_told_from_a_lost_echo() {
        assert_eq!(output("\n$echo @7a ?\n@7a 0\n$", "free"), None);
        assert_eq!(output("|\n$echo @7a ?\n@7a 0\n$", "free").unwrap().succeeded, None);
    }
}
