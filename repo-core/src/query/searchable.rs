//! A document as terms, words and column values.

use std::ops::Range;

use super::{
    Column, Field,
    terms::{self, Type},
    text::number_groups::NumberFinder,
};
use crate::words::{self, Link};

/// All that a query can see of a document.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Searchable {
    /// Terms and columns' values, end to end: an allocation for each would slow a crawl by a tenth.
    pub(super) values: String,
    pub(super) terms: Vec<Range<usize>>,
    /// Words of the name and attributes: spaces between words, and a line for each value. A phrase
    /// never runs from one line into the next.
    pub words: String,
    /// Words of the content, in the same form.
    pub text: String,
    pub(super) columns: Vec<(usize, Range<usize>)>,
    /// The words that lost an accent, as they were spelled, each followed by a space. Their other forms need it.
    pub(super) accented: String,
    /// The words of titles and subjects, whose other forms belong to those fields.
    pub(super) field_words: Vec<(Field, String)>,
}

impl Searchable {
    /// What the document sorts by: the lowest of its values for that field.
    pub fn sort_key(&self, column: &Column) -> Option<&str> {
        self.values(column).min()
    }

    /// The stored values of one field, which [`ColumnValue`](super::ColumnValue) can read.
    pub fn values(&self, column: &Column) -> impl Iterator<Item = &str> {
        self.columns()
            .map(|(_, value)| value)
            .filter(|value| value.starts_with(&column.prefix))
    }

    /// Whole values, matched exactly or by range.
    pub fn terms(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().map(|span| &self.values[span.clone()])
    }

    /// Values for sorting and facets, each with its column's number.
    pub fn columns(&self) -> impl Iterator<Item = (usize, &str)> {
        self.columns
            .iter()
            .map(|(number, span)| (*number, &self.values[span.clone()]))
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        self.values.len()
            + self.words.len()
            + self.text.len()
            + self.accented.len()
            + size_of_val(&self.terms[..])
            + size_of_val(&self.columns[..])
    }

    /// Adds a term for [`Filter::Terms`](super::Filter::Terms) and ranges to match.
    pub fn add_term(&mut self, term: &str) {
        self.terms.push(append(&mut self.values, &[term]));
    }

    pub(super) fn add_field_term(&mut self, field: &Field, kind: Type, key: &str) {
        let parts = terms::term_parts(field, kind, key);
        self.terms.push(append(&mut self.values, &parts));
    }

    pub(super) fn add_words(&mut self, text: &str) {
        append_line(&mut self.words, &mut self.accented, text, |parts| {
            self.terms.push(append(&mut self.values, parts));
        });
    }
}

pub(super) fn append(values: &mut String, parts: &[&str]) -> Range<usize> {
    let start = values.len();
    values.extend(parts.iter().copied());
    start..values.len()
}

/// Adds the words of `text` to `lines`, and reports the parts of each term for a joined pair or a grouped number.
pub(super) fn append_line(
    lines: &mut String,
    accented: &mut String,
    text: &str,
    mut term: impl FnMut(&[&str]),
) {
    let text = words::normalize(text);
    let is_ascii = text.is_ascii();
    let mut numbers = NumberFinder::new(&text);
    let mut previous: Option<usize> = None;
    words::for_each(&text, |word| {
        numbers.push(&word, |found, _| term(&[found]));
        if !is_ascii && !text.as_bytes()[word.span.clone()].is_ascii() {
            let spelling = &text[word.span.clone()];
            if spelling != word.text && !spelling.starts_with(words::is_unspaced) {
                accented.extend([spelling, " "]);
            }
        }
        if let Some(start) = previous
            && word.link == Link::Joined
        {
            term(&terms::pair_parts(&lines[start..], word.text));
        }
        if !lines.is_empty() {
            lines.push(if previous.is_some() { ' ' } else { '\n' });
        }
        previous = Some(lines.len());
        lines.push_str(word.text);
    });
    numbers.finish(|found, _| term(&[found]));
}
