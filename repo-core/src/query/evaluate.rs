//! Answers a [`Filter`] in memory: for case listings, index filters, and as the tests' oracle.

use super::{Filter, Searchable};

impl Filter {
    /// Whether the document matches. Every search engine must give the same answer.
    pub fn matches(&self, document: &Searchable) -> bool {
        let mut lines = document
            .words
            .lines()
            .chain(document.text.lines())
            .map(|line| line.split(' ').collect::<Vec<_>>());
        match self {
            Self::And(filters) => filters.iter().all(|filter| filter.matches(document)),
            Self::Or(filters) => filters.iter().any(|filter| filter.matches(document)),
            Self::Not(filter) => !filter.matches(document),
            Self::Terms(terms) => document
                .terms()
                .any(|term| terms.iter().any(|wanted| wanted == term)),
            Self::Range { from, to } => document
                .terms()
                .any(|term| from.as_str() <= term && term < to.as_str()),
            Self::Phrase(_) | Self::Near { .. } | Self::WordPrefix(_) => {
                lines.any(|line| (0..line.len()).any(|at| self.words_at(&line, at).is_some()))
            }
        }
    }

    /// If this is a match on words and one is anchored at `at`, the positions that it covers.
    pub(super) fn words_at(&self, line: &[impl AsRef<str>], at: usize) -> Option<Vec<usize>> {
        let word = |position: usize| line.get(position).map(AsRef::as_ref);
        match self {
            Self::Phrase(words) => {
                let is_match = words
                    .iter()
                    .zip(at..)
                    .all(|(wanted, position)| word(position) == Some(wanted));
                is_match.then(|| (at..at + words.len()).collect())
            }
            Self::WordPrefix(prefix) => word(at)?.starts_with(prefix).then(|| vec![at]),
            Self::Near {
                first,
                second,
                slop,
            } if word(at)? == first => {
                let mut near = (at + 1).saturating_sub(*slop as usize)..=at + 1 + *slop as usize;
                near.find(|position| word(*position) == Some(second))
                    .map(|position| vec![at, position])
            }
            _ => None,
        }
    }
}
