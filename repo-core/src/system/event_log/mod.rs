//! The event log: every change and every access, in one chain of hashed segments.
//!
//! A change commits its event to a queue. The sealer gives it its place afterwards, so a commit that
//! lands late is not skipped, and no write waits for a counter. docs/format.md describes the rows.

pub(crate) mod log;
pub(crate) mod old_events;
pub(crate) mod queue;
pub(crate) mod sealer;
pub(crate) mod segment;
pub(crate) mod time_index;
