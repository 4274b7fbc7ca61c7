//! What the names in a query stand for.

use jiff::Timestamp;

use super::{Field, field::Vocabulary};
use crate::{CaseIds, Result};

/// What a query is about, and all else that its meaning depends on.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub(super) vocabulary: Vocabulary,
    pub(super) case_ids: CaseIds,
    /// A check-out that has expired by then matches nothing.
    pub(super) now: Timestamp,
}

impl Dialect {
    /// For a query about documents.
    pub fn documents(case_ids: CaseIds, now: Timestamp) -> Self {
        Self {
            vocabulary: Vocabulary::Documents,
            case_ids,
            now,
        }
    }

    /// For a query about cases, in which `status:open` is the case's own status.
    #[must_use]
    pub fn for_cases(self) -> Self {
        Self {
            vocabulary: Vocabulary::Cases,
            ..self
        }
    }

    /// For a query that was stored in format 1, when `@hold:x` and `@case.y:z` were plain words.
    #[must_use]
    pub fn of_format_1(self) -> Self {
        Self {
            vocabulary: Vocabulary::Format1,
            ..self
        }
    }

    pub(super) fn field(&self, name: &str) -> Result<Field> {
        Field::parse_in(name, self.vocabulary)
    }
}
