//! Storing new documents, one at a time or in batches that are safe to repeat.

pub(crate) mod batch;
pub(crate) mod batch_entry;
pub(crate) mod create;
pub(crate) mod derived;
pub(crate) mod destination;
pub(crate) mod draft;
pub(crate) mod governance;
pub(crate) mod idempotency;
pub(crate) mod reimport;
pub(crate) mod upload;
