//! A word's other forms: its stems, and its spelling with `ue` for `ü`. Two words match if they share one,
//! or if one is a form of the other.
//!
//! Forms are terms and not words. So they take no positions in an index, and add nothing to a hit's rank,
//! which puts the exact form first. A word that is its stem and a common ending gets no term, since a query
//! can name the few such words itself. That spares two terms in three.

use std::{
    cell::{Cell, RefCell},
    hash::BuildHasher,
};

use foldhash::{HashSet, quality::RandomState};
use quick_cache::unsync::Cache;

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

const COMMON_ENDINGS: [&str; 5] = ["s", "e", "es", "ed", "ing"];

/// A few thousand words make up most text.
const CACHED_WORDS: usize = 30_000;

thread_local! {
    static STEMS: RefCell<Stems> = RefCell::new(Stems {
        hasher: RandomState::default(),
        by_word: Cache::new(CACHED_WORDS),
        documents: 0,
    });
}

/// The stems that words are indexed with. Stemming a word takes many times as long as looking it up.
struct Stems {
    hasher: RandomState,
    /// By a hash of the word and the languages, with the number of the last document that had it.
    by_word: Cache<u64, (Cell<u64>, Box<[String]>)>,
    documents: u64,
}

impl Stems {
    /// Calls `add` with the stems of a word, unless this document has had it before.
    #[inline]
    fn add(&mut self, word: &str, languages: Languages, add: impl FnMut(&String)) {
        let key = self.hasher.hash_one((word, languages));
        if let Some((document, stems)) = self.by_word.get(&key) {
            if document.replace(self.documents) != self.documents {
                stems.iter().for_each(add);
            }
            return;
        }
        let mut stems = Vec::new();
        languages.stems(word, |stem| {
            if !word
                .strip_prefix(stem)
                .is_some_and(|ending| COMMON_ENDINGS.contains(&ending))
            {
                stems.push(words::fold(stem));
            }
        });
        stems.iter().for_each(add);
        self.by_word
            .insert(key, (self.documents.into(), stems.into()));
    }
}

#[inline]
fn can_have_forms(word: &str) -> bool {
    match word.as_bytes() {
        [first, _, _, ..] if first.is_ascii() => first.is_ascii_alphabetic(),
        [_, _, _, ..] => !word.starts_with(words::is_unspaced),
        _ => false,
    }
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
    let mut others = of(word, spelling, languages);
    let shared = Vec::from_iter(others.iter().cloned().chain([word.to_owned()]));
    for form in &shared {
        for other in COMMON_ENDINGS.map(|ending| [form, ending].concat()) {
            languages.stems(&other, |stem| {
                others.extend((stem == form).then(|| other.clone()))
            });
        }
    }
    others.retain(|other| other != word);
    others.sort_unstable();
    others.dedup();

    let terms = shared.iter().map(|form| [FORM_TERMS, form].concat());
    let mut filters = vec![Filter::Terms(terms.collect())];
    filters.extend(others.into_iter().map(|other| Filter::Phrase(vec![other])));
    Filter::any(filters).unscored()
}

/// Adds the terms for the forms of a document's words.
pub(in crate::query) fn add(document: &mut Searchable, languages: Languages) {
    let Searchable {
        values,
        terms,
        words,
        text,
        accented,
        ..
    } = document;
    let mut add = |form: &str| terms.push(append(values, &[FORM_TERMS, form]));

    STEMS.with_borrow_mut(|stems| {
        stems.documents += 1;
        for lines in [&*words, &*text] {
            for word in lines
                .split_ascii_whitespace()
                .filter(|word| can_have_forms(word))
            {
                stems.add(word, languages, |stem| add(stem));
            }
        }
    });
    let mut seen = HashSet::default();
    for spelling in accented.split_ascii_whitespace() {
        if seen.insert(spelling) {
            forms_of_spelling(spelling, languages)
                .iter()
                .for_each(|form| add(form));
        }
    }
}
