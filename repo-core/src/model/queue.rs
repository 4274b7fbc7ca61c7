//! The queues of the outbox.

use std::fmt;

/// One queue of the outbox. Separate queues keep one kind of work from starving another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Queue {
    /// Changes that people wait for, on their way to the indexes.
    Live,
    /// The changes of imports, merges and other bulk work.
    Bulk,
    /// Content whose text is to be extracted.
    Text,
    /// The same, from bulk work.
    BulkText,
    /// Content that needs OCR.
    Ocr,
    /// Purged documents whose content may not be erased yet.
    Erase,
    /// Changes that wait for one generation of an index.
    Parked(String),
    /// Cases that have changed, whose documents are indexed with their old fields.
    Cases,
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live => f.write_str("live"),
            Self::Bulk => f.write_str("bulk"),
            Self::Cases => f.write_str("cases"),
            Self::Text => f.write_str("text"),
            Self::BulkText => f.write_str("bulk-text"),
            Self::Ocr => f.write_str("ocr"),
            Self::Erase => f.write_str("erase"),
            Self::Parked(generation) => write!(f, "parked:{generation}"),
        }
    }
}

impl Queue {
    /// The queues of text extraction, in the order that a document passes through them.
    pub const TEXT: [Self; 3] = [Self::Text, Self::BulkText, Self::Ocr];
}
