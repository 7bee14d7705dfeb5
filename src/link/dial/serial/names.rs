//! The several names that a system has for one serial port.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::link::dial::usb::is_bootloader_word;

/// The name under which the system lists the port that was typed as `path`.
pub fn device(path: &str) -> String {
    // tokio-serial puts this prefix before every name on Windows, even one that has it.
    let path = path.strip_prefix(r"\\.\").or(path.strip_prefix(r"\\?\")).unwrap_or(path);
    if is_numbered(&path.to_ascii_uppercase(), "COM") {
        return path.to_ascii_uppercase();
    }
    let target = if cfg!(unix) { link_target(Path::new(path)) } else { None };
    let path = target.as_deref().and_then(Path::to_str).unwrap_or(path);
    path.strip_prefix("/dev/tty.").map_or_else(|| path.to_owned(), |name| format!("/dev/cu.{name}"))
}

pub fn is_macos_pty(device: &str) -> bool {
    is_numbered(device, "/dev/ttys")
}

fn is_numbered(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|number| number.parse::<u32>().is_ok())
}

fn link_target(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| twin(path)?.canonicalize().ok())
}

/// A link in `/dev/serial/by-id` holds the product's name, to which a bootloader adds a word
/// (`ARK FMU v6X.x` and `ARK BL FMU v6X.x`). Either link stands for the board.
fn twin(link: &Path) -> Option<PathBuf> {
    let board = |name: &OsStr| {
        let name = name.to_string_lossy();
        let words = name.split(['_', '-']).filter(|word| !is_bootloader_word(word));
        words.collect::<Vec<_>>().join("_")
    };
    let folder = link.parent().filter(|folder| folder.ends_with("by-id"))?;
    let wanted = board(link.file_name()?);
    let mut links = folder.read_dir().ok()?.flatten();
    links.find(|other| board(&other.file_name()) == wanted).map(|other| other.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_has_one_name_however_it_is_typed() {
        for (typed, listed) in [
            ("com3", "COM3"),
            (r"\\.\com10", "COM10"),
            (r"\\.\CNCA0", "CNCA0"),
            ("/dev/tty.usbmodem01", "/dev/cu.usbmodem01"),
            ("companion", "companion"),
        ] {
            assert_eq!(device(typed), listed);
        }
    }

    #[test]
    fn a_pseudo_terminal_of_macos_is_told_from_a_uart() {
        assert!(is_macos_pty("/dev/ttys003"));
        assert!(!is_macos_pty("/dev/ttyS3") && !is_macos_pty("/dev/cu.usbserial-3"));
    }

    #[cfg(unix)]
    #[test]
    fn a_by_id_link_leads_to_its_own_boards_bootloader_and_to_no_other() {
        let dev = tempfile::tempdir().unwrap();
        let dev = dev.path().canonicalize().unwrap();
        std::fs::create_dir(dev.join("by-id")).unwrap();
        for (link, port) in
            [("usb-ARK_ARK_BL_FMU_v6X.x_0-if00", "ACM1"), ("usb-Hex_CubeOrange-BL_2A-if00", "ACM2")]
        {
            std::fs::write(dev.join(port), "").unwrap();
            std::os::unix::fs::symlink(dev.join(port), dev.join("by-id").join(link)).unwrap();
        }
        let found = |link: &str| link_target(&dev.join("by-id").join(link));
        assert_eq!(found("usb-ARK_ARK_FMU_v6X.x_0-if00"), Some(dev.join("ACM1")));
        assert_eq!(found("usb-Hex_CubeOrange_2A-if00"), Some(dev.join("ACM2")));
        assert_eq!(found("usb-Hex_CubeOrange_2B-if00"), None);
        assert_eq!(found("usb-ARK_ARK_FPV.x_0-if00"), None);
    }
}
