//! What each column of a manifest means.

use std::collections::{BTreeMap, HashMap};

use casestore_core::{AttributeValue, Result, Scalar};

use super::{
    file::Manifest,
    known::{Kind, Known, is_same},
    literals::is_nothing,
    row::{Cell, Row},
};
use crate::cells;

/// Returns false to stop the reading.
pub(super) type EachRow<'a> = &'a mut dyn FnMut(&Headings, Row) -> Result<bool>;

const MAX_COLUMNS: usize = 20_000;

const ATTRIBUTE_MARK: &str = "attr.";

/// The heading under which an attribute is read back as itself.
pub(crate) fn attribute_heading(name: &str, kind: Kind) -> String {
    let needs_mark =
        kind.find(name).is_some() || name.starts_with(ATTRIBUTE_MARK) || cells::inert(name) != name;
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
    known: BTreeMap<Known, usize>,
    clash: Option<(String, String)>,
    /// A file that separates cells with semicolons may well write a comma in numbers.
    pub has_semicolons: bool,
    /// A workbook keeps only 15 digits of a number.
    pub is_workbook: bool,
}

impl Headings {
    fn classify(&self, manifest: &Manifest, heading: &str) -> Column {
        let options = &manifest.options;
        // An export has its rules under headings of their own, so any other is an attribute.
        let kind = match manifest.kind {
            Kind::GovernedDocuments if self.has(Known::Id) && !self.has(Known::Line) => {
                Kind::Documents
            }
            kind => kind,
        };
        let heading = heading.trim();
        let heading = heading.strip_prefix('\'').unwrap_or(heading);
        if heading.is_empty() {
            return Column::Unnamed;
        }

        if manifest
            .text_file
            .as_ref()
            .is_some_and(|named| is_same(named, heading))
        {
            return Column::Known(Known::TextFile);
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
                .any(|(target, _)| manifest.kind.find(target) == Some(*known))
        };

        let mapping = options
            .columns
            .iter()
            .find(|(_, source)| is_same(source, heading));
        if let Some((target, _)) = mapping {
            return manifest
                .kind
                .find(target)
                .map_or_else(|| attribute(target), Column::Known);
        }
        match kind.find(heading) {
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
            let score = (headings.known.len(), row.cells.len());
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
        let column = self.classify(manifest, heading);
        let index = self.columns.len();
        let earlier = match &column {
            Column::Known(known) => self.known.insert(*known, index),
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
        let known = match self.classify(manifest, key) {
            Column::Known(known) => self.known.get(&known).copied(),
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
            .chain(&options.text_columns)
            .chain(&manifest.text_file);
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
            None if self.has(Known::RowKind) && manifest.kind != Kind::Cases => {
                Err(manifest.invalid("it lists cases, and not documents; add --cases"))
            }
            None => Ok(()),
        }
    }

    pub fn has(&self, known: Known) -> bool {
        self.known.contains_key(&known)
    }

    /// Whether casestore wrote the file, so that an apostrophe marks text.
    pub fn is_marked(&self) -> bool {
        self.is_export() || self.has(Known::Line)
    }

    /// Whether its rows came from a repository, and not from someone's spreadsheet.
    pub fn is_export(&self) -> bool {
        self.has(Known::Id) || (self.has(Known::RowKind) && !self.has(Known::Line))
    }

    /// Whether the heading says in so many words that its column is an attribute.
    pub fn is_named_attribute(&self, manifest: &Manifest, index: usize) -> bool {
        let heading = self.written[index].trim().trim_start_matches('\'');
        let is_mapped = |(target, source): &(String, String)| {
            is_same(source, heading) && !Kind::needs_governance(target)
        };
        heading.starts_with(ATTRIBUTE_MARK) || manifest.options.columns.iter().any(is_mapped)
    }

    pub fn cell<'a>(&self, row: &'a Row, known: Known) -> Option<(usize, &'a Cell)> {
        let index = *self.known.get(&known)?;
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

    /// As [`Self::text`], unless that is a word for nothing, such as `n/a`.
    pub fn stated<'a>(&self, row: &'a Row, known: Known) -> Option<&'a str> {
        self.text(row, known).filter(|text| !is_nothing(text))
    }

    /// The items of a cell that the file itself holds as a list.
    pub fn list<'a>(&self, row: &'a Row, known: Known) -> Option<Vec<&'a str>> {
        match self.cell(row, known)? {
            (_, Cell::Exact(AttributeValue::List(items))) => {
                Some(items.iter().map(Scalar::as_str).collect())
            }
            _ => None,
        }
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
