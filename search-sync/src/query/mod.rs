//! Searching.

mod cases;
mod external_ids;
mod facets;
mod finder;
mod search;
mod snippets;
pub(crate) mod types;
