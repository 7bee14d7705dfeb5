//! Subscriptions to a link's frames.

use std::sync::Arc;

use mavlink::MessageData;
use tokio::sync::mpsc;

use super::Frame;

/// About two seconds of the fastest download. Past it, frames are lost to that inbox alone.
const CAPACITY: usize = 8192;

#[derive(Clone, Debug)]
pub struct Received {
    pub frame: Arc<Frame>,
    /// Some frame of the autopilot's went missing since the last one in this inbox. It may have
    /// been of any kind.
    pub after_loss: bool,
}

/// The frames that have arrived since subscribing.
#[derive(Debug)]
pub struct Inbox(mpsc::Receiver<Received>);

impl Inbox {
    /// Never ends, even if the link does: every caller has a deadline.
    pub async fn next(&mut self) -> Received {
        match self.0.recv().await {
            Some(received) => received,
            None => std::future::pending().await,
        }
    }

    /// The next `M`. Other messages are dropped.
    pub async fn message<M: MessageData>(&mut self) -> M {
        loop {
            if let Some(message) = self.next().await.frame.decode() {
                return message;
            }
        }
    }

    /// A frame that has already arrived.
    pub fn waiting(&mut self) -> Option<Received> {
        self.0.try_recv().ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Senders {
    Autopilot,
    Anyone,
}

#[derive(Debug)]
struct Subscriber {
    senders: Senders,
    /// Empty for every message.
    ids: Vec<u32>,
    missed: bool,
    inbox: mpsc::Sender<Received>,
}

#[derive(Debug, Default)]
pub(super) struct Subscribers(Vec<Subscriber>);

impl Subscribers {
    pub fn add(&mut self, senders: Senders, ids: &[u32]) -> Inbox {
        self.0.retain(|subscriber| !subscriber.inbox.is_closed());
        let (inbox, receiver) = mpsc::channel(CAPACITY);
        self.0.push(Subscriber { senders, ids: ids.to_vec(), missed: false, inbox });
        Inbox(receiver)
    }

    pub fn note_loss(&mut self) {
        for subscriber in &mut self.0 {
            subscriber.missed = true;
        }
    }

    pub fn deliver(&mut self, frame: &Arc<Frame>, from_autopilot: bool) {
        for subscriber in &mut self.0 {
            if (from_autopilot || subscriber.senders == Senders::Anyone)
                && (subscriber.ids.is_empty() || subscriber.ids.contains(&frame.id))
            {
                let received = Received { frame: frame.clone(), after_loss: subscriber.missed };
                subscriber.missed = subscriber.inbox.try_send(received).is_err();
            }
        }
    }
}
