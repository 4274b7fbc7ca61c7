//! Changing the rows that were ticked on a case's page or the search page, and the job that does it.

pub(crate) mod report;
pub(crate) mod start;
