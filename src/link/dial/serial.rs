//! Serial ports, followed by their USB socket when their name changes.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serialport::{ClearBuffer, SerialPort};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_serial::SerialStream;

use super::{Dial, DialError, Purpose, UsbPort, Wire, names_bootloader, usb_ports};

#[derive(Clone, Debug)]
pub struct SerialDialer {
    path: String,
    baud: u32,
    /// The USB socket in which the port was first seen.
    socket: Arc<OnceLock<String>>,
}

impl SerialDialer {
    pub fn new(path: &str, baud: u32) -> Self {
        Self { path: path.to_owned(), baud, socket: Arc::default() }
    }

    /// The name under which the board is to be found now.
    fn locate(&self, ports: &[UsbPort], purpose: Purpose) -> Result<String, DialError> {
        let device = std::fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone().into());
        let named = ports.iter().find(|port| port.path == self.path || device == port.path);
        let port = match self.socket.get() {
            None => named,
            // While our board is away its name can go to another vehicle.
            Some(socket) => {
                let ours = |port: &&UsbPort| port.location.as_ref() == Some(socket);
                Some(named.filter(ours).or(ports.iter().find(ours)).ok_or(DialError::Missing)?)
            }
        };
        let Some(port) = port else { return Ok(self.path.clone()) };
        if let Some(location) = &port.location {
            self.socket.get_or_init(|| location.clone());
        }
        if purpose == Purpose::Mavlink && names_bootloader(&port.product) {
            return Err(DialError::Bootloader);
        }
        Ok(port.path.clone())
    }

    fn open(&self, purpose: Purpose) -> Result<Box<dyn Wire>, DialError> {
        if cfg!(unix) && self.socket.get().is_none() && !Path::new(&self.path).exists() {
            return Err(DialError::Missing);
        }
        let path = self.locate(&usb_ports(), purpose)?;
        let mut port = SerialStream::open(&serialport::new(path, self.baud)).map_err(|error| {
            match error.kind {
                serialport::ErrorKind::NoDevice => DialError::Busy,
                serialport::ErrorKind::Io(ErrorKind::NotFound) => DialError::Missing,
                serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => DialError::Forbidden,
                _ => DialError::NotSerial(error.description),
            }
        })?;
        // Windows leaves DTR low, and Linux keeps old input. A pseudo-terminal has no DTR.
        port.write_data_terminal_ready(true).ok();
        port.clear(ClearBuffer::Input).ok();
        Ok(Box::new(Undrained(port)))
    }
}

impl Dial for SerialDialer {
    fn address(&self) -> Option<String> {
        Some(self.path.clone())
    }

    fn dial(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        let dialer = self.clone();
        tokio::task::spawn_blocking(move || dialer.open(purpose))
            .map(|opened| opened.unwrap_or_else(|end| Err(DialError::NotSerial(end.to_string()))))
            .boxed()
    }
}

/// A port that never waits for its output to leave. Flushing, shutting down or closing one
/// blocks the thread for as long as a wedged board refuses data.
struct Undrained(SerialStream);

impl AsyncRead for Undrained {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Undrained {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl Drop for Undrained {
    fn drop(&mut self) {
        self.0.clear(ClearBuffer::Output).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(path: &str, location: &str, product: &str) -> UsbPort {
        let (path, location, product) = (path.into(), Some(location.into()), product.into());
        UsbPort { path, vendor_id: 0x3185, product_id: 0x35, product, location }
    }

    #[test]
    fn the_board_is_followed_by_its_socket_not_by_its_name() {
        let dialer = SerialDialer::new("COM3", 57_600);
        let locate = |ports: &[UsbPort]| dialer.locate(ports, Purpose::Mavlink);
        assert_eq!(locate(&[port("COM3", "1-2", "FMU")]), Ok("COM3".into()));
        let stranger = port("COM3", "1-5", "FMU");
        assert_eq!(locate(std::slice::from_ref(&stranger)), Err(DialError::Missing));
        assert_eq!(locate(&[stranger, port("COM4", "1-2", "FMU")]), Ok("COM4".into()));
    }

    #[test]
    fn a_bootloader_is_opened_only_for_flashing() {
        let (dialer, ports) = (SerialDialer::new("COM3", 1), [port("COM3", "1-2", "PX4 BL FMU")]);
        assert_eq!(dialer.locate(&ports, Purpose::Mavlink), Err(DialError::Bootloader));
        assert_eq!(dialer.locate(&ports, Purpose::Flashing), Ok("COM3".into()));
    }
}
