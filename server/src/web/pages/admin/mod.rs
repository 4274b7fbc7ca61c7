//! The pages for admins.

mod charts;
pub(crate) mod operations;
pub(crate) mod tokens;
