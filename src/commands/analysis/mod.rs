//! Commands for analysts.

pub mod dump;
pub mod report;
