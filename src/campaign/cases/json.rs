//! The three JSON dialects, read and written.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::spans::{Node, Object};
use super::{
    CURRENT_FIELDS, Case, CaseFile, CaseId, Dialect, Field, Format, LEGACY_FIELDS, case_id,
};
use crate::campaign::keys;
use crate::text::{self, InputError, Locate, bail, excerpt};

/// Of `testdata` and every `InterestedLog` together, which take many times their size in memory.
const MAX_CARRIED_BYTES: usize = 4 << 20;
const MAX_WARNINGS: usize = 20;

/// A case as it stands in the text.
pub struct Entry<'a> {
    pub id: CaseId,
    pub node: Node<'a>,
    pub members: Object<'a>,
}

pub fn parse(path: &Path, document: &str) -> Result<CaseFile, InputError> {
    let top = Node::root(document)?.object()?;
    let (dialect, entries) = entries(&top)?;
    let mut warnings = if dialect == Dialect::Keyed { Vec::new() } else { check_settings(&top)? };
    let names = fields(dialect).iter().map(|(name, _)| *name);
    let known: Vec<_> = names.chain(["CaseID", "InterestedLog"]).collect();
    let mut cases = Vec::new();
    let mut unknown = BTreeSet::new();
    let mut room = MAX_CARRIED_BYTES;
    for entry in entries {
        let entry = entry?;
        let case = case(&entry, dialect, &mut room);
        cases.push(case.or_else(|e| {
            Err(e).at(format_args!("case {} on line {}", entry.id, entry.node.line()))
        })?);
        for key in entry.members.keys_besides(&known) {
            if unknown.len() < MAX_WARNINGS && unknown.insert(key.to_owned()) {
                warnings.push(format!("case {}: {}", entry.id, keys::ignored(key, &known)));
            }
        }
    }
    let vision = match top.scalar("VISION")?.unwrap_or_default().trim().to_lowercase().as_str() {
        "on" | "true" => true,
        "off" | "false" | "" => false,
        other => bail!("VISION is `{}`, but must be on or off", excerpt(other)),
    };
    Ok(CaseFile {
        path: path.to_owned(),
        format: Format::Json(dialect),
        cases,
        selection: top.scalar("TEST_CASE")?,
        vision,
        test_data: carried(top.get("testdata")?, &mut room)?,
        warnings,
    })
}

/// Gives a warning for each unknown key beside the list of cases.
fn check_settings(top: &Object<'_>) -> Result<Vec<String>, InputError> {
    const KNOWN: &[&str] = &["FAULT_CASE", "TEST_CASE", "VISION", "testdata"];
    for sim_mode in ["TEST_CASE", "VISION"] {
        if top.get(sim_mode)?.is_none() {
            top.keys_besides(KNOWN).try_for_each(|key| keys::refuse_misspelt(key, &[sim_mode]))?;
        }
    }
    Ok(top.keys_besides(KNOWN).take(MAX_WARNINGS).map(|key| keys::ignored(key, KNOWN)).collect())
}

/// A value that is kept only to be written out again. Its size is taken from `room`.
fn carried(node: Option<&Node<'_>>, room: &mut usize) -> Result<Option<Value>, InputError> {
    let Some(node) = node else { return Ok(None) };
    let Some(left) = room.checked_sub(node.span.len()) else {
        bail!("testdata and InterestedLog pass the limit of {MAX_CARRIED_BYTES} bytes");
    };
    *room = left;
    node.parse().map(Some)
}

fn fields(dialect: Dialect) -> &'static [Field] {
    if dialect == Dialect::Legacy { LEGACY_FIELDS } else { CURRENT_FIELDS }
}

/// Each case is taken apart only when it is asked for, since its parts outweigh its text.
pub fn entries<'a>(
    top: &Object<'a>,
) -> Result<(Dialect, impl Iterator<Item = Result<Entry<'a>, InputError>> + use<'a>), InputError> {
    let (dialect, nodes): (_, Vec<_>) = if let Some(list) = top.get("FAULT_CASE")? {
        let legacy = top.0.iter().any(|(key, _)| key.eq_ignore_ascii_case("faultcase"));
        let nodes = list.array().at("FAULT_CASE")?.into_iter().map(|node| (None, node));
        (if legacy { Dialect::Legacy } else { Dialect::Current }, nodes.collect())
    } else {
        let keyed = top.0.iter().map(|(key, node)| match case_id(key) {
            Ok(id) => Ok((Some(id), node.clone())),
            Err(_) => bail!(
                "it has no FAULT_CASE or faultcase list, and its key `{}` is not a case ID",
                excerpt(key)
            ),
        });
        (Dialect::Keyed, keyed.collect::<Result<_, _>>()?)
    };
    let entries = nodes.into_iter().map(|(key, node)| {
        entry(key, &node).or_else(|e| Err(e).at(format_args!("the case on line {}", node.line())))
    });
    Ok((dialect, entries))
}

fn entry<'a>(key: Option<CaseId>, node: &Node<'a>) -> Result<Entry<'a>, InputError> {
    let members = node.object()?;
    let stated = members.scalar("CaseID")?.as_deref().map(case_id).transpose()?;
    let id = match (key, stated) {
        (Some(key), Some(stated)) if key != stated => {
            bail!("its key is {key}, but its CaseID is {stated}")
        }
        (Some(id), _) | (_, Some(id)) => id,
        (None, None) => bail!("it has no CaseID"),
    };
    Ok(Entry { id, node: node.clone(), members })
}

fn case(
    Entry { id, members, .. }: &Entry<'_>,
    dialect: Dialect,
    room: &mut usize,
) -> Result<Case, InputError> {
    if members.get("ControlSequence")?.is_none() {
        let keys = members.0.iter().map(|(key, _)| key.as_str());
        let nearest = excerpt(text::nearest("ControlSequence", keys).unwrap_or_default());
        bail!("it has no ControlSequence (the nearest key is `{nearest}`)");
    }
    let interested_log = carried(members.get("InterestedLog")?, room)?;
    let mut case = Case { id: *id, interested_log, ..Case::default() };
    for (name, field) in fields(dialect) {
        *field(&mut case) = members.scalar(name)?.unwrap_or_default();
    }
    Ok(case)
}

pub fn render(file: &CaseFile, dialect: Dialect) -> String {
    let objects = file.cases.iter().map(|case| (case.id.to_string(), object(case, dialect)));
    let list = || objects.clone().map(|(_, object)| object).collect::<Value>();
    let vision = if file.vision { "on" } else { "off" };
    let selection = |all| file.selection.as_deref().unwrap_or(all);
    let document = match dialect {
        Dialect::Current => {
            json!({"FAULT_CASE": list(), "TEST_CASE": selection("All"), "VISION": vision})
        }
        Dialect::Legacy => json!({
            "faultcase": list(),
            "testdata": file.test_data.clone().unwrap_or_else(|| json!({})),
            "testcase": selection("all"),
            "Vision": vision,
        }),
        Dialect::Keyed => objects.collect(),
    };
    format!("{document:#}\n")
}

fn object(case: &Case, dialect: Dialect) -> Value {
    let mut object = Map::from_iter([("CaseID".to_owned(), case.id.into())]);
    for (name, value) in case.values(fields(dialect)) {
        object.insert(name.to_owned(), value.into());
    }
    if dialect == Dialect::Legacy {
        let columns = case.interested_log.clone().unwrap_or_else(|| json!({}));
        object.insert("InterestedLog".to_owned(), columns);
    }
    object.into()
}
