//! The three JSON dialects, read and written.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::spans::{Node, Object};
use super::{CURRENT_FIELDS, Case, CaseFile, CaseId, Dialect, Format, LEGACY_FIELDS, case_id};
use crate::campaign::refusal::{Place, Refusal, excerpt, refuse};
use crate::model::text;

/// A case as it stands in the text.
pub struct Entry<'a> {
    pub id: CaseId,
    pub node: Node<'a>,
    pub members: Object<'a>,
}

pub fn parse(path: &Path, document: &str) -> Result<CaseFile, Refusal> {
    let top = Node::root(document)?.object()?;
    let (dialect, entries) = entries(&top)?;
    let cases = entries.map(|entry| {
        let entry = entry?;
        case(&entry, dialect)
            .or_else(|e| Err(e).at(format_args!("case {} on line {}", entry.id, entry.node.line())))
    });
    let cases = cases.collect::<Result<_, _>>()?;
    let vision = match top.scalar("VISION")?.unwrap_or_default().trim().to_lowercase().as_str() {
        "on" | "true" => true,
        "off" | "false" | "" => false,
        other => refuse!("VISION is `{}`, but must be on or off", excerpt(other)),
    };
    Ok(CaseFile {
        path: path.to_owned(),
        format: Format::Json(dialect),
        cases,
        selection: top.scalar("TEST_CASE")?,
        vision,
        test_data: top.get("testdata")?.map(Node::parse).transpose()?,
    })
}

/// Each case is taken apart only when it is asked for, since its parts outweigh its text.
pub fn entries<'a>(
    top: &Object<'a>,
) -> Result<(Dialect, impl Iterator<Item = Result<Entry<'a>, Refusal>> + use<'a>), Refusal> {
    let (dialect, nodes): (_, Vec<_>) = if let Some(list) = top.get("FAULT_CASE")? {
        let legacy = top.0.iter().any(|(key, _)| key.eq_ignore_ascii_case("faultcase"));
        let nodes = list.array().at("FAULT_CASE")?.into_iter().map(|node| (None, node));
        (if legacy { Dialect::Legacy } else { Dialect::Current }, nodes.collect())
    } else {
        let keyed = top.0.iter().map(|(key, node)| match case_id(key) {
            Ok(id) => Ok((Some(id), node.clone())),
            Err(_) => refuse!(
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

fn entry<'a>(key: Option<CaseId>, node: &Node<'a>) -> Result<Entry<'a>, Refusal> {
    let members = node.object()?;
    let stated = members.scalar("CaseID")?.as_deref().map(case_id).transpose()?;
    let id = match (key, stated) {
        (Some(key), Some(stated)) if key != stated => {
            refuse!("its key is {key}, but its CaseID is {stated}")
        }
        (Some(id), _) | (_, Some(id)) => id,
        (None, None) => refuse!("it has no CaseID"),
    };
    Ok(Entry { id, node: node.clone(), members })
}

fn case(Entry { id, members, .. }: &Entry<'_>, dialect: Dialect) -> Result<Case, Refusal> {
    if members.get("ControlSequence")?.is_none() {
        let keys = members.0.iter().map(|(key, _)| key.as_str());
        let nearest = excerpt(text::nearest("ControlSequence", keys).unwrap_or_default());
        refuse!("it has no ControlSequence (the nearest key is `{nearest}`)");
    }
    let interested_log = members.get("InterestedLog")?.map(Node::parse).transpose()?;
    let mut case = Case { id: *id, interested_log, ..Case::default() };
    for (name, field) in if dialect == Dialect::Legacy { LEGACY_FIELDS } else { CURRENT_FIELDS } {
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
    let legacy = dialect == Dialect::Legacy;
    let mut object = Map::from_iter([("CaseID".to_owned(), case.id.into())]);
    for (name, value) in case.values(if legacy { LEGACY_FIELDS } else { CURRENT_FIELDS }) {
        object.insert(name.to_owned(), value.into());
    }
    if legacy {
        let columns = case.interested_log.clone().unwrap_or_else(|| json!({}));
        object.insert("InterestedLog".to_owned(), columns);
    }
    object.into()
}
