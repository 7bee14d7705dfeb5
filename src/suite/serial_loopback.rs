//! Sends a pattern out of a UART, and back in through a jumper or into another UART, with the
//! firmware's `serial_test`.

use std::fmt::{self, Display};
use std::time::Duration;

use clap::value_parser;

use crate::board::nsh::{SerialTest, Unreadable};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, Needs, OrFail, Stop, Test, options};
use crate::model::{BenchError, Instruction, Measurement, OperatorAction, PromptKind, Uarts};

const ALL: &str = "all";
const UNLISTED: &str = "is not among PX4's serial ports, so it may be the console";
/// Bytes that are queued when sending stops are still on their way.
const DRAIN_S: u32 = 2;
/// Each of these names the port that it holds, if it runs. A held port opens all the same, and
/// has its baud rate changed under its owner.
const SERVICES: [&str; 8] =
    ["mavlink", "gps", "rc_input", "crsf_rc", "sbus_rc", "dsm_rc", "ghst_rc", "uxrce_dds_client"];

#[derive(Debug, clap::Args)]
pub struct SerialLoopback {
    /// The board's ports to test, such as /dev/ttyS3, or `all` for each free UART in turn
    #[arg(long, required_unless_present_any = ["pair", "guided"], value_delimiter = ',', value_parser = device)]
    device: Vec<String>,
    /// Two ports that are wired to each other, such as ttyS1:ttyS4; each sends in turn
    #[arg(long, value_delimiter = ',', value_parser = pair, value_name = "PORT:PORT")]
    pair: Vec<[String; 2]>,
    /// As `--device all`, but skip if there is no operator to move the jumper
    #[arg(long)]
    guided: bool,
    /// Baud rate on that port
    #[arg(long, default_value_t = 115_200, value_parser = value_parser!(u32).range(1200..=12_000_000))]
    test_baud: u32,
    /// Seconds of sending
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..=3600))]
    seconds: u32,
    /// Do not wait for the operator to fit the jumper
    #[arg(long)]
    no_prompt: bool,
}

impl Test for SerialLoopback {
    const NAME: &str = "serial_loopback";
    const ABOUT: &str = "Loop a UART to itself or to another; check counts, pattern and byte rate";
    const NEEDS: Needs = Needs::JUMPER;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        bench.shell().open().await.or_fail("shell open")?;
        capabilities::require(bench, "probe", "serial_test -h", "CONFIG_SYSTEMCMDS_SERIAL_TEST")
            .await?;
        if self.guided && !bench.operator.is_present() {
            return Err(Stop::skip("someone has to move the jumper from port to port"));
        }
        let is_walk = self.guided || self.device.iter().any(|device| device == ALL);
        let uarts = bench.board.capabilities().await.uarts;
        if is_walk && uarts.all.is_empty() {
            return Err(Stop::skip("`ls /dev` shows no UART; name the ports with --device"));
        }
        let devices = if is_walk { Vec::from_iter(uarts.all.clone()) } else { self.device.clone() };
        let loops = devices.iter().map(|device| (device, device));
        let pairs = self.pair.iter().flat_map(|[one, other]| [(one, other), (other, one)]);
        let paths: Vec<_> = loops.chain(pairs).collect();
        let mut claims = reserved(&uarts, is_walk);
        claims.extend(services(bench).await?);
        let mut refusals = Vec::new();
        for (number, &(device, receiver)) in (1..).zip(&paths) {
            let port = Port { bench, device, receiver, cycle: (number, paths.len() as u32) };
            match self.test(&port, &claims).await {
                Err(Stop::Skip(reason)) => refusals.push(reason),
                // The console's own shell holds its UART, so that reading it never returns.
                Err(Stop::Error { error: BenchError::Stall(stall), .. })
                    if uarts.unlisted.contains(device) =>
                {
                    return Err(Stop::Skip(format!("{device} {UNLISTED}, and {stall}")));
                }
                tested => drop(bench.report(tested)),
            }
        }
        // A pass speaks for every port that was named.
        if refusals.len() == paths.len() || !(is_walk || refusals.is_empty()) {
            return Err(Stop::Skip(refusals.join("; ")));
        }
        for refusal in refusals {
            bench.untested("one port", refusal);
        }
        Ok(())
    }
}

struct Port<'a> {
    bench: &'a Bench,
    device: &'a str,
    /// The same port, if it has a jumper.
    receiver: &'a str,
    cycle: (u32, u32),
}

impl Port<'_> {
    /// px4bench's name for the check, and the port if there are several.
    fn name(&self, check: &str) -> String {
        if self.cycle.1 == 1 { check.to_owned() } else { format!("{check} {self}") }
    }

    fn is_looped(&self) -> bool {
        self.device == self.receiver
    }

    fn parse(&self, text: &str) -> Result<SerialTest, Unreadable> {
        if self.is_looped() {
            SerialTest::parse(text)
        } else {
            SerialTest::parse_pair(text, self.device, self.receiver)
        }
    }
}

impl Display for Port<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.device)?;
        if self.is_looped() { Ok(()) } else { write!(f, " to {}", self.receiver) }
    }
}

impl SerialLoopback {
    async fn test(&self, port: &Port<'_>, claims: &[(String, String)]) -> Result<(), Stop> {
        let Port { bench, device, receiver, cycle } = *port;
        bench.cite(None);
        if let Some((claimed, why)) = claims.iter().find(|(it, _)| it == device || it == receiver) {
            return Err(Stop::Skip(format!("{claimed} {why}")));
        }
        let request = if port.is_looped() {
            format!("Fit a jumper from TX to RX on {device}.")
        } else {
            format!("Wire TX on {device} to RX on {receiver}.")
        };
        if !self.no_prompt && bench.operator.is_present() {
            let title = format!("Jumper {} of {}", cycle.0, cycle.1);
            let fitted = bench.operator.ask(&title, &request, PromptKind::Continue).await;
            fitted.ok_or_else(|| Stop::Skip(format!("the operator passed over {port}")))?;
        }
        let (line, length) = self.line(port);
        let text = format!("Testing {port} at {} baud; leave the jumper on.", self.test_baud);
        bench.instruct(Instruction::new(OperatorAction::Wait, text, length).step(cycle.0, cycle.1));
        bench.doing(port);
        let limit = length + COMMAND_LIMIT * 2;
        let output = bench
            .shell()
            .query_until(&line, limit, |output| port.parse(&output.with_tails).is_ok());
        let output = output.await.or_fail(port.name("serial_test"))?;
        let file = if cycle.1 == 1 {
            "serial_test.txt".to_owned()
        } else {
            format!("serial_test_{}.txt", port.to_string().replace("/dev/", ""))
        };
        bench.cite(Some(bench.save(&file, &output.with_tails)?));
        let found = port.parse(&output.with_tails).or_fail(port.name("serial_test summary"))?;
        if let Some(cause) = &found.open_error {
            return Err(Stop::fail(
                port.name("serial_test"),
                format_args!("{port} did not open: {cause}"),
            ));
        }
        bench.detected(format_args!("{port}: {} of {} bytes came back", found.rx, found.tx));
        self.judge(port, &found);
        Ok(())
    }

    /// The line that runs the test, and how long it takes.
    fn line(&self, port: &Port<'_>) -> (String, Duration) {
        let Port { device, receiver, .. } = port;
        let baud = self.test_baud;
        let send_s = self.seconds;
        let receive_s = send_s + DRAIN_S;
        let sender = format!("serial_test -p {device} -b {baud}");
        if port.is_looped() {
            let line = format!("{sender} -e -o {send_s} -i {receive_s}");
            return (line, Duration::from_secs(receive_s.into()));
        }
        // The receiver starts first, in the background, and must have ended before the prompt comes.
        // So the sender listens too, which keeps it running (`src/systemcmds/serial_test/serial_test.c`).
        let listen_s = receive_s + 1;
        let linger_s = listen_s + 2;
        let line = format!(
            "serial_test -p {receiver} -b {baud} -e -t -i {listen_s} &; sleep 1; \
             {sender} -o {send_s} -i {linger_s}"
        );
        (line, Duration::from_secs((linger_s + 1).into()))
    }

    fn judge(&self, port: &Port<'_>, found: &SerialTest) {
        let bench = port.bench;
        let SerialTest { rx, tx, rx_errors, mismatches, .. } = found;
        bench.check(port.name("tx"), *tx > 0, format_args!("{tx} bytes sent"));
        let hint = if *rx == 0 { "; is the jumper on?" } else { "" };
        bench.check(port.name("rx"), *rx > 0, format_args!("{rx} bytes received{hint}"));
        if *rx == 0 {
            bench.fail(port.name("rx/tx balance"), format_args!("{tx} of {tx} bytes lost"));
            let what = format_args!("the pattern and the byte rate of {port}");
            return bench.untested(what, "no byte came back");
        }
        let first = mismatches.first().map(|line| format!("; {line}")).unwrap_or_default();
        bench.check(
            port.name("pattern errors"),
            *rx_errors == 0 && mismatches.is_empty(),
            format_args!("{rx_errors} wrong bytes{first}"),
        );
        let imbalance = if rx > tx { "too many" } else { "lost" };
        bench.check(
            port.name("rx/tx balance"),
            rx == tx,
            format_args!("{} of {tx} bytes {imbalance}", tx.abs_diff(*rx)),
        );

        // `-o` counts the clock's ticks, so sending can end up to a second early, and `tx` includes
        // what is still queued (`src/systemcmds/serial_test/serial_test.c`).
        let nominal = f64::from(self.test_baud) / 10.0;
        let seconds = f64::from(self.seconds);
        let least = 0.9 * nominal * (seconds - 1.0) / seconds;
        let most = (1.1 * nominal * (seconds + 1.0) + 4096.0) / seconds;
        let rate = *tx as f64 / seconds;
        let measured = Measurement::new(port.name("byte rate"), rate, "B/s")
            .at_least(least.floor())
            .at_most(most.ceil());
        bench.judge(
            measured,
            format_args!("{rate:.0} B/s, where {} baud carries {nominal:.0}", self.test_baud),
        );
    }
}

/// Each port that the board keeps for itself, and why it is refused. Bytes that loop back into
/// the console are run as commands, so a port that is in doubt is tested only if it is named.
fn reserved(uarts: &Uarts, is_walk: bool) -> Vec<(String, String)> {
    let console = uarts.console.iter().map(|port| (port, "is the system console"));
    let io = uarts.io_processor.iter().map(|port| (port, "leads to the I/O processor"));
    let unlisted = uarts.unlisted.iter().filter(|_| is_walk).map(|port| (port, UNLISTED));
    let ports = console.chain(io).chain(unlisted);
    ports.map(|(port, what)| (port.clone(), format!("{what}, and is refused"))).collect()
}

/// Each port that a service holds, and why it is refused.
async fn services(bench: &Bench) -> Result<Vec<(String, String)>, Stop> {
    let mut claims = Vec::new();
    let mut claim = |service: &str, text: &str| {
        let why = format!("is in use by {service}, and is refused; switch that service off first");
        claims.extend(ports_in(text).map(|port| (port.to_owned(), why.clone())));
    };
    let printed = async |line: &str| {
        let output = capabilities::query(bench, "probe", line, COMMAND_LIMIT).await?;
        Ok::<_, Stop>(output.map(|output| output.text()).unwrap_or_default())
    };
    for service in SERVICES {
        claim(service, &printed(&format!("{service} status")).await?);
    }
    // The start script announces every other serial service (`Tools/serial/rc.serial_port.jinja`).
    let boot_log = printed("dmesg").await?;
    for (service, rest) in
        boot_log.lines().filter_map(|line| line.strip_prefix("Starting ")?.rsplit_once(" on "))
    {
        claim(service, rest);
    }
    Ok(claims)
}

fn ports_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '/')
        .filter(|word| word.starts_with("/dev/"))
}

fn device(text: &str) -> Result<String, String> {
    match options::identifier_or_empty(text.trim().trim_start_matches("/dev/")) {
        Ok(name) if name.eq_ignore_ascii_case(ALL) => Ok(ALL.to_owned()),
        Ok(name) if !name.is_empty() => Ok(format!("/dev/{name}")),
        _ => Err("expected a port on the board, such as /dev/ttyS3, or `all`".to_owned()),
    }
}

fn pair(text: &str) -> Result<[String; 2], String> {
    let ports = text
        .split_once(':')
        .and_then(|(one, other)| Some([device(one).ok()?, device(other).ok()?]));
    let ports = ports.filter(|[one, other]| one != other && one != ALL && other != ALL);
    ports.ok_or_else(|| "expected two different ports on the board, as in ttyS1:ttyS4".to_owned())
}
