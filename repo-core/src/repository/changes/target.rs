//! Naming what to change, and the revision that the caller saw.

use crate::{CaseId, DocumentId, Error, ErrorKind, Result};

/// Which document to change, and on what terms.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Target<'a> {
    /// The case that holds the document.
    pub case: &'a CaseId,
    /// The document's ID.
    pub id: DocumentId,
    /// The change is refused unless the document is at this revision.
    pub revision: Option<u64>,
}

impl<'a> Target<'a> {
    /// The document, at whatever revision it has.
    pub fn new(case: &'a CaseId, id: DocumentId) -> Self {
        Self {
            case,
            id,
            revision: None,
        }
    }

    /// Makes the change fail with [`ErrorKind::Stale`] at any other revision. `None` takes any.
    #[must_use]
    pub fn at_revision(self, revision: Option<u64>) -> Self {
        Self { revision, ..self }
    }
}

pub(crate) fn check_revision(what: &str, revision: u64, expected: Option<u64>) -> Result<()> {
    if expected.is_none_or(|expected| expected == revision) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Stale,
        format!(
            "the {what} has changed, and is now at revision {revision}; fetch it again and repeat your change"
        ),
    ))
}
