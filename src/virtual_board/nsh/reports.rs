//! The commands that report on the system, in the layouts that NuttX and PX4 print.

use std::time::Duration;

use super::commands::usage;
use super::job::Process;
use super::{lines, modules};
use crate::virtual_board::firmware::{Instance, System};
use crate::virtual_board::{Defect, Port, Quirk};

/// How long `top` and `uorb top` measure for; a board takes several times as long.
pub const SAMPLING_TIME: Duration = Duration::from_millis(400);
const RAM_BYTES: u32 = 912_000;
const LEAK_PER_REPLUG_BYTES: u32 = 16_384;

/// Name, priority, percent of the load, and stack used and given.
const TASKS: [(&str, u8, f32, u32, u32); 12] = [
    ("hpwork", 249, 0.0, 292, 1224),
    ("lpwork", 50, 0.0, 292, 1576),
    ("nsh_main", 100, 0.0, 2140, 3144),
    ("wq:manager", 255, 0.0, 588, 1232),
    ("wq:lp_default", 205, 2.0, 1132, 3496),
    ("wq:hp_default", 237, 6.0, 1180, 2776),
    ("wq:rate_ctrl", 255, 22.0, 1864, 3120),
    ("wq:INS0", 241, 30.0, 3920, 5976),
    ("commander", 140, 6.0, 1684, 3192),
    ("mavlink_if0", 100, 22.0, 1924, 3064),
    ("navigator", 105, 2.0, 1412, 2104),
    ("logger", 230, 10.0, 2892, 3616),
];

/// Each work queue with its items and their rates in hertz.
const WORK_QUEUES: [(&str, &[(&str, u32)]); 5] = [
    ("rate_ctrl", &[("control_allocator", 400), ("mc_rate_control", 400)]),
    ("nav_and_controllers", &[("mc_att_control", 200), ("mc_pos_control", 100), ("sensors", 200)]),
    ("INS0", &[("ekf2", 200), ("vehicle_imu", 200)]),
    ("hp_default", &[("manual_control", 5), ("tone_alarm", 2)]),
    ("lp_default", &[("load_mon", 2)]),
];

pub fn top(arguments: &[&str], system: &mut System) -> Process {
    let is_spike = std::mem::take(&mut system.load_spikes);
    let load = if is_spike { 99.0 } else { system.load() };
    let seconds = system.uptime.as_secs_f32();
    let idle = 100.0 - load;
    let row =
        |pid: u32, name: &str, percent: f32, (used, stack): (u32, u32), priority: u8, state| {
            let busy_ms = (percent * seconds * 10.0) as u32;
            format!(
                "{pid:4} {name:<24} {busy_ms:8} {percent:6.3} {used:5}/{stack:5} \
             {priority:3} ({priority:3})  {state:<5}  3"
            )
        };
    let mut rows = vec![
        " PID COMMAND                   CPU(ms) CPU(%)  USED/STACK PRIO(BASE) STATE FD".to_owned(),
        row(0, "Idle Task", idle, (272, 768), 0, "READY"),
    ];
    rows.extend((1..).zip(TASKS).map(|(pid, (name, priority, share, used, stack))| {
        let suffers = |defect| name == "navigator" && system.has(defect);
        let used = if suffers(Defect::StackLow) { stack - 60 } else { used };
        let state = if suffers(Defect::TaskInError) { "ERROR" } else { "w:sem" };
        row(pid, name, (load - 1.0) * share / 100.0, (used, stack), priority, state)
    }));
    rows.extend([
        String::new(),
        format!("Processes: {} total, 1 running, {} sleeping", TASKS.len() + 1, TASKS.len()),
        format!("CPU usage: {:.2}% tasks, 1.00% sched, {idle:.2}% idle", load - 1.0),
        "DMA Memory: 5120 total, 1024 used 1536 peak".to_owned(),
        format!("Uptime: {seconds:.3}s total, {:.3}s idle", seconds * idle / 100.0),
    ]);
    screen(rows, arguments == ["once"])
}

/// Draws `rows` over the whole terminal, once or until a key is pressed.
pub fn screen(rows: Vec<String>, once: bool) -> Process {
    let rows = lines(rows.into_iter().map(|row| format!("\x1b[K{row}")));
    let job = Process::silent().then(SAMPLING_TIME, format!("\x1b[2J\n\x1b[H{rows}"));
    if once { job } else { job.repeated() }
}

pub fn free(_: &[&str], system: &mut System) -> Process {
    let leaks = if system.has(Defect::ReplugLeak) { system.replugs } else { 0 };
    let free: u32 = if system.has(Defect::RamLow) { 3072 } else { 610_800 };
    let free = free.saturating_sub(leaks.saturating_mul(LEAK_PER_REPLUG_BYTES));
    let used = RAM_BYTES - free;
    let largest = free / 3 * 2;
    Process::prints(format!(
        "                   total       used       free    largest  nused  nfree\n        \
         Umem:{RAM_BYTES:11}{used:11}{free:11}{largest:11}   2100     31\n"
    ))
}

pub fn perf(_: &[&str], system: &mut System) -> Process {
    if system.has(Defect::ShellHangs) {
        return Process::hangs();
    }
    let counted = system.uptime.saturating_sub(system.perf_reset_at.unwrap_or_default());
    let cycles = counted.as_millis() / 5;
    // A healthy IMU has had a few errors while it started.
    let at_start = if system.perf_reset_at.is_none() { 2 } else { 0 };
    let errors = at_start + if system.has(Defect::ErrorsGrowing) { cycles / 4 } else { 0 };
    // `ina226 -k` looks for its chip twice a second, and `dshot` for an ESC's answer.
    let unanswered = if system.is(Quirk::Bare) { counted.as_millis() / 500 } else { 0 };
    let io_errors = if system.has(Defect::IoErrors) { cycles / 10 } else { 0 };
    let io = format!("px4io: timeouts: {at_start} events\npx4io: crcerrs: {io_errors} events\n");
    let io = if modules::runs_io(system) { io.as_str() } else { "" };
    Process::prints(format!(
        "{io}ina226_com_err: {unanswered} events\n\
         dshot: bdshot error: {unanswered} events\n\
         logger: sd write: 0 events, 0us elapsed, 0.00us avg, min 0us max 0us 0.000us rms\n\
         mavlink: tx run interval: {cycles} events, 5000.00us avg, min 4510us max 6100us 95.004us rms\n\
         mavlink: send_bytes error: 0 events\n\
         ekf2: ECL update: {cycles} events, {}us elapsed, 120.00us avg, min 4us max 610us 88.120us rms\n\
         ekf2: IMU message missed: 0 events\n\
         bmp388: comms errors: 0 events\n\
         icm42688p: FIFO overflow: 0 events\n\
         icm42688p: bad transfer: {errors} events\n\
         icm42688p: bad register: 0 events\n",
        cycles * 120
    ))
}

pub fn work_queue(arguments: &[&str], system: &mut System) -> Process {
    if arguments != ["status"] {
        return usage("work_queue status");
    }
    let count = WORK_QUEUES.len();
    let mut rows = vec![format!("\nWork Queue: {count:<2} threads{:26}RATE        INTERVAL", "")];
    for (number, (queue, items)) in (1..).zip(WORK_QUEUES) {
        let is_vendors = queue == "rate_ctrl" && system.has(Defect::VendorDriverLive);
        let items = [items, if is_vendors { &[("acme_esc", 400)] } else { &[] }].concat();
        let (branch, trunk) = if number == count { ('\\', ' ') } else { ('|', '|') };
        rows.push(format!("{branch}__ {number}) wq:{queue}"));
        rows.extend((1..).zip(&items).map(|(number, (item, hertz))| {
            let branch = if number == items.len() { '\\' } else { '|' };
            let interval = 1_000_000 / hertz;
            format!("{trunk}   {branch}__{number:2}) {item:<29} {hertz:6}.0 Hz {interval:12} us")
        }));
    }
    Process::prints(lines(rows))
}

pub fn mavlink(arguments: &[&str], system: &mut System) -> Process {
    if arguments != ["status"] {
        return usage("mavlink status");
    }
    let ghosts = if system.has(Defect::ReplugGhost) { system.replugs as usize } else { 0 };
    let ghost = Instance::default();
    let instances =
        system.instances.iter().chain(std::iter::repeat_n((&Port::Usb, &ghost), ghosts));
    let reports = instances.enumerate().map(|(number, (port, instance))| {
        let (kind, budget, mode, device) = match port {
            Port::Radio => ("GENERIC LINK OR RADIO", 1200, "Normal", "/dev/ttyS1 @57600"),
            Port::Usb => ("USB CDC", 100_000, "Onboard", "/dev/ttyACM0 @2000000"),
            Port::Ethernet => ("GENERIC LINK OR RADIO", 100_000, "Normal", "UDP 14550"),
        };
        let gcs = if instance.has_gcs(system.uptime) { "\tGCS heartbeat valid\n" } else { "" };
        let senders = lines(instance.heard.iter().map(|(sender, total)| {
            let system = sender.system;
            let component = sender.component;
            format!("\t  sysid:{system:3}, compid:{component:3}, Total: {total} (lost: 0)")
        }));
        format!(
            "\ninstance #{number}:\n{gcs}\
             \tmavlink chan: #{number}\n\
             \ttype:\t\t{kind}\n\
             \tflow control: OFF\n\
             \trates:\n\
             \t  tx: 1040.3 B/s\n\
             \t  txerr: 0.0 B/s\n\
             \t  tx rate mult: 1.000\n\
             \t  tx rate max: {budget} B/s\n\
             \t  rx: 21.0 B/s\n\
             \t  rx loss: 0.0%\n\
             \tReceived Messages:\n{senders}\
             \tFTP enabled: YES, TX enabled: YES\n\
             \tmode: {mode}\n\
             \tForwarding: On\n\
             \tMAVLink version: 2\n\
             \ttransport protocol: serial ({device})"
        )
    });
    Process::prints(lines(reports))
}
