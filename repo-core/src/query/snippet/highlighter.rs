//! Choosing the passage.

use std::ops::Range;

use super::{
    marks::Mark,
    passage::{PASSAGE_WORDS, Tokenized, push_escaped},
};
use crate::{
    Document, Text,
    query::{
        Filter, Languages,
        text::hyphens::{self, LINE_ENDS},
    },
    words,
};

/// Text is tokenized this much at a time, until a passage shows all of the query.
pub(super) const PART_BYTES: usize = 1024;
/// Parts overlap, so that a passage across the cut is whole in one of them.
const OVERLAP_BYTES: usize = 384;
/// Tokenizing is slow, so only this many parts are tokenized. A substring search chooses them.
const MAX_PARTS_TOKENIZED: usize = 256;
/// Folding accents may find a word that the substring search misses, so this many non-ASCII parts
/// are tokenized even without a hit.
const MAX_NON_ASCII_PARTS: usize = 128;
const WORDS_BEFORE: usize = 8;

/// A set of a query's clauses. In a longer query, some share a bit.
type Clauses = u128;

/// Makes the snippets for one query.
pub struct Highlighter {
    /// Each with the clause that it satisfies.
    pub(super) marks: Vec<(Clauses, Mark)>,
    pub(super) languages: Languages,
    /// Whether all that it looks for is ASCII, so that only ASCII needs folding.
    is_ascii: bool,
}

/// Why a document matches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snippet {
    /// HTML in which only `<mark>` is markup.
    pub html: String,
    /// The page of its first match in the text, if that has pages.
    pub page: Option<u32>,
    /// Whether more of the text could not give a better one.
    pub is_complete: bool,
}

struct Passage {
    html: String,
    shown: Clauses,
    /// The line, from 0, of its first match.
    line: usize,
}

fn conjuncts(filter: &Filter) -> Vec<&Filter> {
    match filter {
        Filter::And(filters) => filters.iter().flat_map(conjuncts).collect(),
        clause => vec![clause],
    }
}

impl Highlighter {
    /// `languages` are those that the filter was parsed with.
    pub fn new(filter: &Filter, languages: Languages) -> Self {
        let mut marks = Vec::new();
        for (clause, number) in conjuncts(filter).into_iter().zip(0..) {
            let bit = Clauses::rotate_left(1, number);
            let leaves = clause.wanted_leaves().into_iter();
            marks.extend(leaves.filter_map(Mark::of).map(|mark| (bit, mark)));
        }
        Self {
            is_ascii: marks.iter().all(|(_, mark)| mark.is_ascii()),
            marks,
            languages,
        }
    }

    /// The best passage of the text, after each attribute that shows what the passage does not. If neither
    /// has a match, it is the text's start.
    pub fn snippet(&self, document: &Document, text: Option<&Text>) -> Option<Snippet> {
        let mut in_attributes = Vec::new();
        for (name, value) in &document.attributes {
            let passages = value
                .scalars()
                .iter()
                .filter_map(|scalar| self.best_in(scalar.as_str(), true));
            in_attributes.extend(passages.map(|passage| (name, passage)));
        }
        let in_text = text.and_then(|text| self.best_in_text(&text.text));

        let mut shown = in_text.as_ref().map_or(0, |(passage, _)| passage.shown);
        let mut pieces = Vec::new();
        for (name, passage) in in_attributes {
            if passage.shown & !shown != 0 {
                shown |= passage.shown;
                let mut html = String::new();
                name.chars().for_each(|c| push_escaped(&mut html, c));
                pieces.push(format!("{html}: {}", passage.html));
            }
        }
        let mut page = None;
        if let Some((passage, offset)) = in_text {
            pieces.push(passage.html);
            page = text.and_then(|text| text.page_at(offset));
        }
        if pieces.is_empty() {
            pieces.push(start_of(&text?.text)?);
        }
        Some(Snippet {
            html: pieces.join(" · "),
            page,
            is_complete: shown == self.clauses(|_| true),
        })
    }

    fn clauses(&self, is_wanted: impl Fn(&Mark) -> bool) -> Clauses {
        let mut clauses = 0;
        for (clause, mark) in &self.marks {
            if clauses & clause == 0 && is_wanted(mark) {
                clauses |= clause;
            }
        }
        clauses
    }

    /// With an offset in the line on which its first match begins.
    fn best_in_text(&self, text: &str) -> Option<(Passage, usize)> {
        let all = self.clauses(|_| true);
        let mut best: Option<(Passage, usize)> = None;
        let mut non_ascii_parts = 0;
        let mut tokenized_parts = 0;
        for range in parts(text) {
            let most_shown = best
                .as_ref()
                .map_or(0, |(passage, _)| passage.shown.count_ones());
            if most_shown == all.count_ones() || tokenized_parts == MAX_PARTS_TOKENIZED {
                break;
            }
            let part = &text[range.clone()];
            let joined = hyphens::joined(part);
            let readings = || std::iter::once(part).chain(joined.as_deref());
            let may_be_better = |reading: &str| {
                let lower = if self.is_ascii {
                    reading.to_ascii_lowercase()
                } else {
                    reading.to_lowercase()
                };
                self.clauses(|mark| mark.may_be_in(&lower)).count_ones() > most_shown
            };
            if !readings().any(may_be_better) {
                let has_accents = !part.is_ascii()
                    && part.contains(|c: char| !c.is_ascii() && c.is_alphanumeric());
                if !has_accents || non_ascii_parts == MAX_NON_ASCII_PARTS {
                    continue;
                }
                non_ascii_parts += 1;
            }

            tokenized_parts += 1;
            for passage in readings().filter_map(|reading| self.best_in(reading, range.start == 0))
            {
                let is_better = |(known, _): &(Passage, _)| {
                    passage.shown.count_ones() > known.shown.count_ones()
                };
                if best.as_ref().is_none_or(is_better) {
                    let lines_before = part.split_inclusive(LINE_ENDS).take(passage.line);
                    let offset = range.start + lines_before.map(str::len).sum::<usize>();
                    best = Some((passage, offset));
                }
            }
        }
        best
    }

    /// The passage that shows the most clauses, then the most ways to match them, and of those the first.
    fn best_in(&self, text: &str, is_start: bool) -> Option<Passage> {
        let with_numbers = self
            .marks
            .iter()
            .any(|(_, mark)| matches!(mark, Mark::Number(_)));
        let text = Tokenized::new(text, with_numbers);
        let words = text.words();
        // Each match, as the positions of its words and the number of its mark.
        let mut matches: Vec<(Vec<usize>, usize)> = Vec::new();
        for (number, (_, mark)) in self.marks.iter().enumerate() {
            mark.find(&text, &words, self.languages, |positions| {
                matches.push((positions, number))
            });
        }
        matches.sort_unstable();

        let shown_from = |from: usize| {
            let end = matches[from].0[0] + PASSAGE_WORDS - WORDS_BEFORE;
            let mut clauses: Clauses = 0;
            let mut marks = 0_u128;
            for (_, number) in matches[from..]
                .iter()
                .take_while(|(positions, _)| positions[0] < end)
            {
                clauses |= self.marks[*number].0;
                marks |= 1_u128.rotate_left(*number as u32);
            }
            (clauses, marks)
        };
        // Reversed, since `max_by_key` returns the last of equals.
        let best = (0..matches.len()).rev().max_by_key(|from| {
            let (clauses, marks) = shown_from(*from);
            (clauses.count_ones(), marks.count_ones())
        })?;

        let first = matches[best].0[0].saturating_sub(WORDS_BEFORE);
        let marked: Vec<usize> = matches
            .iter()
            .flat_map(|(positions, _)| positions)
            .copied()
            .filter(|word| (first..first + PASSAGE_WORDS).contains(word))
            .collect();
        Some(Passage {
            html: text.html(first, &marked, is_start)?,
            shown: shown_from(best).0,
            line: text.line_of(marked.iter().copied().min().unwrap_or(first)),
        })
    }
}

impl Filter {
    /// HTML in which only `<mark>` is markup. With no match in the text, it shows the text's start.
    pub fn snippet(&self, text: &str) -> Option<String> {
        match Highlighter::new(self, Languages::NONE).best_in_text(text) {
            Some((passage, _)) => Some(passage.html),
            None => start_of(text),
        }
    }
}

fn parts(text: &str) -> impl Iterator<Item = Range<usize>> {
    (0..text.len()).step_by(PART_BYTES).map(|start| {
        word_boundary(text, start)..word_boundary(text, start + PART_BYTES + OVERLAP_BYTES)
    })
}

fn start_of(text: &str) -> Option<String> {
    let text = text.trim_start();
    Tokenized::new(&text[parts(text).next()?], false).html(0, &[], true)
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
