//! Several nodes with skewed clocks, over stores and an engine that delay, fail, lose replies and
//! show half a commit, while nodes crash at any call. Requests first come one at a time, and are
//! checked against a model; then they overlap; and at last they go to a restored copy.
//!
//! All of it also runs on a row store, with the faults between the steps of each commit.
//!
//! `jobs` and `intake` are simulations of their own, under the same faults.
//!
//! A seed replays: `CASESTORE_SEEDS=17..18`.

mod checks;
mod cluster;
mod commits;
mod concurrent;
mod feed;
mod intake;
mod invariants;
mod jobs;
mod restoring;
mod seeds;
mod state;
mod steps;
