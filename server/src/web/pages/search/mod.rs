//! The search page.

mod facets;
mod params;
pub(crate) mod results;
