//! A passage of a document's text with the query's words marked.

use std::{collections::HashSet, ops::Range};

use super::{
    Filter,
    hyphens::{self, LINE_ENDS},
};
use crate::{Text, words};

/// Text is tokenized this much at a time, until a part holds a match.
const PART_BYTES: usize = 16 * 1024;
/// Parts overlap, so that a phrase across the cut is whole in one of them.
const OVERLAP_BYTES: usize = 1024;
/// Tokenizing is slow, so only this many parts are tokenized. A substring search chooses them.
const MAX_PARTS_TOKENIZED: usize = 16;
/// Folding accents may find a word that the substring search misses, so this many non-ASCII parts
/// are tokenized even without a hit.
const MAX_NON_ASCII_PARTS: usize = 8;
const PASSAGE_WORDS: usize = 32;
const WORDS_BEFORE: usize = 8;
const PASSAGE_BYTES: usize = 600;

struct Tokenized {
    text: String,
    words: Vec<String>,
    spans: Vec<Range<usize>>,
}

impl Tokenized {
    fn new(text: &str) -> Self {
        let text = words::normalize(text).into_owned();
        let mut words = Vec::new();
        let mut spans = Vec::new();
        words::for_each(&text, |word| {
            words.push(word.text.to_owned());
            spans.push(word.span);
        });
        Self { text, words, spans }
    }

    /// The passage that shows the most of the `wanted` filters, and of those the first.
    /// Returns its first word and the words to mark, or `None` if nothing matches.
    fn best_passage(&self, wanted: &[&Filter]) -> Option<(usize, Vec<usize>)> {
        // Each match, as the number of its filter and the positions of its words.
        let mut matches: Vec<(usize, Vec<usize>)> = Vec::new();
        for at in 0..self.words.len() {
            for (number, filter) in wanted.iter().enumerate() {
                if let Some(positions) = filter.words_at(&self.words, at) {
                    matches.push((number, positions));
                }
            }
        }

        let start_of = |index: usize| matches[index].1[0];
        let filters_shown = |from: &usize| {
            let end = start_of(*from) + PASSAGE_WORDS - WORDS_BEFORE;
            matches[*from..]
                .iter()
                .take_while(|(_, positions)| positions[0] < end)
                .map(|(number, _)| *number)
                .collect::<HashSet<_>>()
                .len()
        };
        // Reversed, since `max_by_key` returns the last of equals.
        let best = (0..matches.len()).rev().max_by_key(filters_shown)?;

        let first = start_of(best).saturating_sub(WORDS_BEFORE);
        let marked: Vec<usize> = matches
            .iter()
            .flat_map(|(_, positions)| positions)
            .copied()
            .filter(|word| (first..first + PASSAGE_WORDS).contains(word))
            .collect();
        Some((first, marked))
    }

    /// Normalising moves offsets, but keeps lines.
    fn line_of(&self, word: usize) -> usize {
        self.text[..self.spans[word].start]
            .matches(LINE_ENDS)
            .count()
    }

    /// The passage that begins at the word `first`, as HTML.
    fn passage(&self, first: usize, marked: &[usize], is_start: bool) -> Option<String> {
        let start = self.spans.get(first)?.start;
        let shown = self.spans[first..]
            .iter()
            .take(PASSAGE_WORDS)
            .take_while(|span| span.end - start <= PASSAGE_BYTES)
            .count()
            .max(1);
        let end = self.spans[first + shown - 1]
            .end
            .min(self.text.floor_char_boundary(start + PASSAGE_BYTES));

        let mut html = String::from(if is_start && first == 0 { "" } else { "… " });
        let mut is_marking = false;
        let mut was_space = false;
        for (offset, c) in self.text[start..end].char_indices() {
            let is_marked = marked
                .iter()
                .any(|word| self.spans[*word].contains(&(start + offset)));
            if is_marked != is_marking {
                html.push_str(if is_marked { "<mark>" } else { "</mark>" });
            }
            match c {
                '<' => html.push_str("&lt;"),
                '>' => html.push_str("&gt;"),
                '&' => html.push_str("&amp;"),
                '"' => html.push_str("&quot;"),
                '\'' => html.push_str("&#39;"),
                _ if c.is_whitespace() && was_space => {}
                _ if c.is_whitespace() => html.push(' '),
                _ => html.push(c),
            }
            is_marking = is_marked;
            was_space = c.is_whitespace();
        }
        if is_marking {
            html.push_str("</mark>");
        }
        if first + shown < self.spans.len() {
            html.push_str(" …");
        }
        Some(html)
    }
}

/// A place at or just before `near` that is not inside a word, whose halves could match what it does not.
fn word_boundary(text: &str, near: usize) -> usize {
    let near = text.floor_char_boundary(near);
    if near == text.len() {
        return near;
    }
    let from = text.floor_char_boundary(near.saturating_sub(words::WORD_BYTES));
    text[from..near]
        .rfind(char::is_whitespace)
        .map_or(near, |space| from + space)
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

impl Filter {
    /// A cheap substring test on lower-case text, which ignores word order.
    fn may_match(&self, text: &str) -> bool {
        match self {
            Self::Phrase(words) => words.iter().all(|word| contains_word(text, word, false)),
            Self::Near { first, second, .. } => {
                contains_word(text, first, false) && contains_word(text, second, false)
            }
            Self::WordPrefix(prefix) => contains_word(text, prefix, true),
            _ => false,
        }
    }

    /// HTML in which only `<mark>` is markup. With no match in the text, it shows the text's start.
    pub fn snippet(&self, text: &str) -> Option<String> {
        self.located_snippet(text).map(|(html, _)| html)
    }

    /// A [`Self::snippet`], and the page of its first match if the text has pages.
    pub fn snippet_and_page(&self, text: &Text) -> Option<(String, Option<u32>)> {
        let (html, offset) = self.located_snippet(&text.text)?;
        Some((html, offset.and_then(|offset| text.page_at(offset))))
    }

    /// With an offset in the line on which its first match begins.
    fn located_snippet(&self, text: &str) -> Option<(String, Option<usize>)> {
        let wanted = self.wanted_words();
        let part_at = |start: usize| {
            word_boundary(text, start)..word_boundary(text, start + PART_BYTES + OVERLAP_BYTES)
        };

        let mut non_ascii_parts = 0;
        let mut tokenized_parts = 0;
        for range in (0..text.len()).step_by(PART_BYTES).map(part_at) {
            let part = &text[range.clone()];
            let joined = hyphens::joined(part);
            let readings = || std::iter::once(part).chain(joined.as_deref());
            let may_match = |reading: &str| {
                let lower = reading.to_lowercase();
                wanted.iter().any(|filter| filter.may_match(&lower))
            };
            if !readings().any(may_match) {
                if part.is_ascii() || non_ascii_parts == MAX_NON_ASCII_PARTS {
                    continue;
                }
                non_ascii_parts += 1;
            }

            for reading in readings().map(Tokenized::new) {
                if let Some((first, marked)) = reading.best_passage(&wanted) {
                    let html = reading.passage(first, &marked, range.start == 0)?;
                    let line = reading.line_of(marked.iter().copied().min().unwrap_or(first));
                    let before: usize = part
                        .split_inclusive(LINE_ENDS)
                        .take(line)
                        .map(str::len)
                        .sum();
                    return Some((html, Some(range.start + before)));
                }
            }
            tokenized_parts += 1;
            if tokenized_parts == MAX_PARTS_TOKENIZED {
                break;
            }
        }
        let start = Tokenized::new(&text[part_at(0)]).passage(0, &[], true)?;
        Some((start, None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn snippet(query: &str, text: &str) -> Option<String> {
        Filter::parse(query, crate::CaseIds::IgnoreCase)
            .unwrap()
            .snippet(text)
    }

    #[test]
    fn matches_are_marked_and_the_text_is_escaped() {
        let expected = "x &lt;script&gt; <mark>Müller</mark> &amp; <mark>water</mark> <mark>damage</mark>, water";
        assert_eq!(
            snippet(
                "muller \"water damage\" -script",
                "x <script>\n\n Müller & water damage, water"
            )
            .unwrap(),
            expected
        );
        assert_eq!(
            snippet("保険", "自動車保険金請求書").unwrap(),
            "自動車<mark>保険</mark>金請求書"
        );
        assert_eq!(
            (snippet("absent", "the start").as_deref(), snippet("a", "")),
            (Some("the start"), None)
        );
    }

    #[test]
    fn the_last_word_of_a_long_text_is_found_past_words_that_contain_it() {
        for filler in ["waterproof roofing ", "Dächer, waterproof "] {
            let text = format!("{}ROOF", filler.repeat(40 * PART_BYTES / filler.len()));
            assert!(
                snippet("roof", &text)
                    .unwrap()
                    .ends_with("<mark>ROOF</mark>")
            );
        }
    }

    #[test]
    fn a_match_deep_in_the_text_is_found() {
        let text = format!(
            "{}roof leak{}",
            "ü ".repeat(PART_BYTES - 1),
            " b".repeat(100)
        );
        assert_eq!(
            snippet("\"roof leak\"", &text).unwrap(),
            format!(
                "… {}<mark>roof</mark> <mark>leak</mark>{} …",
                "ü ".repeat(8),
                " b".repeat(22)
            )
        );
    }
}
