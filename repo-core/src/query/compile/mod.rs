//! What each clause of a query means, as a [`Filter`](super::Filter).

mod amounts;
pub(super) mod fields;
mod periods;
pub(super) mod spans;
pub(super) mod words;
