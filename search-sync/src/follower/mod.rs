//! Keeping the indexes fresh from the outbox.

mod access_changes;
mod barrier;
mod cases;
pub(crate) mod dead_letters;
pub(crate) mod delivery;
mod drain;
pub(crate) mod selection;
