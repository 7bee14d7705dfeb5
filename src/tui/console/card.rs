//! Browses the board's card, and copies files from it and to it.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::effect::{Effect, Outbox};
use crate::engine::Command;
use crate::jobs::{Get, Put};
use crate::model::{BenchError, EventKind, Exit, Progress, Prompt, PromptKind};
use crate::protocol::ftp::Entry;
use crate::text;
use crate::tui::keys::{self, Hint};
use crate::tui::theme;
use crate::tui::widgets::{self, Dialog, Popup, format};

const MOUNT_POINT: &str = "/fs/microsd";
const WIDTH: u16 = 72;
const HEIGHT: usize = 16;
const STATUS_HEIGHT: u16 = 3;

#[derive(Debug)]
pub struct Card {
    /// Without a slash at its end, so the top is empty.
    folder: String,
    /// Folders first.
    entries: Vec<Entry>,
    cursor: usize,
    is_fetching: bool,
    /// Asks for a file on this computer.
    upload: Option<Dialog>,
    /// The folder is read again when the job has ended.
    is_putting: bool,
    status: (String, Style),
}

impl Card {
    pub fn open(outbox: &mut Outbox) -> Self {
        let status = (String::new(), theme::PLAIN);
        let mut card = Self {
            folder: String::new(),
            entries: Vec::new(),
            cursor: 0,
            is_fetching: false,
            upload: None,
            is_putting: false,
            status,
        };
        card.enter(MOUNT_POINT.to_owned(), outbox);
        card
    }

    pub fn listed(
        &mut self,
        folder: &str,
        listing: Result<Option<Vec<Entry>>, BenchError>,
        outbox: &mut Outbox,
    ) {
        match listing {
            _ if folder != self.path() => {}
            // SITL has no mount point, and a board without a card still has other files.
            Ok(None) if folder == MOUNT_POINT => self.enter(String::new(), outbox),
            Ok(entries) => {
                self.entries = entries.unwrap_or_default();
                self.entries.sort_by_key(|entry| (entry.size.is_some(), entry.name.clone()));
                let advice = if self.entries.is_empty() {
                    "This folder is empty."
                } else {
                    "Copies go to the working folder."
                };
                if !std::mem::take(&mut self.is_putting) {
                    self.status = (advice.to_owned(), theme::FAINT);
                }
            }
            Err(error) => self.status = (error.to_string(), theme::BAD),
        }
    }

    /// Whether the event was about a copy of ours.
    pub fn follow(&mut self, event: &EventKind, outbox: &mut Outbox) -> bool {
        match event {
            _ if !self.is_fetching => return false,
            EventKind::Check(check) => {
                self.status =
                    (check.detail.clone(), if check.passed { theme::GOOD } else { theme::BAD });
            }
            EventKind::JobFinished { exit } => {
                self.is_fetching = false;
                if self.is_putting {
                    outbox.push(Effect::List(self.path().to_owned()));
                }
                if *exit == Exit::Interrupted {
                    self.status = ("Cancelled; nothing was saved.".to_owned(), theme::CAUTION);
                }
            }
            _ => return false,
        }
        true
    }

    /// Whether it stays open.
    pub fn press(&mut self, key: KeyEvent, outbox: &mut Outbox) -> bool {
        match (keys::name(key).as_str(), self.entries.get(self.cursor)) {
            _ if let Some(dialog) = &mut self.upload => {
                let Some(reply) = dialog.press(key) else { return true };
                self.upload = None;
                if let Some(file) = reply.typed().filter(|typed| !typed.trim().is_empty()) {
                    let file = file.trim().trim_matches(['"', '\'']).into();
                    outbox.command(Command::Put(Put {
                        file,
                        path: format!("{}/", self.folder),
                        ..Put::default()
                    }));
                    (self.is_fetching, self.is_putting) = (true, true);
                }
            }
            ("Esc" | "x", _) if self.is_fetching => outbox.command(Command::CancelRun),
            _ if self.is_fetching => {}
            ("Esc" | "q" | "g", _) => return false,
            ("←" | "Backspace", _) => {
                let parent = self.folder.rsplit_once('/').map_or("", |(parent, _)| parent);
                self.enter(parent.to_owned(), outbox);
            }
            ("Enter" | "→", Some(Entry { name, size: None })) => {
                self.enter(format!("{}/{name}", self.folder), outbox);
            }
            ("p", _) => {
                let body =
                    format!("The path of a file on this computer, to be put in {}:", self.path());
                self.upload = Some(Dialog::new(Prompt {
                    title: "Put a file".to_owned(),
                    body,
                    kind: PromptKind::Text { default: String::new() },
                }));
            }
            ("n", _) => {
                outbox.command(Command::Get(Get { newest_log: true, ..Get::default() }));
                self.is_fetching = true;
            }
            ("Enter" | "c", Some(Entry { name, size })) => {
                let path = format!("{}/{name}", self.folder);
                let out = size.is_none().then(|| text::file_name(name).into());
                outbox.command(Command::Get(Get { path, out, ..Get::default() }));
                self.is_fetching = true;
            }
            _ => {
                let step = keys::action(keys::STEPS, key);
                self.cursor =
                    step.map_or(self.cursor, |step| step.from(self.cursor, self.entries.len()));
            }
        }
        true
    }

    pub fn paste(&mut self, text: &str) {
        self.upload.iter_mut().for_each(|dialog| dialog.paste(text));
    }

    fn enter(&mut self, folder: String, outbox: &mut Outbox) {
        (self.folder, self.entries, self.cursor) = (folder, Vec::new(), 0);
        self.status = ("Reading the folder.".to_owned(), theme::FAINT);
        outbox.push(Effect::List(self.path().to_owned()));
    }

    fn path(&self) -> &str {
        if self.folder.is_empty() { "/" } else { &self.folder }
    }

    pub fn render(&self, frame: &mut Frame, progress: &Progress) {
        if let Some(dialog) = &self.upload {
            return dialog.render(frame);
        }
        let hints: &[Hint] = if self.is_fetching {
            &[("Esc", "cancel")]
        } else {
            &[
                ("Enter", "open"),
                ("←", "up"),
                ("c", "copy"),
                ("p", "put"),
                ("n", "newest log"),
                ("Esc", "close"),
            ]
        };
        let area = Popup { title: self.path(), style: theme::ACCENT, hints, width: WIDTH }
            .open(frame, HEIGHT);
        let heights = [Constraint::Fill(1), Constraint::Length(STATUS_HEIGHT)];
        let [list, status] = Layout::vertical(heights).spacing(1).areas(area);
        let row = |Entry { name, size }: &Entry| match size {
            Some(size) => {
                Line::raw(format!("{:>9}  {}", format::bytes(*size as f64), text::one_line(name)))
            }
            None => {
                Span::styled(format!("{:>9}  {}/", "", text::one_line(name)), theme::ACCENT).into()
            }
        };
        widgets::list(frame, list, self.entries.iter().map(row).collect(), self.cursor, true);
        let lines = if self.is_fetching {
            vec![widgets::progress(progress, status.width.into())]
        } else {
            widgets::wrapped(&self.status.0, status.width, self.status.1)
        };
        frame.render_widget(Paragraph::new(lines), status);
    }
}
