//! A parsed query.

use super::{FieldGroup, terms::LAST_CHARACTER};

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
        filters.retain(|filter| *filter != Self::NOTHING);
        if filters.len() == 1 {
            filters.remove(0)
        } else {
            Self::Or(filters)
        }
    }

    /// Both this and `other`, as one flat list.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match self {
            Self::And(mut filters) => {
                filters.push(other);
                Self::all(filters)
            }
            first => Self::And(vec![first, other]),
        }
    }

    /// Whether it names any of these fields.
    pub fn names(&self, group: FieldGroup) -> bool {
        self.has_leaf(&|leaf| leaf.term().is_some_and(|term| group.has(term)))
    }

    /// Whether it names this built-in field.
    pub(crate) fn names_built_in(&self, name: &str) -> bool {
        let start = format!("@{name}{}", super::field::SEPARATOR);
        self.has_leaf(&|leaf| leaf.term().is_some_and(|term| term.starts_with(&start)))
    }

    pub(super) fn has_leaf(&self, is_wanted: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            Self::And(filters) | Self::Or(filters) => {
                filters.iter().any(|filter| filter.has_leaf(is_wanted))
            }
            Self::Not(filter) => filter.has_leaf(is_wanted),
            leaf => is_wanted(leaf),
        }
    }

    /// For a match on terms, one that shows which field they belong to.
    pub(super) fn term(&self) -> Option<&str> {
        match self {
            Self::Terms(terms) => terms.first().map(String::as_str),
            Self::Range { from, .. } => Some(from),
            _ => None,
        }
    }

    pub(super) fn prefix(prefix: String) -> Self {
        Self::Range {
            to: format!("{prefix}{LAST_CHARACTER}"),
            from: prefix,
        }
    }

    /// The same matches, which add nothing to a hit's rank. An engine need not know that, since it never
    /// scores what a filter excludes, but [`Self::as_unscored`] lets it spare itself both exclusions.
    pub(super) fn unscored(self) -> Self {
        Self::Not(Self::Not(self.into()).into())
    }

    /// The filter inside a double negation, which must match and must not be scored.
    pub fn as_unscored(&self) -> Option<&Self> {
        let Self::Not(inner) = self else { return None };
        match &**inner {
            Self::Not(filter) => Some(filter),
            _ => None,
        }
    }

    /// The matches that a hit may have, as opposed to those that it must not have.
    pub(super) fn wanted_leaves(&self) -> Vec<&Self> {
        match self {
            Self::And(filters) | Self::Or(filters) => {
                filters.iter().flat_map(Self::wanted_leaves).collect()
            }
            Self::Not(_) => self.as_unscored().map_or(Vec::new(), Self::wanted_leaves),
            leaf => vec![leaf],
        }
    }

    /// The matches on words that give a hit its rank.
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
