use std::time::Duration;

use proptest::prelude::*;

use super::Output;
use super::marker::Marker;
use super::pipe::{PIPE_BYTES, Piece};
use super::running::{Running, Typed};
use super::transcript::{Dialect, Transcript};
use crate::testing::{corpus, seeded};

const LIMIT: Duration = Duration::from_secs(10);
const PROMPT: &str = "nsh> \x1b[K";
const MARKER: &str = "echo @0010 $?\n";

fn typed(line: &str, last_piece: usize, echoes: Option<bool>) -> Running {
    let typed = Typed { line: line.to_owned(), last_piece, echoes };
    Running::new(Transcript::default(), typed, Dialect::Nsh, Marker::new(Dialect::Nsh, false, 1))
}

fn running(line: &str) -> Running {
    typed(line, line.len() + 1, None)
}

fn piece(text: &str) -> Piece {
    Piece { text: text.to_owned(), after_loss: false }
}

/// `%` stands for a prompt, `/` for the end of a frame, `|` for a lost one, and `!` for a nudge.
fn feed(running: &mut Running, stream: &str) {
    let mut after_loss = false;
    for part in stream.replace('%', PROMPT).split_inclusive(['/', '|', '!']) {
        running.take(&Piece { text: part.trim_end_matches(['/', '|', '!']).into(), after_loss });
        after_loss = part.ends_with('|');
        if part.ends_with('!') {
            running.nudge(LIMIT, LIMIT, true).unwrap();
        }
    }
}

fn output(line: &str, stream: &str) -> Option<Output> {
    let mut running = running(line);
    feed(&mut running, stream);
    assert!(running.has_ended(), "{stream:?}");
    running.output()
}

#[test]
fn nothing_is_typed_before_the_prompt_on_a_clean_link() {
    let mut running = running("free");
    assert_eq!(running.take(&piece("free\nworking\n")), None);
    assert_eq!(running.nudge(LIMIT, LIMIT, false), None);
    assert_eq!(running.take(&piece("nsh> ")).unwrap(), MARKER.as_bytes());
    assert!(!running.has_ended());
    running.take(&piece("echo @0010 $?\n@0010 0\n"));
    assert!(running.has_ended() && !running.is_at_prompt());
}

#[test]
fn a_silent_command_on_a_shell_without_echo_is_not_nudged() {
    assert_eq!(typed("sleep 5", 8, Some(false)).nudge(LIMIT, LIMIT, false), None);
    assert_eq!(typed("sleep 5", 8, Some(true)).nudge(LIMIT, LIMIT, false).unwrap(), b"\n");
}

#[test]
fn keys_that_the_command_left_unread_are_erased_before_the_marker() {
    let mut running = running("perf");
    running.take(&piece("perf\n"));
    assert_eq!((running.press(b'q'), running.press(b'\n')), (Some(vec![b'q']), Some(vec![3])));
    assert_eq!(running.take(&piece("nsh> q")).unwrap(), b"\x08echo @0010 $?\n");
}

#[test]
fn a_command_whose_markers_are_all_lost_ends_without_a_status() {
    let mut running = running("free");
    running.take(&piece("free\none\n"));
    while running.take(&piece("nsh> \nnsh> ")).is_some() {
        assert!(!running.has_ended());
        running.nudge(LIMIT, LIMIT, true).unwrap();
    }
    assert!(running.has_ended() && !running.is_answered());
    let output = running.output().unwrap();
    assert!(output.raw.starts_with("one\n") && !output.is_whole());
}

#[test]
fn output_is_whole_however_the_shell_echoes() {
    for stream in [
        "dmesg\nboot\n%la/te\n%/echo @0010 $?\n@0010 1\n%",
        "dmesg\nboot\n%la/echo @0010 $?\nte\n%@0010 1\n%",
        "dmesg\r/\nboot\r\n%la/te\r\n%/echo @0010 $?\r\n@0010 1\r\n%",
        "bo/dmesg\not\n%la/te\n%echo @0010 $?\n@0010 1\n%",
        "boot\n%la/te\n%/@0010 1\n%",
    ] {
        let output = output("dmesg", stream).unwrap();
        assert_eq!((&*output.text(), output.succeeded), ("boot\nnsh> late\n", Some(false)));
        assert!(output.is_whole(), "{stream:?}");
    }
}

#[test]
fn output_that_names_its_command_is_no_echo() {
    let output = output("help", "cat\nhelp\nls\n%/@0010 0\n%").unwrap();
    assert_eq!(output.raw, "cat\nhelp\nls\n");
}

#[test]
fn a_line_spliced_by_loss_is_dropped() {
    let output = output("perf", "perf\na: 1\nb: 2|00\nd: 4\n%/echo @0010 $?\n@0010 0\n%").unwrap();
    assert_eq!((output.raw.as_str(), output.is_whole()), ("a: 1\nd: 4\n", false));
    assert_eq!(output.with_tails, "a: 1\n00\nd: 4\n");
}

#[test]
fn a_repeated_marker_does_not_turn_a_failure_into_a_success() {
    let output = output("x", "x\n%/echo @0010 $?\n@0010 1\n%echo @0010 $?\n@0010 0\n%").unwrap();
    assert_eq!(output.succeeded, Some(false));
}

#[test]
fn a_lost_line_is_told_from_a_lost_echo_and_from_none() {
    let status = |stream| output("sync", stream).map(|output| output.succeeded);
    assert_eq!(status("!\n%/echo @0010 $?\n@0010 0\n%"), None);
    assert_eq!(status("|\n%/echo @0010 $?\n@0010 0\n%"), Some(None));
    assert_eq!(status("%/@0010 0\n%"), Some(Some(true)));
    assert_eq!(status("!%/@0010 0\n%"), Some(None));
}

#[test]
fn the_first_piece_of_a_line_never_runs_without_the_last() {
    let mut running = typed("rm -r logs-old", 5, Some(true));
    running.take(&piece("rm -r logs"));
    assert_eq!(running.nudge(LIMIT, LIMIT, false).unwrap(), b"\"\n");
    feed(&mut running, "\"\nnsh: \": no matching \"\n%/echo @0010 $?\n@0010 0\n%");
    assert_eq!(running.output(), None);
}

/// Plays a capture as a shell would that echoes `at_once`, or else as it reads. Each frame holds
/// `size` bytes.
fn replay(line: &str, capture: &str, size: usize, at_once: bool) -> Output {
    let mut running = running(line);
    let mut marker = String::new();
    for frame in capture.as_bytes().chunks(size) {
        if let Some(typed) = running.take(&piece(&String::from_utf8_lossy(frame))) {
            marker = String::from_utf8(typed).unwrap();
            if at_once && capture.starts_with(line) {
                running.take(&piece(&std::mem::take(&mut marker)));
            }
        }
    }
    let echo = if capture.starts_with(line) { marker } else { String::new() };
    running.take(&piece(&format!("{echo}@0010 0\n{PROMPT}")));
    running.output().unwrap()
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn what_real_shells_sent_is_framed_whole_with_any_echo_and_any_frames() {
    for (path, capture) in corpus::live_captures() {
        let Some((line, rest)) = capture.split_once('\n') else { continue };
        if path.ends_with("greeting.raw") {
            let mut greeting = Transcript::default();
            greeting.push(&capture, false);
            assert_eq!(greeting.prompting(), Some(Dialect::Nsh), "{path:?}");
        } else if !line.starts_with("echo @") {
            let printed = rest.strip_suffix(PROMPT).unwrap();
            let expected: Vec<_> =
                printed.lines().filter(|line| !Dialect::Nsh.is_bare_prompt(line)).collect();
            for size in [7, 33, PIPE_BYTES] {
                let crlf = capture.replace('\n', "\r\n");
                let habits = [(&*capture, false), (&capture, true), (&crlf, false), (rest, false)];
                for (stream, at_once) in habits {
                    let output = replay(line, stream, size, at_once);
                    assert_eq!(output.raw.lines().collect::<Vec<_>>(), expected, "{path:?}");
                    assert!(output.is_whole(), "{path:?}");
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_shell_that_never_reads_is_never_overfilled(steps: Vec<(u8, u8)>) {
        let mut running = running("free");
        let mut typed = 0;
        for (step, key) in steps {
            let bytes = match step % 3 {
                0 => running.take(&piece("\nnsh> ")),
                1 => running.nudge(LIMIT, LIMIT, true),
                _ => running.press(key),
            };
            typed += bytes.map_or(0, |bytes| bytes.len());
        }
        prop_assert!(typed <= PIPE_BYTES);
    }
}
