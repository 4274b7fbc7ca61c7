//! Operations on cases.

pub(crate) mod edit;
pub(crate) mod erase;
pub(crate) mod import;
pub(crate) mod list;
pub(crate) mod merge;
pub(crate) mod sorted;
pub(crate) mod start;
