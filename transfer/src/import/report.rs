//! What an import tells its caller: events and totals.

use std::path::PathBuf;

use serde::Serialize;

/// What an import reports while it runs.
#[non_exhaustive]
pub enum Event<'a> {
    /// The totals so far, after each batch.
    Progress(&'a Summary),
    /// A row or file was passed over, such as a repeated header or a hidden file.
    Skipped {
        /// The row's line, as in `line 7`, or the file's path in the folder.
        place: &'a str,
        /// Why it was skipped.
        reason: &'a str,
    },
    /// Part of a row was not applied, though the rest was, or a column may not be read as it was meant.
    Warning {
        /// The row's line, the file's path in the folder, or the column.
        place: &'a str,
        /// What was not applied.
        reason: &'a str,
    },
    /// A row or file could not be imported.
    Rejected {
        /// The row's line, or the file's path in the folder.
        place: &'a str,
        /// What is wrong with it.
        reason: &'a str,
        /// Whether it also goes to the reject file.
        is_kept: bool,
    },
}

/// What an import has done so far.
///
/// `rows` is the sum of the counts from `stored` to `rejected`, and `bytes` of the sizes after it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Whether the counts only say what would happen.
    pub dry_run: bool,
    /// Rows of a manifest, or entries of a folder.
    pub rows: u64,
    /// Stored as new documents.
    pub stored: u64,
    /// Added as new versions of documents.
    pub versions: u64,
    /// Changed a document's metadata, with no new version.
    pub updated: u64,
    /// Imported before, and the same now.
    pub unchanged: u64,
    /// Changed at the source, but deleted here.
    pub gone: u64,
    /// Passed over; see [`Event::Skipped`].
    pub skipped: u64,
    /// Not imported; see [`Event::Rejected`].
    pub rejected: u64,
    /// The size of all the rows' files.
    pub bytes: u64,
    /// New content that was copied into the repository.
    pub bytes_stored: u64,
    /// New content that was linked where it lies.
    pub bytes_linked: u64,
    /// Content that the repository already had.
    pub bytes_unchanged: u64,
    /// The content of rows that were gone, skipped or rejected.
    pub bytes_left_out: u64,
    /// The file that holds the rejected rows, if one was written.
    pub reject_file: Option<PathBuf>,
    /// The root to import it with, if that is not its own folder.
    #[serde(skip)]
    pub root_for_rejects: Option<PathBuf>,
    /// How many cases were started.
    pub cases_started: u64,
    /// How many of those have no groups, so that everyone who is signed in can see them.
    pub cases_without_groups: u64,
    /// Rows that are new documents, though their external IDs are also under other cases.
    pub found_elsewhere: u64,
    /// Documents that were moved from another case, to the one that their row names.
    pub moved: u64,
    /// How each column of a manifest was read.
    pub columns: Vec<ColumnReading>,
    /// For an export, what became of the cases that it carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<Box<Summary>>,
}

/// How one column of a manifest was read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnReading {
    /// As the manifest has it.
    pub heading: String,
    /// The name of a known column, or of an attribute.
    pub read_as: String,
    /// Which of the two it is.
    pub is_attribute: bool,
    /// What its cells were taken for, such as `dates with the day first`.
    pub values: Option<String>,
}
