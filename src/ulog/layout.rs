//! Where each field of a topic lies in its records.

use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;

use crate::text;

/// A record's size has 16 bits.
const MAX_RECORD_BYTES: usize = u16::MAX as usize;
const MAX_NESTING: usize = 8;
/// For all of a log's formats and fields together. PX4's own need a fiftieth of it.
const MAX_BYTES: usize = 16 << 20;
const BYTES_PER_FIELD: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Unsigned,
    Signed,
    Float,
    Text,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Such as `q[0]` or `current.lat`.
    pub name: String,
    offset: usize,
    size: usize,
    kind: Kind,
}

#[derive(Debug, Default)]
pub struct Layout {
    /// Without the padding.
    pub fields: Vec<Field>,
    /// With it.
    size: usize,
}

/// The formats that a log has defined so far.
#[derive(Debug, Default)]
pub(super) struct Formats {
    written: HashMap<String, String>,
    laid_out: HashMap<String, Rc<Layout>>,
    bytes: usize,
}

impl Formats {
    /// `definition` is `name:type field;type field;`.
    pub fn define(&mut self, definition: &[u8]) -> Option<()> {
        let (name, fields) = str::from_utf8(definition).ok()?.split_once(':')?;
        charge(&mut self.bytes, definition.len() + BYTES_PER_FIELD)?;
        self.written.insert(name.to_owned(), fields.to_owned());
        Some(())
    }

    pub fn layout(&mut self, name: &str) -> Option<Rc<Layout>> {
        if !self.laid_out.contains_key(name) {
            let mut layout = Layout::default();
            layout.add(&self.written, name, "", 0, &mut self.bytes)?;
            self.laid_out.insert(name.to_owned(), Rc::new(layout));
        }
        self.laid_out.get(name).cloned()
    }
}

fn charge(spent: &mut usize, bytes: usize) -> Option<()> {
    *spent = spent.saturating_add(bytes);
    (*spent <= MAX_BYTES).then_some(())
}

impl Layout {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The logger leaves out the padding at the end.
    pub(super) fn fits(&self, data: &[u8]) -> bool {
        let used = self.fields.last().map_or(0, |last| last.offset + last.size);
        (used..=self.size).contains(&data.len())
    }

    fn add(
        &mut self,
        formats: &HashMap<String, String>,
        format: &str,
        prefix: &str,
        depth: usize,
        spent: &mut usize,
    ) -> Option<()> {
        let declarations = formats.get(format).filter(|_| depth < MAX_NESTING)?;
        for declaration in declarations.split(';').filter(|it| !it.is_empty()) {
            let (type_name, count, name) = declared(declaration)?;
            let is_text = type_name == "char";
            for index in 0..if is_text { 1 } else { count.unwrap_or(1) } {
                let name = match count.filter(|_| !is_text) {
                    Some(_) => format!("{prefix}{name}[{index}]"),
                    None => format!("{prefix}{name}"),
                };
                charge(spent, name.len() + BYTES_PER_FIELD)?;
                let Some((kind, size)) = primitive(type_name, count) else {
                    self.add(formats, type_name, &format!("{name}."), depth + 1, spent)?;
                    continue;
                };
                let offset = self.size;
                self.size = offset.checked_add(size).filter(|it| *it <= MAX_RECORD_BYTES)?;
                if !name.contains("_padding") {
                    self.fields.push(Field { name, offset, size, kind });
                }
            }
        }
        Some(())
    }
}

/// The type, the count and the name in `float[4] q`.
fn declared(declaration: &str) -> Option<(&str, Option<usize>, &str)> {
    let (type_name, name) = declaration.split_once(' ')?;
    Some(match type_name.split_once('[') {
        Some((element, count)) => (element, Some(count.strip_suffix(']')?.parse().ok()?), name),
        None => (type_name, None, name),
    })
}

fn primitive(type_name: &str, count: Option<usize>) -> Option<(Kind, usize)> {
    Some(match type_name {
        "uint8_t" | "bool" => (Kind::Unsigned, 1),
        "uint16_t" => (Kind::Unsigned, 2),
        "uint32_t" => (Kind::Unsigned, 4),
        "uint64_t" => (Kind::Unsigned, 8),
        "int8_t" => (Kind::Signed, 1),
        "int16_t" => (Kind::Signed, 2),
        "int32_t" => (Kind::Signed, 4),
        "int64_t" => (Kind::Signed, 8),
        "float" => (Kind::Float, 4),
        "double" => (Kind::Float, 8),
        "char" => (Kind::Text, count.unwrap_or(1)),
        _ => return None,
    })
}

/// The name and the value in an information or a parameter record.
pub(super) fn keyed(body: &[u8]) -> Option<(&str, &[u8])> {
    let (&length, rest) = body.split_first()?;
    let (key, value) = rest.split_at_checked(length.into())?;
    Some((declared(str::from_utf8(key).ok()?)?.2, value))
}

impl Field {
    pub fn bits(&self, data: &[u8]) -> u64 {
        match *self.bytes(data) {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.first_chunk().copied().map_or(0, u64::from_le_bytes),
        }
    }

    /// NaN for text.
    pub fn number(&self, data: &[u8]) -> f64 {
        match (self.kind, self.size) {
            (Kind::Unsigned, _) => self.bits(data) as f64,
            (Kind::Signed, _) => self.signed(data) as f64,
            (Kind::Float, 4) => f32::from_bits(self.bits(data) as u32).into(),
            (Kind::Float, _) => f64::from_bits(self.bits(data)),
            (Kind::Text, _) => f64::NAN,
        }
    }

    /// Adds the value to `cell`, with every digit that it has and no others.
    pub fn print(&self, data: &[u8], cell: &mut String) {
        let written = match (self.kind, self.size) {
            (Kind::Unsigned, _) => write!(cell, "{}", self.bits(data)),
            (Kind::Signed, _) => write!(cell, "{}", self.signed(data)),
            (Kind::Float, 4) => write!(cell, "{:?}", self.number(data) as f32),
            (Kind::Float, _) => write!(cell, "{:?}", self.number(data)),
            (Kind::Text, _) => cell.write_str(&text::inert(&text::until_nul(self.bytes(data)))),
        };
        written.unwrap_or_default();
    }

    /// The bytes of this field and of all that follow it, as for an array that it starts.
    pub fn onwards<'a>(&self, data: &'a [u8]) -> &'a [u8] {
        data.get(self.offset..).unwrap_or_default()
    }

    fn signed(&self, data: &[u8]) -> i64 {
        let unused = 64 - 8 * self.size;
        (self.bits(data) << unused).cast_signed() >> unused
    }

    fn bytes<'a>(&self, data: &'a [u8]) -> &'a [u8] {
        data.get(self.offset..self.offset + self.size).unwrap_or_default()
    }
}
