//! What the parser gathers beside the filter.

use std::ops::Range;

use super::Field;

/// A query may repeat one mistake hundreds of times.
const MAX_NOTES: usize = 10;

#[derive(Clone, Debug, Default)]
pub(super) struct Notes {
    /// Terms that were not understood.
    pub doubts: Vec<String>,
    /// What may be why nothing matches.
    pub hints: Vec<String>,
    pub is_too_long_for_forms: bool,
    /// Each with its name as it was typed.
    pub fields: Vec<(String, Field)>,
    /// The fields that are given a value which is no date.
    pub undated: Vec<Field>,
    /// Whether a hit need not match every clause.
    pub has_optional_clauses: bool,
    /// The first word that is left out, with its other forms.
    pub excluded_word: Option<String>,
    /// Where the words are that a hit must have, and that could be misspelled.
    pub words: Vec<Range<usize>>,
}

impl Notes {
    pub fn doubt(&mut self, message: String) {
        add_once(&mut self.doubts, message);
    }

    pub fn hint(&mut self, message: String) {
        add_once(&mut self.hints, message);
    }
}

fn add_once(messages: &mut Vec<String>, message: String) {
    if messages.len() < MAX_NOTES && !messages.contains(&message) {
        messages.push(message);
    }
}
