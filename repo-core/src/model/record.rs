//! A document as it is stored.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{access::CaseAccess, text::TextState};
use crate::{Document, Result, TextStatus, storage::stored};

/// A document with the state that only the repository sees.
///
/// It is stored as two lines of JSON, the state and then the document, so that a listing can send
/// the second line as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// The part that callers see.
    pub document: Document,
    pub(crate) state: State,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    pub sequence: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blake3: Option<String>,
    /// `None` until the filters have been over the content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextState>,
    /// How often its notes have changed. At 0 they need not be read.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub note_changes: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// The flag comes last, where a listing can see it without parsing anything.
#[derive(Serialize)]
struct FirstLine<'a> {
    #[serde(flatten)]
    state: &'a State,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_groups: bool,
}

impl Record {
    /// Rises whenever the document's index entry must change.
    pub fn sequence(&self) -> u64 {
        self.state.sequence
    }

    /// About how much memory it takes, which for many small attributes is several times its JSON.
    pub(crate) fn weight(&self) -> usize {
        const OVERHEAD: usize = 64;
        let document = &self.document;
        let values = document
            .attributes
            .values()
            .flat_map(|value| value.scalars())
            .map(|scalar| scalar.as_str());
        let names = document
            .attributes
            .keys()
            .chain(&document.groups)
            .chain(&document.folder)
            .map(String::as_str);
        let reasons = document.holds.iter().map(|hold| hold.reason.as_str());
        values
            .chain(names)
            .chain(reasons)
            .chain([document.name.as_str()])
            .map(|text| text.len() + OVERHEAD)
            .sum()
    }

    pub(crate) fn encode(&self) -> Result<Bytes> {
        let mut bytes = Vec::with_capacity(768);
        bytes.push(stored::FORMAT);
        stored::append_json(
            &mut bytes,
            &FirstLine {
                state: &self.state,
                has_groups: !self.document.groups.is_empty(),
            },
        )?;
        bytes.push(b'\n');
        stored::append_json(&mut bytes, &self.document)?;
        Ok(bytes.into())
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        let (state, document) = lines(bytes)?;
        Ok(Self {
            document: stored::from_json(document)?,
            state: stored::from_json(state)?,
        })
    }

    /// The document's JSON, unless it is hidden. Only one that has groups of its own is decoded.
    pub(crate) fn document_json(bytes: &Bytes, access: CaseAccess<'_>) -> Result<Option<Bytes>> {
        let (state, document) = lines(bytes)?;
        let groups = if says_it_has_groups(state) {
            stored::from_json::<Document>(document)?.groups
        } else {
            Vec::new()
        };
        Ok(access
            .sees_document(&groups)
            .then(|| bytes.slice_ref(document)))
    }
    /// `None` for a record with no content.
    pub fn text_status(&self) -> Option<TextStatus> {
        self.document.content.as_ref().map(|_| {
            self.state
                .text
                .as_ref()
                .map_or(TextStatus::Pending, |text| text.status)
        })
    }

    /// How much text [`Texts::read`](crate::Texts::read) will find.
    pub fn text_bytes(&self) -> u64 {
        self.state.text.as_ref().map_or(0, |text| text.bytes)
    }

    /// Whether it has, or has had, notes.
    pub fn may_have_notes(&self) -> bool {
        self.state.note_changes > 0
    }

    /// A hash of its text, if that was supplied and not extracted.
    pub(crate) fn supplied_text(&self) -> Option<u64> {
        self.state.text.as_ref()?.supplied
    }

    /// Whether `readers`, the filters and programs of a node, would read more than those that made its text.
    pub fn has_outdated_text(&self, readers: &[String]) -> bool {
        self.state.text.as_ref().is_some_and(|text| {
            text.supplied.is_none()
                && text.status != TextStatus::Pending
                && text.made_by.is_outdated(readers)
        })
    }

    /// Whether the filters have been over it, leaving at most OCR to do.
    pub fn is_filtered(&self) -> bool {
        self.state.text.is_some()
    }
}

pub(crate) fn says_it_has_groups(first_line: &[u8]) -> bool {
    first_line.ends_with(b"\"has_groups\":true}")
}

fn lines(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let body = stored::body(bytes)?;
    let end = body
        .iter()
        .position(|byte| *byte == b'\n')
        .ok_or_else(stored::damaged)?;
    Ok((&body[..end], &body[end + 1..]))
}
