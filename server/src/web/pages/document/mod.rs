//! A document's page, and the pages that work on its file.

pub(crate) mod actions;
pub(crate) mod arrange;
pub(crate) mod compare;
pub(crate) mod inline;
pub(crate) mod page;
mod preview;
pub(super) mod seen;
