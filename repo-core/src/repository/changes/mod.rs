//! What every change to a document or a case passes through.

pub(crate) mod case;
pub(crate) mod document;
pub(crate) mod revision;
pub(crate) mod target;
