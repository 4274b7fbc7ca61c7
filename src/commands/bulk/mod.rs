//! Changing many documents at once.

pub mod follow;
pub mod start;
