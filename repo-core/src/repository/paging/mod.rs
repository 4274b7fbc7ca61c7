//! How much a page may hold, and cursors that give nothing away.

pub(crate) mod budget;
pub(crate) mod sealed_cursor;
