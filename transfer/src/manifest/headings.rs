//! What each column of a manifest means.

use std::collections::HashMap;

use casestore_core::Result;

use super::{
    file::Manifest,
    row::{Cell, Row},
};
use crate::cells;

/// Returns false to stop the reading.
pub(super) type EachRow<'a> = &'a mut dyn FnMut(&Headings, Row) -> Result<bool>;

const MAX_COLUMNS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Known {
    Case,
    File,
    Name,
    Folder,
    ExternalId,
    CreatedAt,
    CreatedBy,
    Sha256,
    Version,
    // The rest are written by an export or in a reject file.
    Id,
    MediaType,
    Groups,
    Line,
    Reason,
    Occurrence,
    Rest,
}

impl Known {
    const ALL: [(Self, &str); 16] = [
        (Self::Case, "case"),
        (Self::File, "file"),
        (Self::Name, "name"),
        (Self::Folder, "folder"),
        (Self::ExternalId, "external_id"),
        (Self::CreatedAt, "created_at"),
        (Self::CreatedBy, "created_by"),
        (Self::Sha256, "sha256"),
        (Self::Version, "version"),
        (Self::Id, "casestore_id"),
        (Self::MediaType, "casestore_media_type"),
        (Self::Groups, "casestore_groups"),
        (Self::Line, "casestore_line"),
        (Self::Reason, "casestore_reason"),
        (Self::Occurrence, "casestore_occurrence"),
        (Self::Rest, "casestore_rest"),
    ];

    pub fn heading(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    fn find(heading: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(_, name)| is_same(name, heading))
            .map(|(known, _)| *known)
    }
}

/// `External ID`, `external_id` and `ExternalId` are one heading.
fn is_same(a: &str, b: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars()
            .filter(|c| !c.is_whitespace() && !"_-\u{FEFF}\u{200B}".contains(*c))
            .flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

const ATTRIBUTE_MARK: &str = "attr.";

/// The heading under which an attribute is read back as itself.
pub(crate) fn attribute_heading(name: &str) -> String {
    let needs_mark = Known::find(name).is_some()
        || name.starts_with(ATTRIBUTE_MARK)
        || cells::inert(name) != name;
    let mark = if needs_mark { ATTRIBUTE_MARK } else { "" };
    cells::inert(&format!("{mark}{name}"))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Column {
    Known(Known),
    Attribute {
        name: String,
        is_text: bool,
    },
    /// It has no heading.
    Unnamed,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Headings {
    pub columns: Vec<Column>,
    pub written: Vec<String>,
    indexes: HashMap<String, usize>,
    known: [Option<usize>; Known::ALL.len()],
    clash: Option<(String, String)>,
    /// A file that separates cells with semicolons may well write a comma in numbers.
    pub has_semicolons: bool,
}

impl Headings {
    fn classify(manifest: &Manifest, heading: &str) -> Column {
        let options = &manifest.options;
        let heading = heading.trim();
        let heading = heading.strip_prefix('\'').unwrap_or(heading);
        if heading.is_empty() {
            return Column::Unnamed;
        }

        let is_text = options
            .text_columns
            .iter()
            .any(|text| is_same(text, heading));
        let attribute = |name: &str| Column::Attribute {
            name: name
                .strip_prefix(ATTRIBUTE_MARK)
                .unwrap_or(name)
                .replace(char::is_control, " "),
            is_text,
        };
        let is_taken = |known: &Known| {
            options
                .columns
                .iter()
                .any(|(target, _)| Known::find(target) == Some(*known))
        };

        let mapping = options
            .columns
            .iter()
            .find(|(_, source)| is_same(source, heading));
        if let Some((target, _)) = mapping {
            return Known::find(target).map_or_else(|| attribute(target), Column::Known);
        }
        match Known::find(heading) {
            Some(known) if !is_taken(&known) => Column::Known(known),
            _ => attribute(heading),
        }
    }

    /// The header among a file's first rows: the one with most known headings. The score ranks separators.
    pub fn find(manifest: &Manifest, rows: &[Row]) -> Option<(usize, Self, (usize, usize))> {
        let candidates = rows.iter().enumerate().rev().map(|(index, row)| {
            let mut headings = Self::default();
            let mut cells = row.cells.iter().peekable();
            while cells.peek().is_some() {
                let cell = cells.next_if(|(column, _)| *column == headings.columns.len());
                headings.push(manifest, cell.map_or("", |(_, cell)| cell.text()));
            }
            let score = (headings.known.iter().flatten().count(), row.cells.len());
            (index, headings, score)
        });
        candidates
            .filter(|(_, headings, _)| headings.has_required(manifest))
            .max_by_key(|(_, _, score)| score.0)
    }

    fn has_required(&self, manifest: &Manifest) -> bool {
        let names_document =
            self.has(Known::File) || self.has(Known::Name) || self.has(Known::ExternalId);
        self.has(Known::Case) || (manifest.has_case && names_document)
    }

    fn push(&mut self, manifest: &Manifest, heading: &str) -> usize {
        let column = Self::classify(manifest, heading);
        let index = self.columns.len();
        let earlier = match &column {
            Column::Known(known) => self.known[*known as usize].replace(index),
            Column::Attribute { name, .. } => self.indexes.insert(format!("\0{name}"), index),
            Column::Unnamed => None,
        };
        if self.clash.is_none()
            && let Some(earlier) = earlier
        {
            self.clash = Some((self.written[earlier].clone(), heading.to_owned()));
        }
        self.columns.push(column);
        self.written.push(heading.to_owned());
        index
    }

    /// The column for a key of a JSON object, whose rows may each spell it their own way.
    pub fn index_of(&mut self, manifest: &Manifest, key: &str) -> Result<usize> {
        if let Some(index) = self.indexes.get(key) {
            return Ok(*index);
        }
        if self.indexes.len() > 2 * MAX_COLUMNS {
            return Err(manifest.invalid(format_args!(
                "it has more than {MAX_COLUMNS} different keys; split it"
            )));
        }
        let known = match Self::classify(manifest, key) {
            Column::Known(known) => self.known[known as usize],
            Column::Attribute { name, .. } => self.indexes.get(&format!("\0{name}")).copied(),
            Column::Unnamed => None,
        };
        let index = known.unwrap_or_else(|| self.push(manifest, key));
        self.indexes.insert(key.to_owned(), index);
        Ok(index)
    }

    pub fn check(&self, manifest: &Manifest) -> Result<()> {
        let options = &manifest.options;
        let mut named = options
            .columns
            .iter()
            .map(|(_, heading)| heading)
            .chain(&options.text_columns);
        if let Some(absent) =
            named.find(|named| !self.written.iter().any(|heading| is_same(heading, named)))
        {
            return Err(manifest.invalid(format_args!(
                "it has no heading {absent:?}; its headings are {}",
                self.written.join(", ")
            )));
        }
        match &self.clash {
            Some((first, second)) => Err(manifest.invalid(format_args!(
                "the headings {first:?} and {second:?} name the same column; rename one"
            ))),
            None if !self.has_required(manifest) => Err(manifest.no_header()),
            None => Ok(()),
        }
    }

    pub fn has(&self, known: Known) -> bool {
        self.known[known as usize].is_some()
    }

    /// Whether casestore wrote the file, so that an apostrophe marks text.
    pub fn is_marked(&self) -> bool {
        self.has(Known::Id) || self.has(Known::Line)
    }

    pub fn cell<'a>(&self, row: &'a Row, known: Known) -> Option<(usize, &'a Cell)> {
        let index = self.known[known as usize]?;
        row.cells
            .iter()
            .find(|(column, _)| *column == index)
            .map(|(_, cell)| (index, cell))
    }

    pub fn text<'a>(&self, row: &'a Row, known: Known) -> Option<&'a str> {
        let text = self.cell(row, known)?.1.text();
        let text = match text.strip_prefix('\'') {
            Some(literal) if self.is_marked() => literal,
            _ => text.trim(),
        };
        if text.is_empty() { None } else { Some(text) }
    }

    /// A report repeats its header on each page.
    pub fn is_repeated_in(&self, row: &Row) -> bool {
        row.cells.len() > 1
            && row.cells.iter().all(|(column, cell)| {
                self.written
                    .get(*column)
                    .is_some_and(|heading| heading == cell.text())
            })
    }
}
