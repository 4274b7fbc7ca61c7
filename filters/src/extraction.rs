//! What comes of a file.

use serde::{Deserialize, Serialize};

/// Matched exhaustively by the repository, so that no outcome can go unrecorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Done,
    /// Some text is here, and a limit or an unreadable part kept the rest out.
    Truncated,
    Empty,
    Encrypted,
    /// It has pictures of text that were not read. Any other text is here.
    NeedsOcr,
    Unsupported,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Extraction {
    pub status: Status,
    pub reason: Option<String>,
    pub text: String,
    /// An email's `from`, `to`, `subject` and `date`, each with any number of values.
    pub fields: Vec<(String, String)>,
}

impl Extraction {
    pub fn without_text(status: Status, reason: impl Into<String>) -> Self {
        Self {
            status,
            reason: Some(reason.into()),
            text: String::new(),
            fields: Vec::new(),
        }
    }
}
