//! One thing that a snippet may mark, and where a text has it.

use wildmatch::WildMatch;

use super::passage::Tokenized;
use crate::{
    query::{
        Filter, Languages,
        text::{
            number_groups::NUMBER_TERMS,
            word_forms::{self, FORM_TERMS},
        },
    },
    words,
};

pub(super) enum Mark {
    /// A phrase, words near each other, or a prefix.
    Words(Filter),
    /// A word that has one of these forms.
    Forms(Vec<String>),
    /// A word by a pattern, and the letters that it must hold.
    Pattern(WildMatch, String),
    /// A grouped number, by its term.
    Number(String),
}

impl Mark {
    /// `None` for a match that is not on words.
    pub fn of(leaf: &Filter) -> Option<Self> {
        if let Some(pattern) = leaf.word_pattern() {
            let letters = pattern.trim_matches('*').to_owned();
            return Some(Self::Pattern(WildMatch::new(pattern), letters));
        }
        match (leaf, leaf.term()) {
            (Filter::Terms(terms), Some(term)) if term.starts_with(FORM_TERMS) => {
                let forms = terms
                    .iter()
                    .filter_map(|term| term.strip_prefix(FORM_TERMS));
                Some(Self::Forms(forms.map(str::to_owned).collect()))
            }
            (_, Some(term)) if term.starts_with(NUMBER_TERMS) => {
                Some(Self::Number(term.to_owned()))
            }
            (_, Some(_)) => None,
            (_, None) => Some(Self::Words(leaf.clone())),
        }
    }

    pub fn is_ascii(&self) -> bool {
        match self {
            Self::Words(Filter::Phrase(words)) | Self::Forms(words) => {
                words.iter().all(|word| word.is_ascii())
            }
            Self::Words(_) | Self::Pattern(..) => false,
            Self::Number(_) => true,
        }
    }

    /// A cheap substring test on lower-case text, which ignores word order.
    pub fn may_be_in(&self, text: &str) -> bool {
        match self {
            Self::Words(Filter::Phrase(words)) => {
                words.iter().all(|word| contains_word(text, word, false))
            }
            Self::Words(Filter::Near { first, second, .. }) => {
                contains_word(text, first, false) && contains_word(text, second, false)
            }
            Self::Words(Filter::WordPrefix(prefix)) => contains_word(text, prefix, true),
            Self::Words(_) => false,
            // A stem may end otherwise than its word, as "happi" does.
            Self::Forms(forms) => forms.iter().any(|form| {
                let start = form.floor_char_boundary(form.len().saturating_sub(1).max(2));
                contains_word(text, &form[..start], true)
            }),
            Self::Pattern(_, letters) => text.contains(letters),
            Self::Number(term) => {
                let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
                digits(text).contains(&digits(term))
            }
        }
    }

    /// Calls `found` with the positions of the words of each match.
    pub fn find(
        &self,
        text: &Tokenized<'_>,
        words: &[&str],
        languages: Languages,
        mut found: impl FnMut(Vec<usize>),
    ) {
        let mut each_word = |is_match: &dyn Fn(usize) -> bool| {
            (0..words.len())
                .filter(|at| is_match(*at))
                .for_each(|at| found(vec![at]));
        };
        match self {
            Self::Forms(wanted) => each_word(&|at| {
                // Few words need stemming, since a form begins as its word does.
                let begins_alike = |form: &String| {
                    let mut letters = form.bytes().zip(words[at].bytes()).map(|(a, b)| a == b);
                    letters.next() == Some(true)
                        && (letters.next() != Some(false) || !text.spelling(at).is_ascii())
                };
                wanted.iter().any(begins_alike)
                    && word_forms::of(words[at], text.spelling(at), languages)
                        .iter()
                        .any(|form| wanted.contains(form))
            }),
            Self::Words(Filter::Phrase(wanted)) if wanted.len() == 1 => {
                let positions = words
                    .iter()
                    .zip(0..)
                    .filter(|(word, _)| **word == wanted[0]);
                positions.for_each(|(_, at)| found(vec![at]));
            }
            Self::Pattern(pattern, _) => each_word(&|at| pattern.matches(words[at])),
            Self::Words(filter) => (0..words.len())
                .filter_map(|at| filter.words_at(words, at))
                .for_each(found),
            Self::Number(wanted) => {
                let numbers = text.numbers.iter().filter(|(term, _)| term == wanted);
                numbers.for_each(|(_, positions)| found(positions.clone().collect()));
            }
        }
    }
}

/// Whether lower-case text holds a word, other than in the middle of a longer one.
fn contains_word(text: &str, word: &str, is_prefix: bool) -> bool {
    let joins = |neighbour: Option<&u8>, edge: Option<&u8>| {
        neighbour.zip(edge).is_some_and(|(a, b)| {
            (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
                || (a.is_ascii_digit() && b.is_ascii_digit())
        })
    };
    let text = text.as_bytes();
    let word = word.as_bytes();
    memchr::memmem::find_iter(text, word).any(|start| {
        let is_cut = is_prefix || word.len() >= words::WORD_BYTES;
        !joins(text[..start].last(), word.first())
            && (is_cut || !joins(text.get(start + word.len()), word.last()))
    })
}
