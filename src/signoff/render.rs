//! The sign-off as a page, as Markdown and as lines for a terminal.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use askama::Template;

use super::{Column, Signoff};
use crate::report::html::href;
use crate::report::markup::printable;
use crate::report::recorder::{PAGE, Unwritable, replace};
use crate::text;

#[derive(Template)]
#[template(path = "signoff.html")]
struct Page<'a> {
    signoff: &'a Signoff,
    links: Vec<(String, String)>,
}

impl Signoff {
    /// Writes the page and the Markdown, and gives their paths.
    pub fn save(&self, folder: &Path) -> Result<[PathBuf; 2], Unwritable> {
        let page = folder.join("signoff.html");
        let markdown = folder.join("signoff.md");
        replace(
            &page,
            Page { signoff: self, links: self.links(folder) }.render().map(|page| printable(&page)),
        )?;
        replace(&markdown, Ok::<_, Infallible>(printable(&self.markdown(folder))))?;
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

    pub(super) fn markdown(&self, folder: &Path) -> String {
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
        lines.push("\n## Runs\n".to_owned());
        lines.extend(
            self.links(folder).iter().map(|(href, text)| format!("- [{}]({href})", literal(text))),
        );
        lines.join("\n") + "\n"
    }

    /// The way from `folder` to each run's page, and its words. They hold if all is moved together.
    fn links(&self, folder: &Path) -> Vec<(String, String)> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let link = |(run, words): &(String, String)| {
            let run = real(Path::new(run));
            let run = run.parent().filter(|_| run.is_file()).unwrap_or(&run);
            let way = pathdiff::diff_paths(run, real(folder)).unwrap_or_else(|| run.to_owned());
            (href(&way.join(PAGE)), text::one_line(words))
        };
        self.runs.iter().map(link).collect()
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
