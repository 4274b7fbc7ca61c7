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
    #[serde(default, skip_serializing_if = "MadeBy::is_unknown")]
    pub made_by: MadeBy,
}

/// What extracted a text. It is empty for supplied text, and for that of the first release.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct MadeBy {
    /// Each filter's name and version, such as `pdf 2`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// The optional programs that were used, such as `tesseract eng`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
    /// The optional programs that would have read more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_programs: Vec<String>,
}

impl MadeBy {
    pub(crate) fn is_unknown(&self) -> bool {
        self.filters.is_empty()
    }

    /// Whether one of `readers` was missing, or supersedes one that was used.
    pub(crate) fn is_outdated(&self, readers: &[String]) -> bool {
        let improves = |reader: &String| {
            let mut used = self.filters.iter().chain(&self.programs);
            used.any(|used| supersedes(reader, used))
                || self
                    .missing_programs
                    .iter()
                    .any(|missing| missing == name_and_detail(reader).0)
        };
        self.is_unknown() || readers.iter().any(improves)
    }
}

/// The detail is a filter's version, or the languages of OCR.
fn name_and_detail(reader: &str) -> (&str, &str) {
    reader.split_once(' ').unwrap_or((reader, ""))
}

fn supersedes(reader: &str, used: &str) -> bool {
    let (name, detail) = name_and_detail(reader);
    let (used_name, used_detail) = name_and_detail(used);
    let is_better = match (detail.parse::<u32>(), used_detail.parse()) {
        (Ok(version), Ok(used_version)) => version > used_version,
        _ => detail
            .split('+')
            .any(|language| !used_detail.split('+').any(|had| had == language)),
    };
    name == used_name && is_better
}

/// A part of a file whose words are not in its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct UnreadPart {
    /// Such as `scans.zip > letter.pdf > page 2`. It is empty for the file itself.
    pub part: String,
    /// Why it was not read.
    pub reason: String,
}

impl UnreadPart {
    /// The part, and why it was not read.
    pub fn new(part: String, reason: String) -> Self {
        Self { part, reason }
    }
}

/// Kept beside the content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Text {
    /// The version of the filters that extracted it.
    pub filter: u32,
    /// The `from`, `to`, `subject` and `date` of each message in the file.
    pub fields: Vec<(String, String)>,
    /// The filters and programs that extracted it.
    #[serde(default, skip_serializing_if = "MadeBy::is_unknown")]
    pub made_by: MadeBy,
    /// What they did not read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<UnreadPart>,
    /// The byte of the text at which each page ends. What follows the last is on no page.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub page_ends: Vec<usize>,
    /// The body, as plain text. It is stored last, so that its start can be read alone.
    pub text: String,
}

impl Text {
    /// What version `filter` of the filters extracted.
    pub fn new(filter: u32, fields: Vec<(String, String)>, text: String) -> Self {
        Self {
            filter,
            fields,
            text,
            ..Self::default()
        }
    }

    /// The page, from 1, that holds this byte of the text.
    pub(crate) fn page_at(&self, offset: usize) -> Option<u32> {
        let before = self.page_ends.partition_point(|end| *end <= offset);
        (before < self.page_ends.len()).then_some(before as u32 + 1)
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
    /// The parts of the file that were not read.
    #[serde(default)]
    pub unread: Vec<UnreadPart>,
    /// The byte of the text, in UTF-8, at which each page ends. What follows the last is on no page.
    #[serde(default)]
    pub page_ends: Vec<usize>,
    /// What extracted it.
    #[serde(default)]
    pub made_by: MadeBy,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_outdated_only_by_a_reader_that_it_used_or_lacked() {
        let list = |names: &[&str]| Vec::from_iter(names.iter().map(|name| name.to_string()));
        let made_by = MadeBy {
            filters: list(&["pdf 2"]),
            programs: list(&["tesseract eng+fra"]),
            missing_programs: list(&["readpst"]),
        };
        for (readers, is_outdated) in [
            (&["pdf 2", "tesseract eng"][..], false),
            (&["pdf 2", "office 3", "heif-convert"], false),
            (&["pdf 1", "tesseract fra+eng"], false),
            (&["pdf 3", "tesseract eng"], true),
            (&["pdf 2", "tesseract eng+deu"], true),
            (&["pdf 2", "readpst"], true),
        ] {
            assert_eq!(
                made_by.is_outdated(&list(readers)),
                is_outdated,
                "{readers:?}"
            );
        }
        assert!(MadeBy::default().is_outdated(&[]));
    }
}
