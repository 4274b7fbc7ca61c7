//! The search page.

mod chosen;
mod facets;
mod params;
pub(crate) mod results;
