//! Marking a query's words among those of a page.

use super::{Highlighter, passage::Tokenized};
use crate::{query::text::hyphens, words};

impl Highlighter {
    /// The positions of those of a page's words that the query finds. A word may hold punctuation.
    pub fn marked_words(&self, page_words: &[&str]) -> Vec<usize> {
        let mut marked = Vec::new();
        // The second reading joins the halves of words that a line's end has broken.
        for joins_halves in [false, true] {
            let mut text = String::new();
            let mut ends = Vec::new();
            for word in page_words {
                // Each is normalised here, since that moves offsets.
                let word = words::normalize(word);
                match word.strip_suffix('-').filter(|_| joins_halves) {
                    Some(half) => text.push_str(half),
                    None => text.extend([&word, " "]),
                }
                ends.push(text.len());
            }
            let tokenized = Tokenized::new(&text, true);
            for position in self.matching_words(&tokenized) {
                let span = tokenized.span(position);
                let first = ends.partition_point(|end| *end <= span.start);
                let last = ends.partition_point(|end| *end < span.end);
                marked.extend((first..=last).filter(|word| *word < ends.len()));
            }
        }
        marked.sort_unstable();
        marked.dedup();
        marked
    }

    /// Whether the query finds any word in a page's text.
    pub fn marks_any(&self, text: &str) -> bool {
        let joined = hyphens::joined(text);
        let mut readings = std::iter::once(text).chain(joined.as_deref());
        readings.any(|reading| {
            !self
                .matching_words(&Tokenized::new(reading, true))
                .is_empty()
        })
    }

    fn matching_words(&self, text: &Tokenized<'_>) -> Vec<usize> {
        let words = text.words();
        let mut positions = Vec::new();
        for (_, mark) in &self.marks {
            mark.find(text, &words, self.languages, |found| {
                positions.extend(found)
            });
        }
        positions
    }
}
