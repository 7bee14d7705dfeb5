//! What is typed in the nsh pane, and what reaches the board.

use crossterm::event::{KeyModifiers, MouseEvent, MouseEventKind};
use insta::assert_snapshot;

use super::*;
use crate::model::BenchError;
use crate::tui::console::shell::Vocabulary;

impl TestConsole {
    fn in_shell() -> Self {
        let mut console = Self::new();
        console.types("s");
        console
    }

    /// The lines that have been sent, and `^C` for each key.
    fn sent(&mut self) -> Vec<String> {
        let sent = |effect| match effect {
            Effect::Send(line) => Some(line),
            Effect::Engine(command) if matches!(*command, Command::ShellKey(_)) => {
                Some("^C".to_owned())
            }
            _ => None,
        };
        self.effects().into_iter().filter_map(sent).collect()
    }

    fn line_ends(&mut self, error: Option<BenchError>) -> &mut Self {
        self.app.update(Message::LineEnded(error));
        self
    }

    fn pastes(&mut self, text: &str) -> &mut Self {
        self.app.update(Message::Input(Input::Paste(text.to_owned())));
        self
    }

    fn lists(&mut self, count: u32) -> &mut Self {
        let lines: Vec<_> = (1..=count).map(|number| format!("line {number}\n")).collect();
        self.prints(&format!("dmesg\n{}nsh> ", lines.concat()))
    }
}

#[test]
fn keys_typed_while_a_command_runs_are_kept_for_the_next() {
    let mut console = TestConsole::in_shell();
    assert_eq!(console.types("perf<Enter>free<Enter>ver").sent(), ["perf"]);
    assert_snapshot!(console.prints("perf\nekf2: 12 events\n").shows());
    assert_eq!(console.line_ends(None).types(" all<Enter>").sent(), ["free"]);
    assert_eq!(console.line_ends(None).sent(), ["ver all"]);
}

#[test]
fn any_key_stops_top_and_only_q_is_spent_on_it() {
    let mut console = TestConsole::in_shell();
    assert_eq!(console.types("top<Enter>ql").sent(), ["top", "^C", "^C"]);
    assert_eq!(console.line_ends(None).types("s<Enter>").sent(), ["ls"]);
}

#[test]
fn a_command_that_will_not_stop_can_be_given_up() {
    let mut console = TestConsole::in_shell();
    assert_eq!(console.types("sd_bench<Enter><C-c><C-c>").sent(), ["sd_bench", "^C", "^C"]);
    assert!(matches!(console.wait(4).types("<C-c>").effects()[..], [Effect::Abandon]));
    assert_eq!(console.types("free<Enter>").sent(), ["free"]);
}

#[test]
fn a_line_that_waits_for_consent_is_not_said_to_run() {
    let mut console = TestConsole::in_shell();
    assert!(console.types("commander arm<Enter>").shows().contains("commander is running"));
    let screen = console.asks("Arm?", "Props off", PromptKind::YesNo).shows_at(200, 60);
    assert!(screen.contains("commander waits for your answer"), "{screen}");
}

#[test]
fn one_ctrl_c_too_many_does_not_quit() {
    let mut console = TestConsole::in_shell();
    assert!(console.types("fr<C-c><C-c>").commands().is_empty());
    assert!(matches!(console.types("<C-c>").commands()[..], [Command::Shutdown]));
}

#[test]
fn a_paste_goes_line_by_line_through_a_reboot_and_stops_at_a_refusal() {
    let mut console = TestConsole::in_shell();
    console.pastes("\u{feff}# setup\r\nreboot\r\n\r\ncommander\tarm\r\nfree\r\nver");
    assert_eq!(console.sent(), ["reboot"]);
    assert_eq!(
        console.line_ends(Some(BenchError::board("the board went away"))).sent(),
        ["commander arm"]
    );
    assert!(console.line_ends(Some(BenchError::host("no consent"))).sent().is_empty());
    assert_eq!(console.types("<Enter>").sent(), ["ver"]);
}

#[test]
fn a_line_typed_after_reboot_waits_for_the_board_to_come_back() {
    let mut console = TestConsole::in_shell();
    assert_eq!(
        console.types("reboot<Enter>").line_ends(None).types("free<Enter>").wait(2).sent(),
        ["reboot"]
    );
    assert_eq!(console.event(EventKind::Identified(identity())).sent(), ["free"]);
}

#[test]
fn a_line_typed_while_the_board_is_away_never_goes_to_another() {
    let mut console = TestConsole::in_shell();
    console.event(EventKind::LinkDown { link: LinkId::Link1, reason: String::new() });
    assert!(console.types("param reset_all<Enter>").shows().contains("waits for the board"));
    let another = Identity { guid: "another".into(), ..identity() };
    assert!(console.event(EventKind::Identified(another)).sent().is_empty());
}

#[test]
fn a_paste_with_a_line_that_nsh_cannot_take_sends_nothing() {
    let mut console = TestConsole::in_shell();
    assert!(console.pastes("free\necho “hi”\n").sent().is_empty());
    assert!(console.shows().contains("Nothing was sent"));
}

#[test]
fn a_run_holds_the_shell() {
    let mut console = TestConsole::new();
    assert!(console.types("rsfree<Enter>").pastes("free\n").sent().is_empty());
}

#[test]
fn tab_asks_the_board_once_and_lists_the_choices() {
    let mut console = TestConsole::in_shell();
    assert!(matches!(
        console.types("param show sys<Tab><Tab>").effects()[..],
        [Effect::Learn(Vocabulary::Parameters)]
    ));
    let names = ["SYS_AUTOCONFIG", "SYS_AUTOSTART", "MAV_TYPE"].map(String::from).into();
    console.app.update(Message::NamesRead(Vocabulary::Parameters, Ok(names)));
    assert_snapshot!(console.shows());
    assert_eq!(console.types("s<Tab><Enter>").sent(), ["param show SYS_AUTOSTART"]);
}

#[test]
fn the_history_is_searched_backwards() {
    let mut console = TestConsole::in_shell();
    for line in ["param show A", "free", "param show B"] {
        console.types(line).types("<Enter>").line_ends(None).effects();
    }
    assert_snapshot!(console.types("<C-r>show<C-r>").shows());
    assert_eq!(console.types("<Enter>").sent(), ["param show A"]);
}

#[test]
fn the_scrollback_is_searched_and_stays_put_while_more_arrives() {
    let mut console = TestConsole::in_shell();
    let found = console.lists(80).types("<C-z><C-f>LINE 2<Up>").shows();
    assert_snapshot!(found);
    assert!(console.lists(1).shows().contains("line 28"));
    assert!(!console.types("<Esc>f").shows().contains("line 28"));
}

#[test]
fn the_wheel_scrolls_the_pane_under_it() {
    let mut console = TestConsole::new();
    assert!(!console.lists(40).shows().contains("line 27"));
    let wheel = MouseEvent {
        kind: MouseEventKind::ScrollUp,
        column: 5,
        row: 15,
        modifiers: KeyModifiers::NONE,
    };
    console.app.update(Message::Input(Input::Mouse(wheel)));
    assert!(console.shows().contains("line 27"));
}

#[test]
fn the_transcript_keeps_what_was_cleared_from_the_pane() {
    let mut console = TestConsole::in_shell();
    assert!(!console.lists(1).types("<C-l>").shows().contains("line 1"));
    assert!(
        matches!(&console.types("<C-s>").effects()[..], [Effect::Save("nsh.txt", text)] if text == "nsh> dmesg\nline 1\nnsh>\n")
    );
}

#[test]
fn the_bare_shell_cannot_be_left_but_by_quitting() {
    let mut console = TestConsole::of(None);
    assert_snapshot!(console.lists(2).types("<Esc>r").shows());
    assert!(matches!(console.types("<C-u><C-d>").commands()[..], [Command::Shutdown]));
}
