//! Where values stand in JSON text, so that one can be named by its line or replaced in place.

use std::ops::Range;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::campaign::json_syntax;
use crate::campaign::keys::letters;
use crate::text::{InputError, Locate, bail, excerpt};

/// In one list or object. A file of the largest size has room for fewer real cases.
const MAX_VALUES: usize = 500_000;

/// A value in a document that is known to be well-formed.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    document: &'a str,
    pub span: Range<usize>,
}

/// An object's members in their order, repeated keys included.
pub struct Object<'a>(pub Vec<(String, Node<'a>)>);

impl<'a> Node<'a> {
    pub fn root(document: &'a str) -> Result<Self, InputError> {
        json_syntax::check(document).at("it is neither SQLite nor valid JSON")?;
        let start = document.len() - document.trim_start().len();
        Ok(Self { document, span: start..document.trim_end().len() })
    }

    pub fn text(&self) -> &'a str {
        self.document.get(self.span.clone()).unwrap_or_default()
    }

    pub fn line(&self) -> usize {
        self.document.bytes().take(self.span.start).filter(|&byte| byte == b'\n').count() + 1
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        serde_json::from_str(self.text()).map_err(InputError::new)
    }

    /// A string's content, nothing for null, and a number or a boolean as it is written.
    pub fn scalar(&self) -> Result<String, InputError> {
        match self.text() {
            "null" => Ok(String::new()),
            text if text.starts_with('"') => self.parse(),
            text if text.starts_with(['{', '[']) => {
                bail!("expected text, not `{}`", excerpt(text))
            }
            text => Ok(text.to_owned()),
        }
    }

    pub fn array(&self) -> Result<Vec<Self>, InputError> {
        if !self.text().starts_with('[') {
            bail!("expected a list, not `{}`", excerpt(self.text()));
        }
        self.children()
    }

    pub fn object(&self) -> Result<Object<'a>, InputError> {
        if !self.text().starts_with('{') {
            bail!("expected an object, not `{}`", excerpt(self.text()));
        }
        let children = self.children()?;
        let members = children.as_chunks().0.iter();
        let members = members.map(|[key, value]| Ok((key.parse()?, value.clone())));
        members.collect::<Result<_, _>>().map(Object)
    }

    /// The values between the brackets. An object's keys count as values.
    fn children(&self) -> Result<Vec<Self>, InputError> {
        let mut children = Vec::new();
        let mut position = self.span.start + 1;
        while let Some(rest) = self.document.get(position..self.span.end - 1) {
            let value = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
            let mut values = serde_json::Deserializer::from_str(value).into_iter::<IgnoredAny>();
            let Some(Ok(IgnoredAny)) = values.next() else { break };
            if children.len() == MAX_VALUES {
                bail!("line {} starts more than the limit of {MAX_VALUES} values", self.line());
            }
            let start = position + rest.len() - value.len();
            position = start + values.byte_offset();
            children.push(Self { document: self.document, span: start..position });
        }
        Ok(children)
    }
}

impl<'a> Object<'a> {
    /// The member called `name`, whatever its letter case, spaces and underscores.
    pub fn get(&self, name: &str) -> Result<Option<&Node<'a>>, InputError> {
        let wanted = letters(name);
        let mut found = self.0.iter().filter(|(key, _)| letters(key) == wanted);
        match (found.next(), found.next()) {
            (_, Some((_, again))) => bail!("{name} is given again on line {}", again.line()),
            (first, None) => Ok(first.map(|(_, node)| node)),
        }
    }

    /// The keys that [`Self::get`] would find under none of `names`.
    pub fn keys_besides(&self, names: &[&str]) -> impl Iterator<Item = &str> {
        let known: Vec<_> = names.iter().copied().map(letters).collect();
        self.0.iter().map(|(key, _)| key.as_str()).filter(move |key| !known.contains(&letters(key)))
    }

    pub fn scalar(&self, name: &str) -> Result<Option<String>, InputError> {
        self.get(name)?.map(|node| node.scalar().at(name)).transpose()
    }
}
