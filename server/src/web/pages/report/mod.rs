//! The report page.

mod chart;
pub(crate) mod page;
