//! The event log as people use it: the feed, the audit of everything, and proof.

pub(crate) mod feed;
pub(crate) mod record;
pub(crate) mod search;
pub(crate) mod verify;
mod visible;
