//! Dates and numbers as people write them, in a manifest or in a query.

pub mod dates;
pub mod numbers;
