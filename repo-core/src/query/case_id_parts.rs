//! Finding a case by any part of its ID, whatever separators either is written with.

use super::{Filter, field::SEPARATOR};
use crate::{model::case_id::fold_case, words};

/// Anything shorter is in nearly every ID, and matches only as a whole word.
const SHORTEST: usize = 3;
/// Parts up to this long are terms of their own. As prefixes, each would cover a term of every case.
const LONGEST_EXACT: usize = 4;

fn term(part: &[char]) -> String {
    ['%', 'i', SEPARATOR].iter().chain(part).collect()
}

fn letters_and_digits(text: &str) -> Vec<char> {
    let normalized = fold_case(&words::normalize(text));
    normalized.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The short parts of an ID, and each of its longer endings.
pub(super) fn terms(id: &str) -> Vec<String> {
    let id = letters_and_digits(id);
    let mut terms = Vec::new();
    for length in SHORTEST..=LONGEST_EXACT {
        terms.extend(id.windows(length).map(term));
    }
    for start in 0..id.len().saturating_sub(LONGEST_EXACT) {
        terms.push(term(&id[start..]));
    }
    terms
}

/// The cases whose IDs contain this text. `None` if it is too short.
pub(super) fn filter(text: &str) -> Option<Filter> {
    let part = letters_and_digits(text);
    match part.len() {
        ..SHORTEST => None,
        SHORTEST..=LONGEST_EXACT => Some(Filter::Terms(vec![term(&part)])),
        _ => Some(Filter::prefix(term(&part))),
    }
}
