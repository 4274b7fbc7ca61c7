//! The result of extracting text from a file.

use serde::{Deserialize, Serialize};

/// How an extraction ended.
///
/// The repository matches it exhaustively, so that no outcome can go unrecorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// All the text was extracted.
    Done,
    /// Some text is here, and a limit or an unreadable part kept the rest out.
    Truncated,
    /// The file holds no words.
    Empty,
    /// The file is encrypted, or needs a password.
    Encrypted,
    /// It has pictures of text that were not read. Any other text is here.
    NeedsOcr,
    /// No filter reads the file's format.
    Unsupported,
    /// The filter failed, crashed or timed out, or hit a limit before it found any text.
    Failed,
}

/// The text and fields extracted from one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Extraction {
    /// How the extraction ended.
    pub status: Status,
    /// Why the status is not [`Status::Done`], in words for a user.
    pub reason: Option<String>,
    /// The text, which is empty if no words were found.
    pub text: String,
    /// The `from`, `to`, `subject` and `date` of every message in the file, each with any number of values.
    pub fields: Vec<(String, String)>,
    /// The byte of the text at which each page ends. What follows the last is on no page.
    #[serde(default)]
    pub page_ends: Vec<usize>,
    /// What was not read.
    #[serde(default)]
    pub unread: Vec<Unread>,
    /// The name and version of each filter that was used, such as `pdf 2`.
    #[serde(default)]
    pub filters: Vec<String>,
    /// The optional programs that were used, such as `tesseract eng`.
    #[serde(default)]
    pub programs: Vec<String>,
    /// The optional programs that would have read more.
    #[serde(default)]
    pub missing_programs: Vec<String>,
}

/// A part of a file that was not read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unread {
    /// Such as `scans.zip > letter.pdf > page 2`. It is empty for the file itself.
    pub part: String,
    /// Why, in words for a user.
    pub reason: String,
}

impl Extraction {
    /// A result that has only a status and its reason.
    pub fn without_text(status: Status, reason: impl Into<String>) -> Self {
        Self {
            status,
            reason: Some(reason.into()),
            text: String::new(),
            fields: Vec::new(),
            page_ends: Vec::new(),
            unread: Vec::new(),
            filters: vec![crate::formats::NO_FILTER.to_owned()],
            programs: Vec::new(),
            missing_programs: Vec::new(),
        }
    }
}
