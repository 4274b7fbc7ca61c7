//! What an operator is told about background work.

pub(crate) mod diagnosis;
pub(crate) mod report;
pub(crate) mod trend;
