//! The sign-off as a page, as Markdown and as lines for a terminal.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use askama::Template;

use super::{Column, Signoff};
use crate::report::markup::printable;
use crate::report::recorder::{Unwritable, replace};
use crate::text;

#[derive(Template)]
#[template(path = "signoff.html")]
struct Page<'a> {
    signoff: &'a Signoff,
}

impl Signoff {
    /// Writes the page and the Markdown, and gives their paths.
    pub fn save(&self, folder: &Path) -> Result<[PathBuf; 2], Unwritable> {
        let page = folder.join("signoff.html");
        let markdown = folder.join("signoff.md");
        replace(&page, Page { signoff: self }.render().map(|page| printable(&page)))?;
        replace(&markdown, Ok::<_, Infallible>(printable(&self.markdown())))?;
        Ok([page, markdown])
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("firmware {}", text::one_line(&self.git_hash))];
        let width = self.columns.iter().map(|column| column.title().len()).max().unwrap_or(0);
        for row in &self.rows {
            lines.push(row.board.clone());
            let cells = self.columns.iter().zip(&row.cells);
            lines.extend(
                cells.map(|(column, cell)| format!("  {:<width$}  {cell}", column.title())),
            );
        }
        let lists = [
            ("INFO", &self.caveats),
            ("INFO", &self.notes),
            ("OVERRIDE", &self.overrides),
            ("WAIVED", &self.waived),
            ("FAIL", &self.blockers),
        ];
        for (tag, items) in lists {
            lines.extend(items.iter().map(|item| format!("[{tag}] {}", text::one_line(item))));
        }
        lines.push(format!("signoff: {}", self.verdict()));
        lines
    }

    pub(super) fn markdown(&self) -> String {
        let row = |first: &str, cells: Vec<String>| {
            let cells: Vec<_> = cells.iter().map(|cell| literal(cell)).collect();
            format!("| {} | {} |", literal(first), cells.join(" | "))
        };
        let mut lines = vec![
            format!("# {}", self.verdict()),
            format!("\nFirmware {}, judged on {}.\n", literal(&self.git_hash), self.today),
            row("Board", self.columns.iter().map(Column::title).collect()),
            row("---", vec!["---".to_owned(); self.columns.len()]),
        ];
        lines.extend(self.rows.iter().map(|it| row(&it.board, it.cells.clone())));
        for (title, items) in self.sections() {
            lines.push(format!("\n## {title}\n"));
            lines.extend(items.iter().map(|item| format!("- {}", literal(item))));
        }
        lines.join("\n") + "\n"
    }

    fn verdict(&self) -> &'static str {
        match (self.is_granted(), self.waived.is_empty()) {
            (true, true) => "SIGNED OFF",
            (true, false) => "SIGNED OFF WITH WAIVERS",
            (false, _) => "NOT SIGNED OFF",
        }
    }

    fn sections(&self) -> Vec<(&'static str, Vec<String>)> {
        let sections = [
            ("In the way", &self.blockers),
            ("Waived", &self.waived),
            ("Overrides", &self.overrides),
            ("Warnings, and what was not tested", &self.caveats),
            ("Notes", &self.notes),
            ("Runs", &self.runs),
        ];
        let filled = sections.into_iter().filter(|(_, items)| !items.is_empty());
        filled
            .map(|(title, items)| (title, items.iter().map(|it| text::one_line(it)).collect()))
            .collect()
    }
}

impl Column {
    fn title(&self) -> String {
        text::one_line(&self.test) + if self.required { "" } else { " (optional)" }
    }
}

/// Text that Markdown shows as it is: no link, image, tag, formula, mention or new table cell.
fn literal(text: &str) -> String {
    let escaped = |c: char| "\\`*[]<>|&~$@#".contains(c).then_some('\\').into_iter().chain([c]);
    text::one_line(text).chars().flat_map(escaped).collect()
}
