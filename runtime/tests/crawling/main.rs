//! The follower and the crawler together, mostly on a simulated clock.

mod access;
mod crowd;
mod damage;
mod faults;
mod half_visible;
mod indexes;
mod ledger;
mod model;
mod pacing;
mod rebuilding;
mod restoring;
mod simulation;
mod snippets;
mod verifying;
mod world;
