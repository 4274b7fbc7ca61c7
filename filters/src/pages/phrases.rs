//! Finding the words to redact. It would rather cover too much than too little.

use std::ops::Range;

use icu_normalizer::DecomposingNormalizerBorrowed;

/// A phrase of this many letters also counts inside a longer word, as "smith" does in "jsmith".
const DISTINCTIVE_LETTERS: usize = 5;

/// Phrases that are found whatever their letter case, accents, spaces, punctuation and line breaks.
pub struct Phrases(Vec<Vec<char>>);

struct Letter {
    folded: char,
    word: usize,
    /// Whether a word, or a part of one such as a number, may begin here.
    is_start: bool,
}

impl Phrases {
    /// One with no letter or digit is found nowhere.
    pub fn new<'a>(phrases: impl IntoIterator<Item = &'a String>) -> Self {
        let fold = |phrase: &String| {
            letters([phrase.as_str()])
                .iter()
                .map(|it| it.folded)
                .collect()
        };
        Self(phrases.into_iter().map(fold).collect())
    }

    /// Each match, as the position of its phrase and those of its words.
    pub(crate) fn find<'a>(
        &self,
        words: impl IntoIterator<Item = &'a str>,
    ) -> Vec<(usize, Range<usize>)> {
        let letters = letters(words);
        let mut matches = Vec::new();
        for (number, phrase) in self
            .0
            .iter()
            .enumerate()
            .filter(|(_, phrase)| !phrase.is_empty())
        {
            for (start, window) in letters.windows(phrase.len()).enumerate() {
                if !window.iter().map(|letter| &letter.folded).eq(phrase) {
                    continue;
                }
                let first = &window[0];
                let last = &window[phrase.len() - 1];
                let next = letters.get(start + phrase.len());
                let is_whole = first.is_start && next.is_none_or(|next| next.is_start);
                let is_distinctive = phrase.len() >= DISTINCTIVE_LETTERS;
                if is_whole || (is_distinctive && (first.is_start || first.word == last.word)) {
                    matches.push((number, first.word..last.word + 1));
                }
            }
        }
        matches
    }

    /// Whether `text` holds any of them.
    pub fn are_in(&self, text: &str) -> bool {
        !self.find(text.split_whitespace()).is_empty()
    }

    /// `text` with an ellipsis for each word that holds a part of one.
    pub fn hidden_in(&self, text: &str) -> String {
        let mut words: Vec<&str> = text.split_whitespace().collect();
        for (_, found) in self.find(words.clone()) {
            words[found].fill("…");
        }
        words.join(" ")
    }
}

fn letters<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<Letter> {
    let normalizer = DecomposingNormalizerBorrowed::new_nfkd();
    let mut letters = Vec::new();
    for (word, text) in words.into_iter().enumerate() {
        let mut previous = ' ';
        // Through capitals, so that ß is ss.
        let plain = normalizer.normalize(text).to_uppercase().to_lowercase();
        for c in plain.chars().filter(|c| !is_accent(*c)) {
            if c.is_alphanumeric() {
                letters.push(Letter {
                    folded: as_ocr_may_read(c),
                    word,
                    is_start: !continues(previous, c),
                });
            }
            previous = c;
        }
    }
    letters
}

fn is_accent(c: char) -> bool {
    // Latin, Greek and Cyrillic; Hebrew; Arabic.
    matches!(c, '\u{300}'..='\u{36F}' | '\u{5B0}'..='\u{5BD}' | '\u{64B}'..='\u{65F}')
}

/// Scripts with no capitals may have no spaces either, so a word of theirs can begin anywhere.
fn continues(previous: char, c: char) -> bool {
    (previous.is_lowercase() && c.is_lowercase()) || (previous.is_numeric() && c.is_numeric())
}

fn as_ocr_may_read(c: char) -> char {
    match c {
        '1' | 'i' => 'l',
        '0' => 'o',
        // Lam and alef, which a PDF also gives in either order where they are one ligature.
        '\u{644}' => '\u{627}',
        _ => c,
    }
}
