//! Reading a posted form, and answering it.

pub(crate) mod edits;
pub(crate) mod outcome;
pub(crate) mod posted;
