//! Words by a pattern: for a word's end, and for the spellings near a word.
//!
//! An engine answers a pattern from its list of words, so an index is no larger for them.

use wildmatch::WildMatch;

use crate::{
    query::{Filter, Searchable},
    words,
};

/// Begins the term that stands for a pattern. No document has such a term.
pub(in crate::query) const PATTERN_TERMS: &str = "?";

impl Filter {
    pub(in crate::query) fn of_pattern(pattern: &str) -> Self {
        Self::Terms(vec![[PATTERN_TERMS, pattern].concat()])
    }

    /// If it asks for a word by a pattern, that pattern, which an engine must match against its words, unscored.
    /// `*` stands for any characters and `?` for one. No other character in it is ASCII punctuation.
    pub fn word_pattern(&self) -> Option<&str> {
        match self {
            Self::Terms(terms) if terms.len() == 1 => terms[0].strip_prefix(PATTERN_TERMS),
            _ => None,
        }
    }

    /// The documents with a word that is one slip away: a letter more, less or wrong, or two swapped.
    pub fn spelled_like(word: &str) -> Self {
        let mut letters: Vec<char> = words::fold(word).chars().collect();
        letters.retain(|c| !c.is_ascii_punctuation());
        let mut patterns = Vec::new();
        for place in 0..=letters.len() {
            let (before, rest) = letters.split_at(place);
            patterns.push([before, &['?'], rest].concat());
            if let [_, after @ ..] = rest {
                patterns.push([before, &['?'], after].concat());
                patterns.push([before, after].concat());
            }
            if let [first, second, after @ ..] = rest {
                patterns.push([before, &[*second, *first], after].concat());
            }
        }
        let filters = patterns
            .iter()
            .map(|pattern| Self::of_pattern(&String::from_iter(pattern)));
        Self::any(filters.collect())
    }

    /// Each of the document's words that one of its patterns matches, once.
    pub fn words_by_pattern<'a>(&self, document: &'a Searchable) -> Vec<&'a str> {
        let mut words: Vec<&str> = [&document.words, &document.text]
            .into_iter()
            .flat_map(|lines| lines.split_ascii_whitespace())
            .collect();
        words.sort_unstable();
        words.dedup();
        let patterns = self
            .wanted_leaves()
            .into_iter()
            .filter_map(Self::word_pattern);
        let patterns: Vec<_> = patterns.map(WildMatch::new).collect();
        words.retain(|word| patterns.iter().any(|pattern| pattern.matches(word)));
        words
    }
}
