//! What a crawl is, how it is stored, and how an operator or a schedule starts and steers one.

pub(crate) mod findings;
mod operations;
pub(crate) mod progress;
pub(crate) mod record;
mod schedule;
pub(crate) mod table;
