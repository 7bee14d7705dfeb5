//! The fields of one live message, and a plot of the chosen one.

use mavlink::dialects::common::MavMessage;
use mavlink::{MavlinkVersion, Message};
use ratatui::Frame;
use ratatui::layout::Rect;

use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use crate::link::{self, message_name};
use crate::text;
use crate::tui::keys::Step;
use crate::tui::theme;
use crate::tui::widgets;
use crate::tui::widgets::chart::{self, Trace};

/// One message, taken apart.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub t: f64,
    pub id: u32,
    /// Names and values. There are none if our dialect cannot read the message.
    pub fields: Vec<(String, String)>,
}

impl Reading {
    pub fn of(frame: &link::Frame, t: f64) -> Self {
        let message = MavMessage::parse(MavlinkVersion::V2, frame.id, &frame.payload::<255>());
        let fields = message.map(|message| fields(&format!("{message:#?}"))).unwrap_or_default();
        Self { t, id: frame.id, fields }
    }
}

/// The mavlink crate names a message's fields nowhere but in its `Debug` output, where they stand
/// two levels deep, and an array's elements three.
fn fields(debug: &str) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    let mut outer = ("", false);
    let mut index = 0;
    for line in debug.lines() {
        let entry = line.trim().trim_end_matches(',');
        match ((line.len() - line.trim_start().len()) / 4, entry.split_once(": ")) {
            (2, Some((name, value))) if value.ends_with(['[', '(', '{']) => {
                (outer, index) = ((name, value == "["), 0);
            }
            (2, Some((name, value))) => fields.push((name.to_owned(), value.to_owned())),
            (3, None) if outer.1 => {
                fields.push((format!("{}[{index}]", outer.0), entry.to_owned()));
                index += 1;
            }
            (3, None) if !entry.starts_with([']', ')', '}']) => {
                fields.push((outer.0.to_owned(), entry.to_owned()));
            }
            _ => {}
        }
    }
    fields
}

#[derive(Debug)]
pub struct Inspector {
    pub id: u32,
    /// `None` until the message has come.
    fields: Option<Vec<(String, String)>>,
    cursor: usize,
    trace: Trace,
}

impl Inspector {
    pub fn new(id: u32) -> Self {
        Self { id, fields: None, cursor: 0, trace: Trace::default() }
    }

    pub fn step(&mut self, step: Step) {
        let cursor = step.from(self.cursor, self.fields.as_ref().map_or(0, Vec::len));
        if std::mem::replace(&mut self.cursor, cursor) != cursor {
            self.trace = Trace::default();
        }
    }

    pub fn read(&mut self, Reading { t, id, fields }: &Reading) {
        if *id != self.id {
            return;
        }
        let value = fields.get(self.cursor).and_then(|(_, value)| value.parse::<f64>().ok());
        self.trace.add(*t, value.unwrap_or(f64::NAN));
        self.fields = Some(fields.clone());
    }

    pub fn render(&self, frame: &mut Frame, left: Rect, right: Rect, now: f64) {
        let inner = widgets::framed(frame, left, widgets::pane(&message_name(self.id), true));
        let fields = self.fields.as_deref().unwrap_or_default();
        let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0).min(24);
        let row = |(name, value): &(String, String)| {
            Line::raw(format!("{name:width$.width$} {}", text::one_line(value)))
        };
        widgets::list(frame, inner, fields.iter().map(row).collect(), self.cursor, true);

        let name = fields.get(self.cursor).map_or("Plot", |(name, _)| name);
        let inner = widgets::framed(frame, right, widgets::pane(name, false));
        if self.trace.last().is_none() {
            let why = match &self.fields {
                None => "Waiting for the message.",
                Some(fields) if fields.is_empty() => "This message is newer than fmubench.",
                Some(_) => "No number to plot yet.",
            };
            frame.render_widget(
                Paragraph::new(widgets::wrapped(why, inner.width, theme::FAINT)),
                inner,
            );
        } else {
            chart::render(frame, inner, &[(&self.trace, theme::ACCENT)], now);
        }
    }
}

#[cfg(test)]
mod tests {
    use mavlink::dialects::common::{ATTITUDE_QUATERNION_DATA, HEARTBEAT_DATA, MavModeFlag};

    use super::*;
    use crate::link::Address;

    fn value_of(message: &impl mavlink::MessageData, name: &str) -> Option<String> {
        let frame = link::Frame::of(Address { system: 1, component: 1 }, 0, message);
        Reading::of(&frame, 0.0)
            .fields
            .into_iter()
            .find(|field| field.0 == name)
            .map(|field| field.1)
    }

    #[test]
    fn numbers_arrays_and_flags_are_all_named() {
        let attitude = ATTITUDE_QUATERNION_DATA {
            q2: -0.5,
            repr_offset_q: [0.0, 0.0, 2.0, 0.0],
            ..Default::default()
        };
        assert_eq!(value_of(&attitude, "q2").as_deref(), Some("-0.5"));
        assert_eq!(value_of(&attitude, "repr_offset_q[2]").as_deref(), Some("2.0"));
        let heartbeat = HEARTBEAT_DATA {
            base_mode: MavModeFlag::MAV_MODE_FLAG_HIL_ENABLED,
            ..Default::default()
        };
        assert_eq!(value_of(&heartbeat, "base_mode").as_deref(), Some("MAV_MODE_FLAG_HIL_ENABLED"));
    }
}
