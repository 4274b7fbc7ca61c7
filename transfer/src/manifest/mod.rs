//! A manifest as rows of cells under headings, whatever its format.

mod dates;
mod delimited;
mod headings;
mod json_lines;
mod numbers;
mod values;
mod workbook;

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use casestore_core::{AttributeValue, Error, Result};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::{dates::DateOrder, numbers::Decimal};
pub(crate) use self::{
    headings::{Column, Headings, Known, attribute_heading},
    values::{ColumnFormats, TableStats, stays_text},
};

/// A header must be among this many first rows.
const HEADER_ROWS: usize = 50;
const ROW_BYTES: usize = 4 * 1024 * 1024;

/// How to read a manifest. What is not set here is inferred from the file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ManifestOptions {
    /// A known column or an attribute's name, and the heading that stands for it.
    pub columns: Vec<(String, String)>,
    /// Headings whose cells are never numbers, dates or booleans.
    pub text_columns: Vec<String>,
    /// The decimal mark, for columns whose numbers could be read with either.
    pub decimal: Option<Decimal>,
    /// The order of day and month, for columns whose dates could be read in either.
    pub date_order: Option<DateOrder>,
    /// For times that name none. UTC by default.
    pub time_zone: Option<TimeZone>,
    /// The text encoding's label, such as `windows-1252`. A byte-order mark overrides it.
    pub encoding: Option<String>,
    /// The sheet to read in a workbook. By default, the one visible sheet that has a header.
    pub sheet: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Cell {
    /// As someone wrote it.
    Written(String),
    /// Typed by the file itself.
    Exact(AttributeValue),
}

impl Cell {
    pub fn text(&self) -> &str {
        match self {
            Self::Written(text) => text,
            Self::Exact(value) => value.scalars().first().map_or("", |scalar| scalar.as_str()),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Row {
    pub line: u64,
    /// Those that are not blank, each with its column's number.
    pub cells: Vec<(usize, Cell)>,
    /// Why it could not be read.
    pub fault: Option<String>,
}

/// Returns false to stop the reading.
type EachRow<'a> = &'a mut dyn FnMut(&Headings, Row) -> Result<bool>;

pub(crate) struct Manifest {
    pub path: PathBuf,
    pub options: ManifestOptions,
    /// Whether rows need not name their case.
    pub has_case: bool,
}

impl Manifest {
    /// Calls `each` for every row that is not blank. The headings may grow as rows bring new ones.
    pub fn read(&self, each: EachRow<'_>) -> Result<Headings> {
        let mut start = Vec::new();
        open(&self.path)?
            .take(512)
            .read_to_end(&mut start)
            .map_err(unreadable(&self.path))?;
        let first = start.iter().find(|byte| byte.is_ascii_graphic());

        let headings = if start.starts_with(b"PK\x03\x04") {
            workbook::read(self, each)?
        } else if start.starts_with(b"\xD0\xCF\x11\xE0") {
            return Err(self.invalid("it is an old or password-protected Office file; save it as .xlsx or CSV, with no password"));
        } else if first == Some(&b'[') && is_json_list(&start) {
            return Err(
                self.invalid("it is a JSON list; write one object a line, as `jq -c '.[]'` does")
            );
        } else if first == Some(&b'{') || json_lines::has_objects(self)? {
            json_lines::read(self, each)?
        } else {
            delimited::read(self, each)?
        };
        headings.check(self)?;
        Ok(headings)
    }

    pub fn invalid(&self, cause: impl std::fmt::Display) -> Error {
        Error::invalid(format!("cannot import {}: {cause}", self.path.display()))
    }

    fn no_header(&self) -> Error {
        let wanted = if self.has_case {
            "file, name or external_id"
        } else {
            "case"
        };
        self.invalid(format_args!(
            "none of its first {HEADER_ROWS} rows has the heading {wanted}; add one, or name yours as in --column case=\"Claim No\". To store one file, use `casestore put`"
        ))
    }
}

/// As opposed to a title or a heading in brackets.
fn is_json_list(start: &[u8]) -> bool {
    matches!(
        start.iter().filter(|byte| byte.is_ascii_graphic()).nth(1),
        None | Some(b'{' | b'[' | b']')
    )
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(unreadable(path))
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::io(format_args!("cannot read {}", path.display()), &cause)
}
