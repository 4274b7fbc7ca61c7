//! A node's background work as a whole, mostly on a simulated clock.

mod access;
mod cases;
mod damage;
mod indexes;
mod pacing;
mod rebuilding;
mod simulation;
mod snippets;
mod support;
mod verifying;
