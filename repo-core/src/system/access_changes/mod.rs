//! Pending access changes keep a stale index from leaking.
//!
//! One commits with each change to who may see what, and names the case or document about which an
//! index may be wrong. A search asks the store about those. It is removed once every index shows the change.

pub(crate) mod backlog;
pub(crate) mod pending;
pub(crate) mod queueing;
