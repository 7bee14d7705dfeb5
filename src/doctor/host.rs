//! What can be seen of this computer without opening a port.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Finding, Level};
use crate::firmware::boards;
use crate::link::{self, UsbPort};

/// `uaccess` takes effect only in a rule that sorts before `73-seat-late.rules`.
pub const UDEV_RULE_FILE: &str = "/etc/udev/rules.d/70-fmubench.rules";

/// The findings, and the paths of the ports that are flight controllers.
pub fn survey_host() -> (Vec<Finding>, Vec<String>) {
    let ports = link::usb_ports();
    let is_board = |port: &&UsbPort| boards::has_usb_ids(port.vendor_id, port.product_id);
    let listed = ports.iter().map(|port| {
        let UsbPort { path, vendor_id, product_id, product, .. } = port;
        let kind = if is_board(&port) {
            "a flight controller"
        } else if boards::has_generic_usb_ids(*vendor_id, *product_id) {
            "perhaps a flight controller, and is examined only if you name it"
        } else {
            "another USB device"
        };
        let text = format_args!("{path} is {kind}: {product} ({vendor_id:04x}:{product_id:04x})");
        Level::Note.of("port", text)
    });
    let unruled = modem_manager(&processes()).filter(|_| !Path::new(UDEV_RULE_FILE).exists());
    let boards = ports.iter().filter(is_board).map(|port| port.path.clone());
    (listed.chain(unruled).collect(), boards.collect())
}

/// Names the other programs that have the port open.
pub(super) fn held(port: &str) -> Option<Finding> {
    holders(&processes(), &fs::canonicalize(port).ok().filter(|device| !device.is_file())?)
}

#[derive(Debug)]
struct Process {
    id: u32,
    name: String,
    /// Empty for another user's process, unless we are root.
    open_files: Vec<PathBuf>,
}

fn modem_manager(processes: &[Process]) -> Option<Finding> {
    let text = "it is running, and can hold a board's port for 15 s after each reboot; install \
                the rule that `fmubench udev-rule` prints, or stop the service";
    let is_running = processes.iter().any(|process| process.name == "ModemManager");
    is_running.then(|| Level::Warning.of("ModemManager", text))
}

fn holders(processes: &[Process], device: &Path) -> Option<Finding> {
    let has_open = |process: &Process, file: &Path| process.open_files.iter().any(|it| it == file);
    // Whoever serves a pseudo-terminal, such as a simulator or socat, keeps both of its ends.
    let serves = |process: &Process| {
        device.starts_with("/dev/pts") && process.open_files.iter().any(|it| it.ends_with("ptmx"))
    };
    let holders = processes.iter().filter(|it| has_open(it, device) && !serves(it));
    let names: Vec<_> = holders.map(|it| format!("{} (process {})", it.name, it.id)).collect();
    let text = format!("it is open in {}; close that first", names.join(" and "));
    (!names.is_empty()).then(|| Level::Obstacle.of("port", text))
}

#[cfg(target_os = "linux")]
fn processes() -> Vec<Process> {
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let process = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok().filter(|id| *id != std::process::id())?;
        let name = fs::read_to_string(entry.path().join("comm")).ok()?.trim().to_owned();
        let open_files = entries(&entry.path().join("fd")).flat_map(|fd| fs::read_link(fd.path()));
        Some(Process { id, name, open_files: open_files.collect() })
    };
    entries(Path::new("/proc")).filter_map(process).collect()
}

#[cfg(not(target_os = "linux"))]
fn processes() -> Vec<Process> {
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn process(id: u32, name: &str, open_files: &[&str]) -> Process {
        Process {
            id,
            name: name.to_owned(),
            open_files: open_files.iter().map(Into::into).collect(),
        }
    }

    #[test]
    fn a_ports_user_is_named_and_its_server_is_not() {
        let server = process(7, "socat", &["/dev/ptmx", "/dev/pts/3"]);
        let port = "/dev/pts/3";
        let processes = [server, process(9, "QGroundControl", &[port])];
        assert_eq!(holders(&processes[..1], port.as_ref()), None);
        let held = holders(&processes, port.as_ref()).unwrap();
        assert_eq!(held.text, "it is open in QGroundControl (process 9); close that first");
    }

    #[test]
    fn modem_manager_is_a_warning_while_it_runs() {
        assert_eq!(modem_manager(&[process(1, "init", &[])]), None);
        let found = modem_manager(&[process(2, "ModemManager", &[])]).unwrap();
        assert!(found.level == Level::Warning && found.text.contains("udev-rule"));
    }
}
