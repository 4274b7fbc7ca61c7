//! A word's other forms: its stems, and its spelling with `ue` for `ü`. Two words match if they share one,
//! or if one is a form of the other.
//!
//! Forms are terms and not words. So they take no positions in an index, and add nothing to a hit's rank,
//! which puts the exact form first.

use foldhash::{HashSet, HashSetExt};

use super::field_words;
use crate::{
    query::{Filter, Languages, Searchable, searchable::append},
    words,
};

/// Begins the term for a form.
pub(in crate::query) const FORM_TERMS: &str = "=";

/// How people write these letters on a keyboard that lacks them.
const DIGRAPHS: [(char, &str); 5] = [
    ('ä', "ae"),
    ('ö', "oe"),
    ('ü', "ue"),
    ('ø', "oe"),
    ('å', "aa"),
];

fn can_have_forms(word: &str) -> bool {
    word.len() >= 3 && word.starts_with(|c: char| !c.is_ascii_digit() && !words::is_unspaced(c))
}

/// The forms that depend on a word's accents.
fn forms_of_spelling(spelling: &str, languages: Languages) -> Vec<String> {
    let lower = spelling.to_lowercase();
    let mut forms = Vec::new();
    languages.stems(&lower, |stem| forms.push(words::fold(stem)));

    let mut spelled_out = lower.clone();
    for (letter, digraph) in DIGRAPHS {
        spelled_out = spelled_out.replace(letter, digraph);
    }
    if spelled_out != lower {
        let spelled_out = words::fold(&spelled_out);
        languages.stems(&spelled_out, |stem| forms.push(words::fold(stem)));
        forms.push(spelled_out);
    }
    forms
}

/// All the other forms of a word, which was folded from `spelling`.
pub(in crate::query) fn of(word: &str, spelling: &str, languages: Languages) -> Vec<String> {
    let mut forms = Vec::new();
    if !spelling.is_ascii() {
        forms = forms_of_spelling(spelling, languages);
    }
    if can_have_forms(word) {
        languages.stems(word, |stem| forms.push(words::fold(stem)));
    }
    forms.retain(|form| form != word && !form.is_empty());
    forms.sort_unstable();
    forms.dedup();
    forms
}

/// The documents with another form of the word.
pub(in crate::query) fn filter(word: &str, spelling: &str, languages: Languages) -> Filter {
    if !can_have_forms(word) && spelling.is_ascii() {
        return Filter::NOTHING;
    }
    let forms = of(word, spelling, languages);
    let shared = forms.iter().map(String::as_str).chain([word]);
    let mut filters = vec![Filter::Terms(
        shared.map(|form| [FORM_TERMS, form].concat()).collect(),
    )];
    for form in forms {
        filters.push(Filter::Phrase(vec![form]).unscored());
    }
    Filter::any(filters)
}

/// Whether a document needs [`Searchable::add_word_forms`] for this filter.
pub(in crate::query) fn are_in(filter: &Filter) -> bool {
    filter.has_leaf(&|leaf| {
        leaf.term()
            .is_some_and(|term| term.starts_with(FORM_TERMS) || field_words::is_form(term))
    })
}

impl Searchable {
    /// Adds the other forms of all its words. Without them, a query finds `invoice` but not `invoices`.
    pub fn add_word_forms(&mut self, languages: Languages) {
        let Self {
            values,
            terms,
            words,
            text,
            accented,
            ..
        } = self;
        let mut add = |form: &str| terms.push(append(values, &[FORM_TERMS, form]));

        let mut seen = HashSet::with_capacity((text.len() / 12).min(4096) + 8);
        for word in words
            .split_ascii_whitespace()
            .chain(text.split_ascii_whitespace())
        {
            if can_have_forms(word) && seen.insert(word) {
                languages.stems(word, |stem| match stem.is_ascii() {
                    true => add(stem),
                    false => add(&words::fold(stem)),
                });
            }
        }
        for spelling in accented.split_ascii_whitespace() {
            if seen.insert(spelling) {
                forms_of_spelling(spelling, languages)
                    .iter()
                    .for_each(|form| add(form));
            }
        }
        field_words::add_forms(self, languages);
    }
}
