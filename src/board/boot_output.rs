//! What the debug UART says of a board: its boot log, its crashes, and why it does not come up.

use super::Board;
use super::nsh::BootLog;
use crate::crash::{Crash, Elf};
use crate::host::task;
use crate::link::debug_uart::GAP;
use crate::text;

/// The start script begins with `ver all` (`ROMFS/px4fmu_common/init.d/rcS`).
const BOOT_START: &str = "HW arch:";
/// nsh greets once that script has ended (`apps/nshlib/nsh_session.c`).
const GREETING: &str = "NuttShell (NSH)";
const SCRIPT_ERROR: &str = "nsh: ";
const BOOTS_OF_A_LOOP: usize = 3;

impl Board {
    /// All that this boot has printed, if the debug UART has heard it from its start.
    pub fn recorded_boot(&self) -> Option<String> {
        let text = self.debug_uart.as_ref()?.text();
        let boot = *boots(&text).last()?;
        // The adapter may be on another board.
        let guid = format!("PX4GUID: {}", self.identity().ok()?.guid);
        (boot.contains(&guid) && !boot.contains(GAP)).then(|| boot.to_owned())
    }

    /// For a board that sends no heartbeat.
    pub fn diagnose_boot(&self) -> Option<String> {
        let uart = self.debug_uart.as_ref()?;
        Some(match uart.obstacle() {
            Some(error) => format!("the debug UART cannot be opened: {error}"),
            None => format!("on the debug UART, {}", diagnose(&uart.text())),
        })
    }

    /// The crash that ended this boot or the one before, as the debug UART heard it.
    pub fn recorded_crash(&self) -> Option<Crash> {
        last_crash(&self.debug_uart.as_ref()?.text())
    }

    /// In lines, with the functions if the firmware's ELF was given.
    pub fn describe_crash(&self, crash: &Crash) -> Vec<String> {
        task::blocking(|| {
            let elf = self.elf.as_deref().map(Elf::open).transpose();
            let (facts, decoded) = crash.facts(elf.as_ref().ok().and_then(Option::as_ref));
            let refusal = elf.err().or(decoded.err()).map(|error| error.to_string());
            facts
                .into_iter()
                .map(|(label, value)| format!("{label}: {value}"))
                .chain(refusal)
                .collect()
        })
    }
}

/// The text of each boot whose start was heard.
fn boots(text: &str) -> Vec<&str> {
    let starts: Vec<_> = text.match_indices(BOOT_START).map(|(start, _)| start).collect();
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    starts.iter().zip(ends).filter_map(|(&start, end)| text.get(start..end)).collect()
}

fn last_crash(text: &str) -> Option<Crash> {
    let start = text.rmatch_indices(BOOT_START).nth(1).map_or(0, |(start, _)| start);
    Crash::all_in(text.get(start..)?).pop()
}

fn diagnose(text: &str) -> String {
    let boots = boots(text);
    let boot = boots.last().copied().unwrap_or(text);
    let is_said = |line: &&str| !line.trim().is_empty() && *line != GAP;
    let Some(last) =
        boot.lines().rfind(is_said).map(|line| format!("`{:.120}`", text::one_line(line)))
    else {
        return "nothing has been printed; reset the board while fmubench listens, and check the \
                adapter's RX and ground wires"
            .to_owned();
    };
    if boots.is_empty() && text.matches(char::REPLACEMENT_CHARACTER).count() * 10 > text.len() / 3 {
        return "there is only noise; check its baud rate, as in `--console PORT,57600`".to_owned();
    }
    let unfinished = boots.iter().rev().take_while(|boot| !boot.contains(GREETING)).count();
    let has_recovered = boot.contains(GREETING) && Crash::all_in(boot).is_empty();
    let state = match last_crash(text).filter(|_| !has_recovered) {
        Some(crash) => return format!("the board has crashed {crash}"),
        None if boots.is_empty() => "no boot has been heard, so reset the board while fmubench listens".to_owned(),
        None if unfinished >= BOOTS_OF_A_LOOP => {
            format!("the board has restarted {unfinished} times in its start script, as on a weak supply")
        }
        None if unfinished > 0 => "the board is stopped in its start script".to_owned(),
        None if boot.contains("[mavlink]") || boot.contains("Starting MAVLink") => {
            "the start script has ended, and has started MAVLink".to_owned()
        }
        None if own_script(boot).is_some() => "the start script has ended without starting MAVLink".to_owned(),
None => "the start script has ended without starting MAVLink, as when etc/rc.txt on the card replaces it".to_owned(),
    };
    let parts = [
        Some(state),
        own_script(boot),
        first_error(boot),
        Some(format!("the last line is {last}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// The start script names each script of the user's before it runs it.
fn own_script(boot: &str) -> Option<String> {
    let is_script =
        |word: &&str| word.starts_with("/fs/") && crate::protocol::shell::is_start_script(word);
    let path = boot.split_whitespace().rfind(is_script)?;
    Some(format!("it ran {path:.80} from the card, so try without that file"))
}

fn first_error(boot: &str) -> Option<String> {
    let fatal =
        BootLog::parse(boot).ok().and_then(|log| log.fatal().next().map(ToString::to_string));
    // A stock script is used to missing commands, but a user's stops at one.
    let mut ending = boot.lines().rev().take(6);
    let of_script = || ending.find(|line| line.starts_with(SCRIPT_ERROR)).map(str::to_owned);
    fatal.or_else(of_script).map(|line| format!("it printed `{:.120}`", text::one_line(&line)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crash::tests::DUMP;

    const START: &str = "HW arch: X\nINFO  [param] importing\n";

    #[test]
    fn each_way_of_not_coming_up_is_told_apart() {
        let custom = format!("{START}Custom: /fs/microsd/etc/config.txt\n");
        for (text, words) in [
            (String::new(), "nothing has been printed"),
            ("\u{fffd}x\u{fffd}\n".to_owned(), "check its baud rate"),
            ("INFO  [gps] retrying\n".to_owned(), "no boot has been heard"),
            (custom.clone(), "stopped in its start script; it ran /fs/microsd/etc/config.txt"),
            (START.repeat(4), "restarted 4 times"),
            (
                format!("{custom}nsh: foo: syntax error\n{GREETING}\nnsh>\n"),
                "`nsh: foo: syntax error`",
            ),
            (format!("{START}{GREETING}\n"), "ended without starting MAVLink"),
            (
                format!("{DUMP}{START}"),
                "crashed in the task navigator: a hard fault, from a division",
            ),
            (format!("{DUMP}{START}Starting MAVLink\n{GREETING}\n"), "has started MAVLink"),
        ] {
            assert!(diagnose(&text).contains(words), "{}", diagnose(&text));
        }
    }
}
