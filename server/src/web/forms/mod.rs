//! Reading a posted form, and answering it.
//!
//! A handler gives an [`outcome`] or an error, and two layers do the rest for every form: [`once`] keeps it from
//! taking effect twice, and [`reshow`] brings its page back with what was typed.

pub(crate) mod edits;
pub(crate) mod groups;
pub(crate) mod once;
pub(crate) mod outcome;
pub(crate) mod posted;
pub(crate) mod reshow;
pub(crate) mod values;
