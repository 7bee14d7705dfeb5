//! The shell's two pipes, as SERIAL_CONTROL messages.

use mavlink::MessageData;
use mavlink::dialects::common::{SERIAL_CONTROL_DATA, SerialControlDev, SerialControlFlag};

use crate::link::{Frame, Inbox, Link};

/// The input pipe's size (`CONFIG_DEV_PIPE_SIZE`). One byte more blocks the link's receiver, and
/// from v1.17 can deadlock the link (`src/modules/mavlink/mavlink_shell.cpp`).
pub(super) const PIPE_BYTES: usize = 70;
pub(super) const BACKSPACE: u8 = 0x08;

#[derive(Debug)]
pub(super) struct Piece {
    pub text: String,
    pub after_loss: bool,
}

#[derive(Debug)]
pub(super) struct Pipe {
    link: Link,
    inbox: Inbox,
}

impl Pipe {
    pub fn new(link: &Link) -> Self {
        Self { link: link.clone(), inbox: link.subscribe(&[SERIAL_CONTROL_DATA::ID]) }
    }

    /// The first write, even of nothing, starts the board's shell task.
    pub fn write(&self, bytes: &[u8]) {
        let respond = SerialControlFlag::SERIAL_CONTROL_FLAG_RESPOND;
        self.send(respond | SerialControlFlag::SERIAL_CONTROL_FLAG_EXCLUSIVE, bytes);
    }

    /// Any message without RESPOND ends it.
    pub fn close(&self) {
        self.send(SerialControlFlag::empty(), b"");
    }

    pub async fn read(&mut self) -> Piece {
        let received = self.inbox.next().await;
        Piece { text: printed(&received.frame), after_loss: received.after_loss }
    }

    /// What has arrived unread. Frames lost until now are not held against the next command.
    pub fn drain(&mut self) -> String {
        let mut old = std::mem::replace(self, Self::new(&self.link));
        std::iter::from_fn(|| old.inbox.waiting())
            .map(|received| printed(&received.frame))
            .collect()
    }

    fn send(&self, flags: SerialControlFlag, bytes: &[u8]) {
        let (target_system, target_component) = self.link.target();
        self.link.send(&SERIAL_CONTROL_DATA {
            device: SerialControlDev::SERIAL_CONTROL_DEV_SHELL,
            flags,
            count: bytes.len().min(PIPE_BYTES) as u8,
            data: std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)),
            target_system,
            target_component,
            ..SERIAL_CONTROL_DATA::DEFAULT
        });
    }
}

fn printed(frame: &Frame) -> String {
    let message = frame.decode::<SERIAL_CONTROL_DATA>();
    let shell = message.filter(|m| m.device == SerialControlDev::SERIAL_CONTROL_DEV_SHELL);
    let data = shell.as_ref().and_then(|message| message.data.get(..message.count.into()));
    String::from_utf8_lossy(data.unwrap_or_default()).into_owned()
}
