//! Searching.

mod advice;
mod cases;
mod external_ids;
mod facets;
mod finder;
mod paging;
pub(crate) mod probes;
mod search;
mod snippets;
pub(crate) mod target;
pub(crate) mod types;
