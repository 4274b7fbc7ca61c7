//! A case's pages, one for each tab.

pub(crate) mod bundle;
mod changes;
pub(crate) mod choices;
pub(crate) mod details;
pub(crate) mod documents;
mod heading;
pub(crate) mod history;
mod rows;
mod statistics;
pub(crate) mod trash;
pub(crate) mod view;
