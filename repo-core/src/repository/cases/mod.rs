//! Operations on cases.

pub(crate) mod edit;
pub(crate) mod list;
pub(crate) mod merge;
