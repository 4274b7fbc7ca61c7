//! Word breaking, done once here so that every engine finds the same matches.
//!
//! Letter case, accents and the digits of every script are folded. Identifiers break at punctuation and between letters and
//! digits. Scripts written without spaces become overlapping pairs of characters, followed by the
//! run's last character alone, so that every character begins some word.

use std::{borrow::Cow, ops::Range};

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::{
    CodePointMapData,
    props::{GeneralCategory, GeneralCategoryGroup},
};

/// Longer words are cut, in documents and queries alike.
pub(crate) const WORD_BYTES: usize = 64;

/// A word, as [`for_each`] finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Word<'a> {
    /// The word, with letter case and accents folded.
    pub text: &'a str,
    /// Its byte range in the text that was given to [`for_each`].
    pub span: Range<usize>,
    /// How it follows the word before it.
    pub link: Link,
}

/// How a word follows the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// After white space.
    Apart,
    /// As the next part of an identifier, or the start of an unspaced run.
    Joined,
    /// Sharing a character with it, inside an unspaced run.
    Overlapping,
}

/// The form of a text that [`for_each`] expects.
pub fn normalize(text: &str) -> Cow<'_, str> {
    // Normalising would make these into letters of the word before them.
    const TRADE_MARKS: [char; 2] = ['™', '℠'];
    let normalizer = ComposingNormalizerBorrowed::new_nfkc();
    if text.is_ascii() {
        Cow::Borrowed(text)
    } else if TRADE_MARKS.iter().any(|mark| text.contains(*mark)) {
        let unmarked = text.replace(TRADE_MARKS, "\u{200B}");
        Cow::Owned(normalizer.normalize(&unmarked).into_owned())
    } else {
        normalizer.normalize(text)
    }
}

/// Calls `visit` with each word of a [`normalize`]d text.
pub fn for_each(text: &str, visit: impl FnMut(Word<'_>)) {
    let mut breaker = Breaker {
        visit,
        word: String::new(),
        span: 0..0,
        class: Class::Space,
        link: Link::Apart,
    };
    let mut start = breaker.take_plain_words(text, 0);
    while let Some(c) = text[start..].chars().next() {
        breaker.push(c, start..start + c.len_utf8());
        start = breaker.take_plain_words(text, start + c.len_utf8());
    }
    breaker.finish_word();
}

/// One word, folded as [`for_each`] folds it.
pub(crate) fn fold(word: &str) -> String {
    let mut folded = String::new();
    for c in word.chars().filter(|c| classify(*c) != Class::Ignored) {
        if folded.len() < WORD_BYTES {
            push_folded(&mut folded, c);
        }
    }
    folded
}

/// A digit of any script as an ASCII one. Any other character stays.
pub(crate) fn ascii_digit(c: char) -> char {
    let is_digit = |code: &u32| {
        CodePointMapData::<GeneralCategory>::new().get32(*code) == GeneralCategory::DecimalNumber
    };
    // Unicode keeps each script's digits together and in order, from zero.
    match (0..=u32::from(c)).rev().take_while(is_digit).count() {
        0 => c,
        place => char::from(b'0' + ((place - 1) % 10) as u8),
    }
}

/// Whether a word is one character of an unspaced script, which a query must match as a prefix.
pub(crate) fn is_lone_character(word: &str) -> bool {
    let mut characters = word.chars();
    characters.next().is_some_and(is_unspaced) && characters.next().is_none()
}

pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c),
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF // Thai, Lao, Myanmar, Khmer
        | 0x1100..=0x11FF | 0xAC00..=0xD7FF // Hangul
        | 0x3005..=0x3007 | 0x3040..=0x30FF | 0x3100..=0x312F | 0x31F0..=0x31FF // kana, bopomofo
        | 0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF) // Han
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    Unspaced,
    Punctuation,
    Space,
    Ignored,
}

fn classify(c: char) -> Class {
    if c.is_whitespace() || c.is_control() {
        return Class::Space;
    }
    match c {
        'a'..='z' | 'A'..='Z' => Class::Letter,
        '0'..='9' => Class::Digit,
        _ if c.is_ascii() => Class::Punctuation,
        '\u{200B}' => Class::Space,
        _ if is_accent(c) => Class::Ignored,
        _ => match CodePointMapData::<GeneralCategory>::new().get(c) {
            GeneralCategory::Format => Class::Ignored,
            GeneralCategory::DecimalNumber => Class::Digit,
            category if GeneralCategoryGroup::Punctuation.contains(category) => Class::Punctuation,
            category if !(c.is_alphanumeric() || GeneralCategoryGroup::Mark.contains(category)) => {
                Class::Punctuation
            }
            _ if is_unspaced(c) => Class::Unspaced,
            _ => Class::Letter,
        },
    }
}

/// Marks that people leave out when they type. The vowel signs of Indic scripts are not among them.
fn is_accent(c: char) -> bool {
    matches!(u32::from(c),
        0x0300..=0x036F | 0x1AB0..=0x1AFF | 0x1DC0..=0x1DFF | 0xFE00..=0xFE0F
        | 0x0591..=0x05BD | 0x05BF | 0x05C1..=0x05C2 | 0x05C7 // Hebrew points
        | 0x0640 | 0x064B..=0x065F | 0x0670) // Arabic tatweel and vowel marks
}

fn push_folded(word: &mut String, c: char) {
    if c.is_ascii() {
        return word.push(c.to_ascii_lowercase());
    }
    let bare = DecomposingNormalizerBorrowed::new_nfd()
        .normalize_iter(std::iter::once(c))
        .filter(|part| !is_accent(*part));
    for part in bare.map(|part| CaseMapper::new().simple_fold(part)) {
        // Letters whose accent Unicode does not take apart.
        match part {
            'ß' => word.push_str("ss"),
            'æ' => word.push_str("ae"),
            'œ' => word.push_str("oe"),
            'ø' => word.push('o'),
            'ł' => word.push('l'),
            'đ' | 'ð' => word.push('d'),
            'ı' => word.push('i'),
            _ => word.push(ascii_digit(part)),
        }
    }
}

struct Breaker<F> {
    visit: F,
    word: String,
    span: Range<usize>,
    class: Class,
    link: Link,
}

impl<F: FnMut(Word<'_>)> Breaker<F> {
    fn push(&mut self, c: char, span: Range<usize>) {
        let class = classify(c);
        let in_run = self.class == Class::Unspaced && !self.word.is_empty();
        match class {
            Class::Ignored => {}
            // Line wrapping and OCR put white space inside unspaced words, so it does not end a run.
            Class::Space if in_run => {}
            Class::Space => {
                self.finish_word();
                self.link = Link::Apart;
            }
            Class::Punctuation => self.finish_word(),
            Class::Unspaced if in_run => {
                self.word.push(c);
                self.span.end = span.end;
                self.finish_word();
                self.link = Link::Overlapping;
                self.word.push(c);
                self.span = span;
            }
            Class::Letter | Class::Digit | Class::Unspaced => {
                if class != self.class {
                    self.finish_word();
                }
                if self.word.is_empty() {
                    self.class = class;
                    self.span.start = span.start;
                }
                self.span.end = span.end;
                if class == Class::Unspaced {
                    self.link = Link::Joined;
                    self.word.push(c);
                } else if self.word.len() < WORD_BYTES {
                    push_folded(&mut self.word, c);
                }
            }
        }
    }

    /// Takes the whole ASCII words from `start` on, and the spaces between them, which are most of any text.
    /// Returns where it stopped.
    #[inline]
    fn take_plain_words(&mut self, text: &str, mut start: usize) -> usize {
        let bytes = text.as_bytes();
        while self.word.is_empty() {
            if bytes.get(start) == Some(&b' ') {
                self.link = Link::Apart;
                start += 1;
            }
            let mut end = start;
            let mut has_capital = false;
            while let Some(letter) = bytes.get(end).filter(|byte| byte.is_ascii_alphabetic()) {
                has_capital |= letter.is_ascii_uppercase();
                end += 1;
            }
            let may_go_on = bytes.get(end).is_some_and(|next| !next.is_ascii());
            if end == start || end - start > WORD_BYTES || may_go_on {
                break;
            }

            let mut word = &text[start..end];
            if has_capital {
                self.word.push_str(word);
                self.word.make_ascii_lowercase();
                word = &self.word;
            }
            (self.visit)(Word {
                text: word,
                span: start..end,
                link: self.link,
            });
            self.word.clear();
            self.link = Link::Joined;
            start = end;
        }
        start
    }

    fn finish_word(&mut self) {
        if !self.word.is_empty() {
            (self.visit)(Word {
                text: &self.word,
                span: self.span.clone(),
                link: self.link,
            });
            self.word.clear();
            self.link = Link::Joined;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> String {
        let mut found = Vec::new();
        for_each(&normalize(text), |word| found.push(word.text.to_owned()));
        found.join(" ")
    }

    #[test]
    fn case_and_accents_fold() {
        assert_eq!(
            words("Müller MU\u{308}LLER Straße Łódź İzmir ﬁle Ｆ"),
            "muller muller strasse lodz izmir file f"
        );
        assert_eq!(
            words("co\u{AD}operate مُحَمَّد ΟΔΌΣ हिंदी"),
            "cooperate محمد οδοσ हिंदी"
        );
    }

    #[test]
    fn digits_of_any_script_fold_and_a_trade_mark_is_no_part_of_its_word() {
        assert_eq!(
            words("٤٥٦٧ ۱۹ ०९ ๐๙ SharePoint™ Server"),
            "4567 19 09 09 sharepoint server"
        );
    }

    #[test]
    fn identifiers_break_into_their_parts() {
        assert_eq!(
            words("CLM-2024-0001, scan0042_final.pdf"),
            "clm 2024 0001 scan 0042 final pdf"
        );
    }

    #[test]
    fn unspaced_scripts_become_pairs_even_across_a_line_break() {
        assert_eq!(
            words("自動車保\n険 2024年。ｶﾞｽ"),
            "自動 動車 車保 保険 険 2024 年 ガス ス"
        );
    }

    #[test]
    fn spans_point_at_the_words() {
        let text = "Zoë's 保険金";
        let mut spans = Vec::new();
        for_each(text, |word| spans.push(&text[word.span]));
        assert_eq!(spans, ["Zoë", "s", "保険", "険金", "金"]);
    }
}
