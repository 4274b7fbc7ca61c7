//! The records and their rules, as plain values. Nothing here reads or writes a store.

pub(crate) mod access;
pub(crate) mod actor;
pub(crate) mod attributes;
pub(crate) mod audit;
pub(crate) mod batch;
pub(crate) mod case;
pub(crate) mod case_id;
pub(crate) mod document;
pub(crate) mod document_id;
pub(crate) mod field;
pub(crate) mod hold;
pub(crate) mod media_type;
pub(crate) mod merge;
pub(crate) mod object;
pub(crate) mod patch;
pub(crate) mod protection;
pub(crate) mod queue;
pub(crate) mod record;
pub(crate) mod text;
pub(crate) mod token;
