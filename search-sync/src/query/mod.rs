//! Searching.

mod facets;
mod search;
mod snippets;
pub(crate) mod types;
