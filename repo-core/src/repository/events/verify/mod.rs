//! Proof: checkpoints of the event log, and verifying the repository against it. docs/proof.md says what that shows.
//!
//! Each event implies some rows: its trail entries, and its revision. The chain is read once and the store
//! once, and a [`Tally`](tally::Tally) tells whether the two sets of rows are equal, in fixed memory. Only if they
//! are not, `differences.rs` reads both again to name the rows. In the same way, each revision implies a
//! state: `states.rs` counts those that should be there, and `records.rs` those that are.

mod chain;
mod differences;
mod facts;
mod records;
pub(crate) mod report;
mod run;
mod states;
mod tally;
mod verifier;
