//! A text as words, and a stretch of them as HTML.

use std::{borrow::Cow, ops::Range};

use crate::{
    query::text::{hyphens::LINE_ENDS, number_groups::NumberFinder},
    words,
};

pub(super) const PASSAGE_WORDS: usize = 32;
const PASSAGE_BYTES: usize = 600;

pub(super) struct Tokenized<'a> {
    text: Cow<'a, str>,
    /// The folded words, each followed by a space.
    folded: String,
    spans: Vec<Range<usize>>,
    /// The terms for its grouped numbers, each with the positions of its words.
    pub numbers: Vec<(String, Range<usize>)>,
}

impl<'a> Tokenized<'a> {
    pub fn new(text: &'a str, with_numbers: bool) -> Self {
        let text = words::normalize(text);
        let mut folded = String::with_capacity(text.len());
        let mut spans = Vec::with_capacity(text.len() / 5);
        let mut numbers = Vec::new();
        let mut keep = |term: &str, positions| numbers.push((term.to_owned(), positions));
        let mut finder = NumberFinder::new(&text);
        words::for_each(&text, |word| {
            if with_numbers {
                finder.push(&word, &mut keep);
            }
            folded.push_str(word.text);
            folded.push(' ');
            spans.push(word.span);
        });
        finder.finish(keep);
        Self {
            text,
            folded,
            spans,
            numbers,
        }
    }

    pub fn words(&self) -> Vec<&str> {
        let mut words = Vec::with_capacity(self.spans.len());
        words.extend(self.folded.split_ascii_whitespace());
        words
    }

    pub fn span(&self, word: usize) -> Range<usize> {
        self.spans[word].clone()
    }

    pub fn spelling(&self, word: usize) -> &str {
        &self.text[self.spans[word].clone()]
    }

    /// Normalising moves offsets, but keeps lines.
    pub fn line_of(&self, word: usize) -> usize {
        self.text[..self.spans[word].start]
            .matches(LINE_ENDS)
            .count()
    }

    /// The passage that begins at the word `first`, as HTML.
    pub fn html(&self, first: usize, marked: &[usize], is_start: bool) -> Option<String> {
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
        html.reserve(end - start + 32);
        let mut is_marking = false;
        let mut was_space = false;
        for (offset, c) in self.text[start..end].char_indices() {
            let is_marked = marked
                .iter()
                .any(|word| self.spans[*word].contains(&(start + offset)));
            if is_marked != is_marking {
                html.push_str(if is_marked { "<mark>" } else { "</mark>" });
            }
            if !(c.is_whitespace() && was_space) {
                push_escaped(&mut html, c);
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

pub(super) fn push_escaped(html: &mut String, c: char) {
    match c {
        '<' => html.push_str("&lt;"),
        '>' => html.push_str("&gt;"),
        '&' => html.push_str("&amp;"),
        '"' => html.push_str("&quot;"),
        '\'' => html.push_str("&#39;"),
        _ if c.is_whitespace() => html.push(' '),
        _ => html.push(c),
    }
}
