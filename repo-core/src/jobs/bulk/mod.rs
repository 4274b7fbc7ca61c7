//! The job that makes one change to many documents, each through the ordinary rules.
//!
//! `candidates.rs` finds what may match, `verdict.rs` says whether its current record does, and `apply.rs`
//! changes it. The report has a row for each, which commits with the change, so that none is changed twice.

mod apply;
mod candidates;
pub(crate) mod job;
mod run;
mod verdict;
