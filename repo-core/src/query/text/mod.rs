//! The ways in which words and numbers match other than as they are written. Each has both sides:
//! the terms that a document gets, and the filter that looks for them.

pub(super) mod field_words;
pub(super) mod hyphens;
pub(super) mod languages;
pub(super) mod number_groups;
pub(super) mod patterns;
pub(super) mod word_forms;
