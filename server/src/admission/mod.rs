//! Admission control: whether a request may start now, must wait, or is refused.

pub(crate) mod control;
pub(crate) mod policy;
pub(crate) mod pool;
