//! A document's page.

pub(crate) mod actions;
pub(crate) mod page;
pub(crate) mod preview;
