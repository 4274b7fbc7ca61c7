//! Answers a [`Filter`] in memory: for case listings, index filters, and as the tests' oracle.

use wildmatch::WildMatch;

use super::{
    FieldGroup, Filter, Searchable,
    field::SEPARATOR,
    terms::{self, PAIR_TERMS},
    text::{number_groups::NUMBER_TERMS, patterns::PATTERN_TERMS, word_forms::FORM_TERMS},
};

impl Filter {
    /// Whether the document matches. Every search engine must give the same answer.
    pub fn matches(&self, document: &Searchable) -> bool {
        let mut lines = document
            .words
            .lines()
            .chain(document.text.lines())
            .map(|line| line.split(' ').collect::<Vec<_>>());
        if let Some(pattern) = self.word_pattern().map(WildMatch::new) {
            return lines.flatten().any(|word| pattern.matches(word));
        }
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

    /// Whether a document's text can have a say in it.
    pub(crate) fn looks_at_text(&self) -> bool {
        let is_of_words = |term: &str| {
            let kinds = [PAIR_TERMS, FORM_TERMS, NUMBER_TERMS, PATTERN_TERMS];
            kinds.iter().any(|start| term.starts_with(start))
        };
        self.has_leaf(&|leaf| {
            leaf.term()
                .is_none_or(|term| is_of_words(term) || FieldGroup::Text.has(term))
        })
    }

    /// Whether a document needs [`Searchable::add_word_forms`] for it.
    pub(super) fn has_word_forms(&self) -> bool {
        let is_form = |term: &str| {
            term.rsplit(SEPARATOR)
                .next()
                .is_some_and(|key| key.starts_with(FORM_TERMS))
        };
        self.has_leaf(&|leaf| leaf.term().is_some_and(is_form))
    }

    /// Whether it looks for word forms, grouped numbers, words of mail's fields, dates by time zone or `@kind`,
    /// which an older index has no terms for.
    pub fn needs_derived_terms(&self) -> bool {
        let is_derived = |term: &str| {
            term.starts_with(FORM_TERMS)
                || term.starts_with(NUMBER_TERMS)
                || terms::is_derived(term)
        };
        self.names_built_in("kind") || self.has_leaf(&|leaf| leaf.term().is_some_and(is_derived))
    }

    /// Whether a document matches whatever its text is. `None` if that depends on its text.
    pub(super) fn decide_without_text(&self, document: &Searchable) -> Option<bool> {
        // The status of the text is part of the record.
        self.decide(document, &|leaf| {
            !leaf.looks_at_text() || leaf.names_built_in("text")
        })
    }

    /// False if what all the documents of a case have in common rules them out.
    pub(super) fn may_match_given(&self, shared: impl FnOnce() -> Searchable) -> bool {
        let is_about_case =
            |leaf: &Self| leaf.names(FieldGroup::Case) || leaf.names_built_in("case");
        !is_about_case(self) || self.decide(&shared(), &is_about_case) != Some(false)
    }

    /// The answer from a part of a document, unless the rest could change it. `is_settled` says of a
    /// leaf that if it does not match this part, it matches nothing of the rest either.
    fn decide(&self, part: &Searchable, is_settled: &dyn Fn(&Self) -> bool) -> Option<bool> {
        let (filters, decisive) = match self {
            Self::And(filters) => (filters, false),
            Self::Or(filters) => (filters, true),
            Self::Not(filter) => return filter.decide(part, is_settled).map(|answer| !answer),
            leaf if leaf.matches(part) => return Some(true),
            leaf => return is_settled(leaf).then_some(false),
        };
        let mut answer = Some(!decisive);
        for filter in filters {
            match filter.decide(part, is_settled) {
                Some(one) if one == decisive => return Some(decisive),
                Some(_) => {}
                None => answer = None,
            }
        }
        answer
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
