//! A manifest's file, the options for reading it, and the errors that name it.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use casestore_core::{Error, Result};
use jiff::tz::TimeZone;

use super::{
    conventions::{DateOrder, Decimal},
    known::Kind,
};

/// A header must be among this many first rows.
pub(super) const HEADER_ROWS: usize = 50;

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

pub(crate) struct Manifest {
    pub path: PathBuf,
    pub options: ManifestOptions,
    /// Whether rows need not name their case.
    pub has_case: bool,
    pub kind: Kind,
    /// The heading of a column of paths to ready-made text.
    pub text_file: Option<String>,
}

impl Manifest {
    pub fn invalid(&self, cause: impl std::fmt::Display) -> Error {
        Error::invalid(format!("cannot import {}: {cause}", self.path.display()))
    }

    pub(super) fn no_header(&self) -> Error {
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

pub(super) fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(unreadable(path))
}

pub(super) fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::io(format_args!("cannot read {}", path.display()), &cause)
}
