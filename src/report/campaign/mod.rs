//! A campaign as text, JSON, JUnit and HTML.

mod text;

pub use self::text::Transcript;
