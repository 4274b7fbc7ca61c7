//! What each column of a manifest means.

use std::collections::HashMap;

use casestore_core::Result;

use super::{Cell, Manifest, Row};
use crate::cells;

const MOST_COLUMNS: usize = 20_000;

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
    cells::inert(&format!(
        "{}{name}",
        if needs_mark { ATTRIBUTE_MARK } else { "" }
    ))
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
    places: HashMap<String, usize>,
    known: [Option<usize>; Known::ALL.len()],
    clash: Option<(String, String)>,
    /// A file that separates cells with semicolons may well write a comma in numbers.
    pub has_semicolons: bool,
}

impl Headings {
    fn meaning(manifest: &Manifest, heading: &str) -> Column {
        let options = &manifest.options;
        let heading = heading.trim();
        let heading = heading.strip_prefix('\'').unwrap_or(heading);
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
        match options
            .columns
            .iter()
            .find(|(_, source)| is_same(source, heading))
        {
            _ if heading.is_empty() => Column::Unnamed,
            Some((target, _)) => {
                Known::find(target).map_or_else(|| attribute(target), Column::Known)
            }
            None => Known::find(heading)
                .filter(|known| !is_taken(known))
                .map_or_else(|| attribute(heading), Column::Known),
        }
    }

    /// The header among a file's first rows: the one with most known headings. The score compares readings.
    pub fn find(manifest: &Manifest, rows: &[Row]) -> Option<(usize, Self, (usize, usize))> {
        let candidates = rows.iter().enumerate().rev().map(|(place, row)| {
            let mut headings = Self::default();
            let mut cells = row.cells.iter().peekable();
            while cells.peek().is_some() {
                let cell = cells.next_if(|(column, _)| *column == headings.columns.len());
                headings.push(manifest, cell.map_or("", |(_, cell)| cell.text()));
            }
            let score = (headings.known.iter().flatten().count(), row.cells.len());
            (place, headings, score)
        });
        candidates
            .filter(|(_, headings, _)| headings.is_enough(manifest))
            .max_by_key(|(_, _, score)| score.0)
    }

    fn is_enough(&self, manifest: &Manifest) -> bool {
        self.has(Known::Case)
            || manifest.has_case
                && [Known::File, Known::Name, Known::ExternalId]
                    .into_iter()
                    .any(|known| self.has(known))
    }

    fn push(&mut self, manifest: &Manifest, heading: &str) -> usize {
        let column = Self::meaning(manifest, heading);
        let place = self.columns.len();
        let earlier = match &column {
            Column::Known(known) => self.known[*known as usize].replace(place),
            Column::Attribute { name, .. } => self.places.insert(format!("\0{name}"), place),
            Column::Unnamed => None,
        };
        self.clash = self
            .clash
            .take()
            .or(earlier.map(|earlier| (self.written[earlier].clone(), heading.to_owned())));
        self.columns.push(column);
        self.written.push(heading.to_owned());
        place
    }

    /// The column for a key of a JSON object, whose rows may each spell it their own way.
    pub fn place_of(&mut self, manifest: &Manifest, key: &str) -> Result<usize> {
        if let Some(place) = self.places.get(key) {
            return Ok(*place);
        }
        if self.places.len() > 2 * MOST_COLUMNS {
            return Err(manifest.refusal(format_args!(
                "it has more than {MOST_COLUMNS} different keys; split it"
            )));
        }
        let known = match Self::meaning(manifest, key) {
            Column::Known(known) => self.known[known as usize],
            Column::Attribute { name, .. } => self.places.get(&format!("\0{name}")).copied(),
            Column::Unnamed => None,
        };
        let place = known.unwrap_or_else(|| self.push(manifest, key));
        self.places.insert(key.to_owned(), place);
        Ok(place)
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
            return Err(manifest.refusal(format_args!(
                "it has no heading {absent:?}; its headings are {}",
                self.written.join(", ")
            )));
        }
        match &self.clash {
            Some((first, second)) => Err(manifest.refusal(format_args!(
                "the headings {first:?} and {second:?} name the same column; rename one"
            ))),
            None if !self.is_enough(manifest) => Err(manifest.no_header()),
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
        let place = self.known[known as usize]?;
        row.cells
            .iter()
            .find(|(column, _)| *column == place)
            .map(|(_, cell)| (place, cell))
    }

    pub fn text<'a>(&self, row: &'a Row, known: Known) -> Option<&'a str> {
        let text = self.cell(row, known)?.1.text();
        Some(
            text.strip_prefix('\'')
                .filter(|_| self.is_marked())
                .unwrap_or(text.trim()),
        )
        .filter(|text| !text.is_empty())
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
