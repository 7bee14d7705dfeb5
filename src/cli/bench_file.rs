//! A bench file: the boards of a desk or a rack by name, with their ports and their switches.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_with::{MapPreventDuplicates, serde_as};

use crate::board::Switches;
use crate::harness::options;
use crate::host::command::CommandLine;
use crate::host::switch::{CommandRelay, DEFAULT_LIMIT, DEFAULT_PAUSE, Switch};
use crate::link::{Endpoint, Transport};
use crate::text::{self, Document, InputError, RonFormat};

#[derive(Clone, Debug)]
pub struct BenchFile {
    name: String,
    pub boards: Vec<NamedBoard>,
}

#[derive(Clone, Debug)]
pub struct NamedBoard {
    /// As it is typed in place of a connection.
    pub name: Endpoint,
    pub connection: Endpoint,
    pub connection2: Option<Endpoint>,
    pub console: Option<Endpoint>,
    pub switches: Switches,
}

#[serde_as]
#[derive(Debug, Deserialize)]
#[serde(rename = "Bench", deny_unknown_fields)]
struct File<'a> {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(borrow)]
    #[serde_as(as = "MapPreventDuplicates<_, _>")]
    boards: BTreeMap<&'a str, WrittenBoard>,
}

impl RonFormat for File<'_> {
    const VERSION: u32 = 1;
}

#[derive(Debug, Deserialize)]
#[serde(rename = "Board", deny_unknown_fields)]
struct WrittenBoard {
    connection: String,
    connection2: Option<String>,
    #[serde(alias = "debug_uart")]
    console: Option<String>,
    power: Option<WrittenSwitch>,
    usb: Option<WrittenSwitch>,
}

#[derive(Debug, Deserialize)]
#[serde(rename = "Switch", deny_unknown_fields)]
struct WrittenSwitch {
    on: Vec<String>,
    off: Vec<String>,
    pause: Option<f64>,
    timeout: Option<f64>,
}

impl BenchFile {
    pub fn load(path: &Path) -> Result<Self, InputError> {
        Self::parse(&Document::read(path)?)
    }

    fn parse(document: &Document) -> Result<Self, InputError> {
        let File { boards: written, .. } = document.parse()?;
        let mut file = Self { name: document.path().display().to_string(), boards: Vec::new() };
        for (name, board) in written {
            let error =
                |cause: &str| document.error_at(name, format_args!("`{name:.40}`: {cause}"));
            let board = board.check(name, &document.folder()).map_err(|cause| error(&cause))?;
            if file.find(&board.name).is_some() {
                return Err(error("two boards have this name"));
            }
            let is_real = !matches!(board.connection.transport, Transport::Sim { .. });
            let shares_port =
                |it: &&NamedBoard| it.connection.transport == board.connection.transport;
            if let Some(other) = file.boards.iter().find(shares_port).filter(|_| is_real) {
                return Err(error(&format!("it has the connection of `{}`", other.name)));
            }
            file.boards.push(board);
        }
        if file.boards.is_empty() { Err(document.error("`boards` is empty")) } else { Ok(file) }
    }

    pub fn find(&self, typed: &Endpoint) -> Option<&NamedBoard> {
        let typed = typed.to_string();
        self.boards.iter().find(|board| board.name.to_string().eq_ignore_ascii_case(&typed))
    }

    /// A name that is neither a board nor a port must not be waited for.
    pub fn admit(&self, typed: &Endpoint) -> Result<(), String> {
        let word = typed.to_string();
        let number = word.to_uppercase().strip_prefix("COM").map(str::parse::<u16>);
        let is_port =
            !is_name(&word) || number.is_some_and(|it| it.is_ok()) || Path::new(&word).exists();
        if is_port || self.find(typed).is_some() {
            return Ok(());
        }
        let names: Vec<_> = self.boards.iter().map(|board| board.name.to_string()).collect();
        let nearest = text::nearest(&word, names.iter().map(String::as_str)).unwrap_or_default();
        Err(format!("{} has no board `{word}`; the nearest is `{nearest}`", self.name))
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric)
        && word.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c))
}

impl WrittenBoard {
    fn check(self, name: &str, folder: &Path) -> Result<NamedBoard, String> {
        if !is_name(name.trim()) {
            return Err(
                "a board's name has only letters, digits, spaces, `-`, `_` and `.`".to_owned()
            );
        }
        let endpoint =
            |field: &str, text: &str| text.parse().map_err(|bad| format!("`{field}`: {bad}"));
        let optional =
            |field, text: Option<String>| text.map(|it| endpoint(field, &it)).transpose();
        let switch = |field: &str, written: Option<WrittenSwitch>| {
            written
                .map(|it| it.check(folder).map_err(|cause| format!("`{field}`: {cause}")))
                .transpose()
        };
        Ok(NamedBoard {
            name: endpoint("boards", name)?,
            connection: endpoint("connection", &self.connection)?,
            connection2: optional("connection2", self.connection2)?,
            console: optional("console", self.console)?,
            switches: Switches {
                power: switch("power", self.power)?,
                usb: switch("usb", self.usb)?,
            },
        })
    }
}

impl WrittenSwitch {
    fn check(self, folder: &Path) -> Result<Switch, String> {
        let command = |field: &str, words: &[String]| {
            CommandLine::new(words, folder).ok_or_else(|| format!("`{field}` is empty"))
        };
        let seconds = |field: &str, value: Option<f64>, usual| {
            let parse = |value: f64| options::seconds(&value.to_string());
            value.map_or(Ok(usual), parse).map_err(|cause| format!("`{field}`: {cause}"))
        };
        let relay = CommandRelay {
            on: command("on", &self.on)?,
            off: command("off", &self.off)?,
            limit: seconds("timeout", self.timeout, DEFAULT_LIMIT)?,
        };
        Ok(Switch::new(relay, seconds("pause", self.pause, DEFAULT_PAUSE)?))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{damaged, seeded};

    fn parse(boards: &str) -> Result<BenchFile, String> {
        let text = format!("(version: 1, boards: {{\n{boards}\n}})");
        BenchFile::parse(&Document::new("bench.ron", text)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_name_in_any_case_is_a_board_and_a_mistyped_one_is_no_port() {
        let file = parse(r#""Left": (connection: "COM3", usb: (on: ["a"], off: ["b"]))"#).unwrap();
        let board = file.find(&"LEFT".parse().unwrap()).unwrap();
        assert!(board.switches.usb.is_some() && board.switches.power.is_none());
        let admit = |word: &str| file.admit(&word.parse().unwrap());
        assert_eq!(["left", "com7", "/dev/ttyACM9", "sim:"].map(admit), [const { Ok(()) }; 4]);
        assert!(admit("lfet").unwrap_err().ends_with("the nearest is `Left`"));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (boards, words) in [
            (r#""a": (connection: "tcp:x")"#, "bench.ron:2: `a`: `connection`"),
            (r#""a": (connection: "x", power: (on: [], off: ["b"]))"#, "`power`: `on` is empty"),
            (r#""a": (connection: "x", power: (on: ["a"], off: ["b"], pause: -1))"#, "`pause`"),
            (r#""a": (connection: "x"), "A": (connection: "y")"#, "two boards have this name"),
            (r#""a": (connection: "x"), "a": (connection: "y")"#, "duplicate"),
            (r#""a": (connection: "x"), "b": (connection: "x")"#, "the connection of `a`"),
            (r#""a:1": (connection: "x")"#, "only letters"),
            ("", "is empty"),
        ] {
            let error = parse(boards).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_file_is_refused_by_name_or_has_boards_that_can_be_told_apart(
            boards in damaged(r#"
                "a": (connection: "rfc2217:rack:7001", console: "tcp:rack:7002"),
                "b": (connection: "COM3", power: (on: ["x", "1"], off: ["y"], pause: 2, timeout: 9)),
            "#),
        ) {
            match parse(&boards) {
                Ok(file) => for board in &file.boards {
                    prop_assert!(std::ptr::eq(file.find(&board.name).unwrap(), board));
                },
                Err(refusal) => prop_assert!(refusal.starts_with("bench.ron"), "{refusal}"),
            }
        }
    }
}
