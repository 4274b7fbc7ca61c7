//! Finding the runs among a text's words.

use std::ops::Range;

use super::run::{Gap, Group, Run};
use crate::words::{self, Link, Word};

/// Bounds the memory for a text that is nothing but numbers.
const MAX_RUN_GROUPS: usize = 256;

/// Gathers the runs among a text's words.
pub(super) struct Runs<'a> {
    text: &'a str,
    run: Run,
    /// Where the last word lies, and whether it was a number.
    previous: Option<(Range<usize>, bool)>,
}

impl<'a> Runs<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            run: Run::default(),
            previous: None,
        }
    }

    /// Calls `ended` with the run that this word ends, if it ends one.
    #[inline]
    pub fn push(&mut self, word: &Word<'_>, ended: impl FnOnce(&Run)) {
        let is_number = word.text.as_bytes().first().is_some_and(u8::is_ascii_digit);
        let previous = self.previous.replace((word.span.clone(), is_number));
        if is_number {
            self.push_number(word, previous, ended);
        } else if !self.run.groups.is_empty() {
            self.end(ended);
        }
    }

    fn push_number(
        &mut self,
        word: &Word<'_>,
        previous: Option<(Range<usize>, bool)>,
        ended: impl FnOnce(&Run),
    ) {
        let between = |span: &Range<usize>| self.text.get(span.end..word.span.start);
        let mut gap = None;
        if let Some((span, true)) = &previous
            && self.run.groups.len() < MAX_RUN_GROUPS
        {
            gap = between(span).and_then(Gap::of);
        }
        // A bank's code stands apart, in capitals, as in `GB29 NWBK 6016`.
        let letters = previous.filter(|(span, is_number)| {
            let is_code = || {
                self.text[span.clone()]
                    .bytes()
                    .all(|byte| byte.is_ascii_uppercase())
            };
            !is_number && (word.link == Link::Joined || (between(span) == Some(" ") && is_code()))
        });
        if gap.is_none() {
            self.end(ended);
        }
        if let Some((span, _)) = letters {
            let letters = self.text[span].chars().map(|c| c.to_ascii_lowercase());
            self.run.letters.extend(letters.take(words::WORD_BYTES));
        }

        let start = self.run.digits.len();
        self.run.digits.push_str(word.text);
        self.run.groups.push(Group {
            gap: gap.unwrap_or(Gap::Start),
            digits: start..self.run.digits.len(),
        });
    }

    pub fn end(&mut self, ended: impl FnOnce(&Run)) {
        if !self.run.groups.is_empty() {
            ended(&self.run);
            self.run.letters.clear();
            self.run.digits.clear();
            self.run.groups.clear();
        }
    }
}

/// Finds the grouped numbers among a text's words. It reports each term, with the positions of its words.
pub(in crate::query) struct NumberFinder<'a> {
    runs: Runs<'a>,
    position: usize,
}

impl<'a> NumberFinder<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            runs: Runs::new(text),
            position: 0,
        }
    }

    #[inline]
    pub fn push(&mut self, word: &Word<'_>, visit: impl FnMut(&str, Range<usize>)) {
        self.runs
            .push(word, |run| report(run, self.position, visit));
        self.position += 1;
    }

    pub fn finish(mut self, visit: impl FnMut(&str, Range<usize>)) {
        self.runs.end(|run| report(run, self.position, visit));
    }
}

/// `end` is the position of the word after the run.
fn report(run: &Run, end: usize, mut visit: impl FnMut(&str, Range<usize>)) {
    let first = end - run.groups.len();
    if run.groups.len() > 1 {
        run.terms(|term, groups| visit(&term, first + groups.start..first + groups.end));
    }
}
