//! A word that can be read from across a room.

use font8x8::{BASIC_FONTS, UnicodeFonts};
use ratatui::layout::Size;
use ratatui::text::Line;

const GLYPH: usize = 8;
const MAX_SCALE: usize = 3;

/// `word` as large as fits in `room`, or as ordinary text if nothing larger does.
pub fn big_text(word: &str, room: Size) -> Vec<Line<'static>> {
    let glyphs: Vec<_> = word.chars().filter_map(|c| BASIC_FONTS.get(c)).collect();
    let width = (glyphs.len() * GLYPH).max(1);
    // A cell holds two pixels, one above the other.
    let scale = (usize::from(room.width) / width).min(usize::from(room.height) * 2 / GLYPH);
    let scale @ 1.. = scale.min(MAX_SCALE) else { return vec![Line::raw(word.to_owned())] };
    let is_lit = |x: usize, y: usize| {
        let row = glyphs.get(x / scale / GLYPH).and_then(|glyph| glyph.get(y / scale));
        row.is_some_and(|row| row >> (x / scale % GLYPH) & 1 == 1)
    };
    let cell = |x, row: usize| match (is_lit(x, 2 * row), is_lit(x, 2 * row + 1)) {
        (true, true) => '█',
        (true, false) => '▀',
        (false, true) => '▄',
        (false, false) => ' ',
    };
    let line = |row| Line::raw((0..width * scale).map(|x| cell(x, row)).collect::<String>());
    (0..GLYPH * scale / 2).map(line).collect()
}
