//! The text inside a document, and how its extraction went.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How the extraction of a document's text went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TextStatus {
    /// It has not been extracted yet.
    Pending,
    /// All of it was extracted.
    Done,
    /// A limit or an unreadable part kept some of it out.
    Truncated,
    /// The content holds no text.
    Empty,
    /// The content is encrypted, so it cannot be read.
    Encrypted,
    /// The content is a scan or a picture, which only OCR can read.
    NeedsOcr,
    /// No filter reads this format.
    Unsupported,
    /// The filters could not read the content.
    Failed,
}

impl TextStatus {
    /// `Pending` is first, since it turns into the others.
    pub const ALL: &[Self] = &[
        Self::Pending,
        Self::Done,
        Self::Truncated,
        Self::Empty,
        Self::Encrypted,
        Self::NeedsOcr,
        Self::Unsupported,
        Self::Failed,
    ];

    /// As `@text:` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Done => "done",
            Self::Truncated => "truncated",
            Self::Empty => "empty",
            Self::Encrypted => "encrypted",
            Self::NeedsOcr => "needs_ocr",
            Self::Unsupported => "unsupported",
            Self::Failed => "failed",
        }
    }
}

/// Kept in the record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TextState {
    pub status: TextStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The size of the stored text. At zero, none is stored.
    pub bytes: u64,
    /// A hash of the text, if it was supplied and not extracted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supplied: Option<u64>,
}

/// Kept beside the content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Text {
    /// The version of the filters that extracted it.
    pub filter: u32,
    /// An email's `from`, `to`, `subject` and `date`.
    pub fields: Vec<(String, String)>,
    /// The body, as plain text.
    pub text: String,
}

impl Text {
    /// What version `filter` of the filters extracted.
    pub fn new(filter: u32, fields: Vec<(String, String)>, text: String) -> Self {
        Self {
            filter,
            fields,
            text,
        }
    }
}

/// The text that was extracted from a document's content.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DocumentText {
    /// How the extraction went.
    pub status: TextStatus,
    /// Why there is no text, or not all of it.
    pub reason: Option<String>,
    /// The plain text, which is empty if there is none.
    pub text: String,
}
