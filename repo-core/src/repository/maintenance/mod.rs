//! `check` and `gc`.

pub(crate) mod check;
pub(crate) mod gc;
