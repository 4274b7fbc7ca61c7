//! Searching, and looking after the indexes.

pub mod crawls;
pub mod index;
pub mod query;
