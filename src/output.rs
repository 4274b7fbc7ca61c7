//! Results on standard output, as tables or JSON lines; notes and progress on standard error.

use std::{
    fmt::{self, Display},
    io::{self, Write},
    time::Duration,
};

use anyhow::Result;
use casestore_core::{Attributes, Document, shown};
use comfy_table::{CellAlignment, Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use crate::{
    client::{Page, Reply, Request},
    terminal::{harmless, note},
};

/// Whatever was reading the output has stopped, as `head` does. That is no failure.
#[derive(Debug)]
pub struct ReaderGone;

impl Display for ReaderGone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the output was closed")
    }
}

impl std::error::Error for ReaderGone {}

/// Turns a broken pipe into [`ReaderGone`].
pub fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        result => Ok(result?),
    }
}

pub fn line(text: impl Display) -> Result<()> {
    written(writeln!(io::stdout(), "{text}"))
}

/// The same JSON, with escapes for the characters that would reverse the rest of a terminal's line.
pub fn json(json: impl Display) -> Result<()> {
    let mut escaped = String::new();
    for c in json.to_string().chars() {
        if shown::is_direction_control(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    line(escaped)
}

/// Something that a table shows as one row.
pub trait Row {
    const HEADINGS: &[&str];

    fn cells(&self) -> Vec<String>;
}

#[derive(Clone, Copy)]
pub struct Output {
    pub is_json: bool,
}

impl Output {
    pub fn rows<T: Row>(self, rows: &[Reply<T>], with_headings: bool) -> Result<()> {
        if self.is_json {
            return rows.iter().try_for_each(|row| json(&row.json));
        }
        table(
            if with_headings { T::HEADINGS } else { &[] },
            rows.iter().map(|row| row.value.cells()),
        )
    }

    pub fn row<T: Row>(self, row: Reply<T>) -> Result<()> {
        self.rows(&[row], true)
    }

    /// What a command has worked out itself, with `--json` as an object.
    pub fn summary(self, value: &impl serde::Serialize, sentence: impl Display) -> Result<()> {
        if self.is_json {
            json(serde_json::to_string(value)?)
        } else {
            line(harmless(&sentence.to_string()))
        }
    }

    /// The object with `--json`, and otherwise a sentence about it.
    pub fn say<T>(self, reply: &Reply<T>, sentence: impl Display) -> Result<()> {
        if self.is_json {
            json(&reply.json)
        } else {
            line(harmless(&sentence.to_string()))
        }
    }
}

/// Prints nothing if there are no rows.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    table_with_figures(headings, rows, usize::MAX)
}

/// The same, with the columns from `first_figure` on aligned to the right.
pub fn table_with_figures(
    headings: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    first_figure: usize,
) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(
        rows.into_iter()
            .map(|cells| cells.iter().map(|cell| harmless(cell)).collect::<Vec<_>>()),
    );
    if !headings.is_empty() {
        table.set_header(headings.to_vec());
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
        if column.index >= first_figure {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    if table.is_empty() {
        Ok(())
    } else {
        line(table.trim_fmt())
    }
}

/// One record, a line for each fact that it has.
pub fn facts<'a>(
    facts: impl IntoIterator<Item = (&'a str, Option<String>)>,
    attributes: &Attributes,
) -> Result<()> {
    let facts = facts
        .into_iter()
        .filter_map(|(name, value)| Some(vec![name.to_owned(), value?]));
    let attributes = attributes
        .iter()
        .map(|(name, value)| vec![format!("attr.{name}"), value.to_string()]);
    table(&[], facts.chain(attributes))
}

pub fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// With a `+` if the counting stopped there.
pub fn at_least(number: u64, is_more: bool) -> String {
    format!("{number}{}", if is_more { "+" } else { "" })
}

pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", indicatif::HumanCount(number))
}

/// An enum's variant as the API spells it, with spaces.
pub fn word(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value)
        .unwrap_or_default()
        .trim_matches('"')
        .replace('_', " ")
}

pub fn shortened(mut text: String, max_characters: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(max_characters) {
        text.replace_range(end.., "…");
    }
    text
}

/// It shows only on a terminal, and is erased when dropped.
pub fn progress(template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::no_length().with_style(style);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

pub fn attributes(attributes: &Attributes) -> String {
    attributes
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect::<Vec<_>>()
        .join("  ")
}

impl Row for Document {
    const HEADINGS: &[&str] = &["ID", "CREATED (UTC)", "SIZE", "NAME", "ATTRIBUTES"];

    fn cells(&self) -> Vec<String> {
        let size = self
            .content
            .as_ref()
            .map_or("-".to_owned(), |content| size(content.size));
        vec![
            self.id.to_string(),
            time(self.created_at),
            size,
            self.path(),
            shortened(attributes(&self.attributes), 70),
        ]
    }
}

/// Prints every page of a list.
pub async fn list<T: Row + serde::de::DeserializeOwned>(
    request: Request,
    output: Output,
    if_empty: &str,
) -> Result<()> {
    let mut is_empty = true;
    let print = |rows: Vec<Reply<T>>| {
        let is_first = is_empty;
        is_empty &= rows.is_empty();
        output.rows(&rows, is_first)
    };
    request.pages(print).await?;
    if is_empty && !output.is_json {
        note(if_empty);
    }
    Ok(())
}

/// Prints a list that the API answers whole, and so takes no page size.
pub async fn unpaged_list<T: Row + serde::de::DeserializeOwned>(
    request: Request,
    output: Output,
    if_empty: &str,
) -> Result<()> {
    let page: Page<T> = request.json().await?;
    if page.items.is_empty() && !output.is_json {
        note(if_empty);
    }
    output.rows(&page.items, true)
}
