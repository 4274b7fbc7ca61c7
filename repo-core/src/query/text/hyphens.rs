//! Words that are broken at a line's end. Nothing says whether the hyphen belongs to the word, as in
//! "third-party", or only to the line, as in "reimburse-ment", so both readings are searched.

use std::ops::Range;

const HYPHENS: [char; 4] = ['-', '\u{AD}', '\u{2010}', '\u{2011}'];
/// A form feed ends a page, and so a line.
pub(in crate::query) const LINE_ENDS: [char; 2] = ['\n', '\u{C}'];
/// How far a phrase may reach on each side of a word that was joined.
const CONTEXT_BYTES: usize = 200;

/// Each hyphen that breaks a word, with the white space up to the word's second half.
fn breaks(text: &str) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(b'\n', text.as_bytes()).filter_map(|line_end| {
        let is_blank = |c: char| matches!(c, ' ' | '\t' | '\r');
        let first_half = text[..line_end]
            .trim_end_matches(is_blank)
            .strip_suffix(HYPHENS)?;
        let next_line = text[line_end..].trim_start();
        // The lines of a pleading begin with their numbers.
        let after_number = next_line.trim_start_matches(|c: char| c.is_ascii_digit());
        let second_half = after_number
            .strip_prefix(' ')
            .map_or(next_line, str::trim_start);
        (first_half.ends_with(char::is_alphabetic) && second_half.starts_with(char::is_alphabetic))
            .then(|| first_half.len()..text.len() - second_half.len())
    })
}

/// The text with its broken words joined, if it has any. Each keeps the number of the line that it began on.
pub(in crate::query) fn joined(text: &str) -> Option<String> {
    let mut joined = String::new();
    let mut copied = 0;
    for gap in breaks(text) {
        let second_half = text[gap.end..].find(|c: char| !c.is_alphabetic());
        let word_end = second_half.map_or(text.len(), |length| gap.end + length);
        joined.push_str(&text[copied..gap.start]);
        joined.push_str(&text[gap.end..word_end]);
        joined.extend(text[gap].matches(LINE_ENDS));
        copied = word_end;
    }
    (copied > 0).then(|| joined + &text[copied..])
}

/// Each broken word, with its hyphen.
pub(in crate::query) fn hyphenated_words(text: &str) -> impl Iterator<Item = String> {
    breaks(text).map(|gap| {
        let is_outside = |c: char| !c.is_alphabetic();
        let first_half = text[..gap.start].rsplit(is_outside).next();
        let second_half = text[gap.end..].split(is_outside).next();
        [first_half, second_half]
            .map(Option::unwrap_or_default)
            .join("-")
    })
}

/// The passages around the broken words, with those words joined.
pub(in crate::query) fn joined_passages(text: &str) -> Vec<String> {
    let mut passages: Vec<Range<usize>> = Vec::new();
    for gap in breaks(text) {
        let start = text.floor_char_boundary(gap.start.saturating_sub(CONTEXT_BYTES));
        let end = text.floor_char_boundary(gap.end + CONTEXT_BYTES);
        match passages.last_mut() {
            Some(last) if last.end >= start => last.end = end,
            _ => passages.push(start..end),
        }
    }
    passages
        .into_iter()
        .filter_map(|passage| joined(whole_words(text, passage)))
        .collect()
}

/// A word that the range cuts is left out, since its half could match what it does not.
fn whole_words(text: &str, range: Range<usize>) -> &str {
    let mut passage = &text[range.clone()];
    if range.start > 0 {
        passage = passage.trim_start_matches(char::is_alphanumeric);
    }
    if range.end < text.len() {
        passage = passage.trim_end_matches(char::is_alphanumeric);
    }
    passage
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hyphen_between_letters_at_a_lines_end_joins() {
        for (text, expected) in [
            ("a reimburse-\nment of", Some("a reimbursement\n of")),
            ("Versiche\u{AD} \r\n\n  rung.", Some("Versicherung\n\n.")),
            ("one-\ntwo-\nthree", Some("onetwo\nthree\n")),
            ("12 pur-\n13 suant", Some("12 pursuant\n")),
            ("third-party", None),
            ("pages 10-\n12", None),
            ("a dash -\nhere", None),
            ("the end-\n", None),
        ] {
            assert_eq!(joined(text).as_deref(), expected, "{text:?}");
        }
    }

    #[test]
    fn a_passage_holds_whole_words_and_not_the_whole_text() {
        let filler = "category ".repeat(100);
        let passages = joined_passages(&format!("{filler}in-\nvoice {filler}re-\npair {filler}"));
        assert_eq!(passages.len(), 2);
        for (passage, word) in passages.iter().zip(["invoice", "repair"]) {
            let others: Vec<_> = passage
                .split_whitespace()
                .filter(|it| *it != "category")
                .collect();
            assert_eq!(others, [word]);
            assert!(passage.len() <= 2 * CONTEXT_BYTES);
        }
    }
}
