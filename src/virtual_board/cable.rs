//! The way between a port and the host: its rate, its delay and its losses.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};

use super::Channel;

/// What the host's driver holds for a program that is slow to read.
const HOST_BUFFER_BYTES: usize = 32 * 1024;
const RECEIVE_BUFFER_BYTES: usize = 4096;
const LARGEST_FRAME_BYTES: usize = 280;
/// Tokio cannot sleep for less, so whatever is due this soon arrives at once.
const TIMER_RESOLUTION: Duration = Duration::from_millis(1);

pub struct Cable {
    channel: Channel,
    chance: Xoshiro256PlusPlus,
    host: Option<DuplexStream>,
    to_host: Line,
    to_board: Line,
}

impl Cable {
    pub fn new(channel: Channel, seed: u64) -> Self {
        let chance = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self { channel, chance, host: None, to_host: Line::default(), to_board: Line::default() }
    }

    pub fn connect(&mut self) -> DuplexStream {
        let (ours, theirs) = tokio::io::duplex(HOST_BUFFER_BYTES);
        self.host = Some(ours);
        theirs
    }

    /// Ends the host's stream. What was on its way is lost.
    pub fn cut(&mut self) {
        self.host = None;
        self.to_host = Line::default();
        self.to_board = Line::default();
    }

    /// How many times the next frame arrives.
    pub fn copies(&mut self) -> usize {
        let Channel { loss, duplication, .. } = self.channel;
        let mut happens = |share: f64| share > 0.0 && self.chance.random::<f64>() < share;
        if happens(loss) { 0 } else { 1 + usize::from(happens(duplication)) }
    }

    pub fn send_frame(&mut self, frame: &[u8], now: Duration) {
        for _ in 0..self.copies() {
            self.send_bytes(frame.to_vec(), now);
        }
    }

    pub fn send_bytes(&mut self, bytes: Vec<u8>, now: Duration) {
        self.to_host.push(bytes, self.channel, now);
    }

    /// Bytes still in the board's transmit buffer: not yet sent, or not taken by the host.
    pub fn backlog(&self, now: Duration) -> usize {
        let on_the_air = self.channel.delay.as_secs_f64() * f64::from(self.channel.bytes_per_s);
        let unsent = self.to_host.free_at.saturating_sub(now).as_secs_f64()
            * f64::from(self.channel.bytes_per_s);
        (unsent as usize).max(self.to_host.bytes.saturating_sub(on_the_air as usize))
    }

    /// The next of the host's bytes to have reached the board.
    pub fn receive(&mut self, now: Duration) -> Option<Vec<u8>> {
        self.to_board.pop(now)
    }

    /// Takes what the host has written, unless the board is too far behind.
    pub fn read_host(&mut self, now: Duration, context: &mut Context<'_>) {
        while self.to_board.bytes < RECEIVE_BUFFER_BYTES
            && let Some(host) = &mut self.host
        {
            let mut space = [0; LARGEST_FRAME_BYTES];
            let mut read = ReadBuf::new(&mut space);
            match Pin::new(host).poll_read(context, &mut read) {
                Poll::Pending => break,
                Poll::Ready(_) if read.filled().is_empty() => self.host = None,
                Poll::Ready(_) => self.to_board.push(read.filled().to_vec(), self.channel, now),
            }
        }
    }

    /// Hands the host what has reached it. With no host there, that is lost.
    pub fn write_host(&mut self, now: Duration, context: &mut Context<'_>) {
        let mut arrived: Vec<u8> = Vec::new();
        while let Some(bytes) = self.to_host.pop(now) {
            arrived.extend_from_slice(&bytes);
        }
        while !arrived.is_empty()
            && let Some(host) = &mut self.host
        {
            match Pin::new(host).poll_write(context, &arrived) {
                Poll::Ready(Ok(written)) => drop(arrived.drain(..written)),
                Poll::Ready(Err(_)) => self.host = None,
                Poll::Pending => return self.to_host.put_back(arrived, now),
            }
        }
    }

    /// When something that is still on its way next arrives, at either end.
    pub fn next_arrival(&self, now: Duration) -> Option<Duration> {
        let arrivals = [&self.to_host, &self.to_board].map(|line| line.queue.front());
        arrivals.into_iter().flatten().map(|(due, _)| *due).filter(|due| *due > now).min()
    }
}

/// One direction of a cable.
#[derive(Default)]
struct Line {
    queue: VecDeque<(Duration, Vec<u8>)>,
    bytes: usize,
    free_at: Duration,
}

impl Line {
    fn push(&mut self, bytes: Vec<u8>, channel: Channel, now: Duration) {
        let sending = Duration::from_secs(bytes.len() as u64) / channel.bytes_per_s.max(1);
        self.free_at = self.free_at.max(now) + sending;
        self.bytes += bytes.len();
        let due = (self.free_at + channel.delay).saturating_sub(TIMER_RESOLUTION);
        self.queue.push_back((due, bytes));
    }

    fn pop(&mut self, now: Duration) -> Option<Vec<u8>> {
        let (_, bytes) = self.queue.pop_front_if(|(due, _)| *due <= now)?;
        self.bytes -= bytes.len();
        Some(bytes)
    }

    fn put_back(&mut self, bytes: Vec<u8>, now: Duration) {
        self.bytes += bytes.len();
        self.queue.push_front((now, bytes));
    }
}
