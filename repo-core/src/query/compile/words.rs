//! The clauses of a query that name no field.

use crate::{
    query::{
        Dialect, Filter, case_id_parts,
        field::Vocabulary,
        terms,
        text::{number_groups, word_forms},
    },
    words::{self, Link},
};

/// Text with no field and no quotes. Among cases, it may also be a part of an ID.
pub(in crate::query) fn bare(text: &str, dialect: &Dialect) -> Option<Filter> {
    let mut filters = vec![in_a_row(text.trim_end_matches('*'), text.ends_with('*'))?];
    if dialect.vocabulary == Vocabulary::Cases {
        filters.extend(case_id_parts::filter(text));
    }
    if !dialect.is_literal() {
        filters.extend(by_its_end(text));
    }
    if !text.contains('*') {
        filters.extend(number(text, dialect));
        if dialect.has_word_forms()
            && let [(word, spelling)] = &with_spellings(text)[..]
            && !word.starts_with(words::is_unspaced)
        {
            filters.push(word_forms::filter(word, spelling, dialect.languages));
        }
    }
    Some(Filter::any(filters))
}

/// The amount or the reference that the text is, in any grouping.
pub(in crate::query) fn number(text: &str, dialect: &Dialect) -> Option<Filter> {
    number_groups::filter(text).filter(|_| dialect.has_word_forms())
}

/// `*end` or `*middle*`.
fn by_its_end(text: &str) -> Option<Filter> {
    let part = text.strip_prefix('*')?.trim_matches('*');
    let [word] = &split(part)[..] else {
        return None;
    };
    let is_one_word =
        part.starts_with(char::is_alphanumeric) && !word.starts_with(words::is_unspaced);
    let after = if text.ends_with('*') { "*" } else { "" };
    is_one_word.then(|| Filter::of_pattern(&format!("*{word}{after}")))
}

/// The words of `text` in a row, the last of them perhaps as a prefix.
pub(in crate::query) fn in_a_row(text: &str, is_prefix: bool) -> Option<Filter> {
    let mut words = split(text);
    let last = words.last()?;
    let ends_in_pair = last.starts_with(words::is_unspaced) && !words::is_lone_character(last);
    if ends_in_pair || !(is_prefix || words::is_lone_character(last)) {
        return Some(Filter::Phrase(words));
    }
    let prefix = words.pop()?;
    // Engines differ in how far they expand a prefix inside a phrase, so a pair's term stands in.
    Some(match words.last() {
        Some(previous) => Filter::And(vec![
            Filter::prefix(terms::pair(previous, &prefix)),
            Filter::Phrase(words),
        ]),
        None => Filter::WordPrefix(prefix),
    })
}

/// Text in quotes. Engines agree on proximity only for two words, so each word must be near the one before it.
pub(in crate::query) fn phrase(text: &str, slop: u32, dialect: &Dialect) -> Option<Filter> {
    let mut parts = split(text);
    parts.dedup();
    if slop == 0 || parts.len() < 2 {
        let mut filters = vec![in_a_row(text, false)?];
        filters.extend(number(text, dialect));
        return Some(Filter::any(filters));
    }
    Some(Filter::all(
        parts
            .windows(2)
            .map(|pair| Filter::Near {
                first: pair[0].clone(),
                second: pair[1].clone(),
                slop,
            })
            .collect(),
    ))
}

fn split(text: &str) -> Vec<String> {
    let words = with_spellings(text).into_iter();
    words.map(|(word, _)| word).collect()
}

/// Each word, folded and as it was spelled.
pub(super) fn with_spellings(text: &str) -> Vec<(String, String)> {
    let text = words::normalize(text);
    let mut found = Vec::new();
    let mut last_link = Link::Apart;
    words::for_each(&text, |word| {
        found.push((word.text.to_owned(), text[word.span].to_owned()));
        last_link = word.link;
    });
    // A document's run may go on where the query's ends, so the closing lone character is dropped.
    if last_link == Link::Overlapping {
        found.pop();
    }
    found
}
