//! What the names, words and dates in a query stand for.

use jiff::{Timestamp, tz::TimeZone};

use super::{Field, Languages, field::Vocabulary};
use crate::{CaseIds, Error, Result};

/// What a query is about, and all else that its meaning depends on.
#[derive(Clone, Debug)]
pub struct Dialect {
    pub(super) vocabulary: Vocabulary,
    pub(super) case_ids: CaseIds,
    /// It says which day `today` is. A check-out that has expired by then matches nothing.
    pub(super) now: Timestamp,
    pub(super) time_zone: TimeZone,
    pub(super) languages: Languages,
    pub(super) reading: Reading,
}

/// How much is made of what was typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    /// Words are exact, and only ISO dates and plain numbers are dates and numbers.
    Literal,
    /// Dates and amounts may be written in any way, and words are exact.
    ExactWords,
    /// The same, and `today` is refused, since the query must mean the same tomorrow.
    Stored,
    /// Words also match their other forms, and numbers their other groupings.
    Full,
}

impl Dialect {
    /// For a query about documents, with days in UTC and no stemming.
    pub fn documents(case_ids: CaseIds, now: Timestamp) -> Self {
        Self {
            vocabulary: Vocabulary::Documents,
            case_ids,
            now,
            time_zone: TimeZone::UTC,
            languages: Languages::NONE,
            reading: Reading::Full,
        }
    }

    /// For a query that is stored, whose meaning no setting may change.
    pub fn stored(case_ids: CaseIds) -> Self {
        Self {
            reading: Reading::Stored,
            // No stored query can name a check-out.
            ..Self::documents(case_ids, Timestamp::UNIX_EPOCH)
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

    /// With days that begin and end in this zone.
    #[must_use]
    pub fn in_time_zone(self, time_zone: TimeZone) -> Self {
        Self { time_zone, ..self }
    }

    /// With words stemmed as in these languages.
    #[must_use]
    pub fn in_languages(self, languages: Languages) -> Self {
        Self { languages, ..self }
    }

    /// For a query that was stored when `amount:>1,000` compared text, and words had no other forms.
    #[must_use]
    pub fn literal(self) -> Self {
        Self {
            reading: Reading::Literal,
            ..self
        }
    }

    /// For a query that was stored in format 1, when also `@hold:x` and `@case.y:z` were plain words.
    #[must_use]
    pub fn of_format_1(self) -> Self {
        Self {
            vocabulary: Vocabulary::Format1,
            ..self.literal()
        }
    }

    pub(super) fn is_literal(&self) -> bool {
        self.reading == Reading::Literal
    }

    pub(super) fn has_word_forms(&self) -> bool {
        self.reading == Reading::Full
    }

    pub(super) fn field(&self, name: &str) -> Result<Field> {
        match Field::parse_in(name, self.vocabulary)? {
            field if self.is_literal() && field.is("kind") => Err(Error::invalid(
                "there was no field @kind when the query was stored",
            )),
            field => Ok(field),
        }
    }
}
