//! A parsed query.

use super::terms::LAST_CHARACTER;

/// A parsed query: the few kinds of match that an engine must answer.
///
/// Engines match on it exhaustively, so that a new kind cannot be silently ignored by one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Filter {
    /// All of them. With none, every document.
    And(Vec<Filter>),
    /// Any of them. With none, no document.
    Or(Vec<Filter>),
    /// Every document that this filter does not match.
    Not(Box<Filter>),
    /// Any of these terms.
    Terms(Vec<String>),
    /// Any term from `from` up to, but not including, `to`.
    Range {
        /// The lower bound, inclusive.
        from: String,
        /// The upper bound, exclusive.
        to: String,
    },
    /// One or more words in a row.
    Phrase(Vec<String>),
    /// `second`, at most `slop` positions away from its place just after `first`. They differ.
    Near {
        /// The word that distance is measured from.
        first: String,
        /// The word that must be near it.
        second: String,
        /// How many positions `second` may be out of place, in either direction.
        slop: u32,
    },
    /// Any word with this prefix.
    WordPrefix(String),
}

impl Filter {
    /// Matches every document.
    pub const EVERYTHING: Self = Self::And(Vec::new());
    /// Matches no document.
    pub const NOTHING: Self = Self::Or(Vec::new());

    pub(super) fn all(mut filters: Vec<Self>) -> Self {
        if filters.len() == 1 {
            filters.remove(0)
        } else {
            Self::And(filters)
        }
    }

    pub(super) fn any(mut filters: Vec<Self>) -> Self {
        if filters.len() == 1 {
            filters.remove(0)
        } else {
            Self::Or(filters)
        }
    }

    pub(super) fn prefix(prefix: String) -> Self {
        Self::Range {
            to: format!("{prefix}{LAST_CHARACTER}"),
            from: prefix,
        }
    }

    /// The matches on words that a hit may have, as opposed to those that it must not have.
    pub fn wanted_words(&self) -> Vec<&Self> {
        match self {
            Self::And(filters) | Self::Or(filters) => {
                filters.iter().flat_map(Self::wanted_words).collect()
            }
            Self::Phrase(_) | Self::Near { .. } | Self::WordPrefix(_) => vec![self],
            Self::Not(_) | Self::Terms(_) | Self::Range { .. } => Vec::new(),
        }
    }
}
