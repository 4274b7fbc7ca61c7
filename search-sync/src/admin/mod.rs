//! What an admin does with indexes, and asks about them.

mod definitions;
pub(crate) mod explain;
mod rebuild;
pub(crate) mod status;
