//! Serial ports, followed by their USB socket when their name changes.

mod names;
mod undrained;

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serialport::{ClearBuffer, SerialPort};
use tokio_serial::SerialStream;

use self::undrained::Undrained;
use super::usb::port_names;
use super::{Dial, DialError, Purpose, UsbPort, Wire, names_bootloader, usb_ports};
use crate::link::Stage;
use crate::text;

#[derive(Clone, Debug)]
pub struct SerialDialer {
    path: String,
    baud: u32,
    seen: Arc<Mutex<Seen>>,
}

/// What the searches for the port have found.
#[derive(Debug, Default)]
struct Seen {
    /// The USB socket in which the port was first seen.
    socket: Option<String>,
    /// The port in that socket, if our path no longer leads to it.
    new_name: Option<String>,
    /// The ports that were named as bootloaders at the last search.
    bootloaders: Vec<String>,
}

impl SerialDialer {
    pub fn new(path: &str, baud: u32) -> Self {
        Self { path: path.to_owned(), baud, seen: Arc::default() }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name under which the board is to be found now.
    fn locate(&self, ports: &[UsbPort], purpose: Purpose) -> Result<String, DialError> {
        let device = names::device(&self.path);
        let named = ports.iter().find(|port| port.path == device);
        let mut seen = self.seen();
        let bootloaders = ports.iter().filter(|port| names_bootloader(&port.product));
        seen.bootloaders = bootloaders.map(|port| port.path.clone()).collect();
        let port = match (&seen.socket, named) {
            (None, None) => return Ok(device),
            (None, Some(port)) => port,
            // While our board is away its name can go to another vehicle.
            (Some(socket), _) => {
                let ours = |port: &&UsbPort| port.location.as_ref() == Some(socket);
                let first = ports.iter().filter(ours).min_by_key(|port| port.rank());
                named.filter(ours).or(first).ok_or(DialError::Missing)?
            }
        };
        seen.socket.clone_from(&port.location);
        seen.new_name = (named != Some(port)).then(|| port.path.clone());
        if purpose == Purpose::Mavlink && names_bootloader(&port.product) {
            return Err(DialError::Bootloader);
        }
        Ok(port.path.clone())
    }

    fn open(&self, purpose: Purpose) -> Result<Box<dyn Wire>, DialError> {
        let path = self.locate(&usb_ports(), purpose)?;
        // macOS refuses to set the speed of a pseudo-terminal, and 0 asks for none.
        let baud = if names::is_macos_pty(&path) { 0 } else { self.baud };
        let mut port = SerialStream::open(&serialport::new(&path, baud))
            .map_err(|error| cause(error, is_present(&path)))?;
        // Windows leaves DTR low, and Linux keeps old input. A pseudo-terminal has no DTR.
        port.write_data_terminal_ready(true).ok();
        port.clear(ClearBuffer::Input).ok();
        Ok(Box::new(Undrained::new(port)))
    }
}

fn is_present(path: &str) -> bool {
    if cfg!(windows) {
        port_names().iter().any(|name| name.eq_ignore_ascii_case(path))
    } else {
        Path::new(path).exists()
    }
}

fn cause(error: serialport::Error, is_present: bool) -> DialError {
    match error.kind {
        // On Windows this one kind stands for both "file not found" and "access denied".
        serialport::ErrorKind::NoDevice if is_present => DialError::Busy,
        // There, access is denied to a port that another program holds.
        serialport::ErrorKind::Io(ErrorKind::PermissionDenied) if cfg!(windows) => DialError::Busy,
        serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => DialError::Forbidden,
        serialport::ErrorKind::Io(ErrorKind::NotFound) => DialError::Missing,
        _ if is_present => DialError::NotSerial(error.description),
        _ => DialError::Missing,
    }
}

impl Dial for SerialDialer {
    fn address(&self) -> Option<String> {
        Some(self.path.clone())
    }

    fn new_address(&self) -> Option<String> {
        self.seen().new_name.clone()
    }

    fn hint(&self, stage: &Stage) -> Option<String> {
        let Stage::Closed(DialError::Missing) = stage else { return None };
        let hint = match &*self.seen() {
            Seen { socket: Some(socket), .. } => {
                format!("the board must come back in the same USB socket ({socket})")
            }
            Seen { bootloaders, .. } if bootloaders.is_empty() => return None,
            Seen { bootloaders, .. } => format!(
                "a board waits in its bootloader on {}; if it is this one, name that port",
                bootloaders.join(" and on ")
            ),
        };
        Some(text::one_line(&hint))
    }

    fn dial(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        let dialer = self.clone();
        tokio::task::spawn_blocking(move || dialer.open(purpose))
            .map(|opened| opened.unwrap_or_else(|end| Err(DialError::NotSerial(end.to_string()))))
            .boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MISSING: Stage = Stage::Closed(DialError::Missing);

    fn port(path: &str, location: &str, product: &str) -> UsbPort {
        let path = path.into();
        let location = Some(location.into());
        let product = product.into();
        UsbPort { path, vendor_id: 0x3185, product_id: 0x35, product, location }
    }

    #[test]
    fn the_board_is_followed_by_its_socket_however_its_first_name_was_typed() {
        for (typed, before, after) in [
            ("COM3", "COM3", "COM4"),
            ("com3", "COM3", "COM4"),
            (r"\\.\COM10", "COM10", "COM11"),
            ("/dev/tty.usbmodem01", "/dev/cu.usbmodem01", "/dev/cu.usbmodem101"),
        ] {
            let dialer = SerialDialer::new(typed, 57_600);
            let locate = |ports: &[UsbPort]| dialer.locate(ports, Purpose::Mavlink);
            assert_eq!(locate(&[port(before, "1-2", "FMU")]), Ok(before.into()));
            assert_eq!(dialer.new_address(), None);
            let stranger = port(before, "1-5", "FMU");
            assert_eq!(locate(std::slice::from_ref(&stranger)), Err(DialError::Missing));
            assert!(dialer.hint(&MISSING).unwrap().ends_with("the same USB socket (1-2)"));
            assert_eq!(locate(&[stranger, port(after, "1-2", "FMU")]), Ok(after.into()));
            assert_eq!(dialer.new_address().as_deref(), Some(after));
        }
    }

    #[test]
    fn of_two_ports_in_the_socket_the_first_is_taken() {
        let dialer = SerialDialer::new("COM3", 57_600);
        dialer.locate(&[port("COM3", "1-2", "FMU")], Purpose::Mavlink).unwrap();
        let ports = [port("COM10", "1-2", "FMU"), port("COM9", "1-2", "FMU")];
        assert_eq!(dialer.locate(&ports, Purpose::Mavlink), Ok("COM9".into()));
    }

    #[test]
    fn a_bootloader_is_opened_only_for_flashing() {
        let dialer = SerialDialer::new("COM3", 1);
        let ports = [port("COM3", "1-2", "PX4 BL FMU")];
        assert_eq!(dialer.locate(&ports, Purpose::Mavlink), Err(DialError::Bootloader));
        assert_eq!(dialer.locate(&ports, Purpose::Flashing), Ok("COM3".into()));
    }

    #[test]
    fn a_bootloader_under_another_name_is_pointed_out_but_not_taken() {
        let dialer = SerialDialer::new("COM3", 1);
        let ports = [port("COM7", "1-2", "PX4 BL FMU")];
        assert_eq!(dialer.hint(&MISSING), None);
        assert_eq!(dialer.locate(&ports, Purpose::Flashing), Ok("COM3".into()));
        assert!(dialer.hint(&MISSING).unwrap().contains("in its bootloader on COM7"));
    }

    #[test]
    fn only_a_port_that_is_there_can_be_busy() {
        let no_device = || serialport::Error::new(serialport::ErrorKind::NoDevice, "");
        assert_eq!(cause(no_device(), true), DialError::Busy);
        assert_eq!(cause(no_device(), false), DialError::Missing);
    }
}
