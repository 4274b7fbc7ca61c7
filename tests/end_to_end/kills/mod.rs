//! `kill -9` at any moment of writes, jobs, an upgrade and intake. `CASESTORE_KILLS` asks each test for more of
//! them, and each prints its counts.

mod event_log;
mod folder;
mod jobs;
mod mailbox;
mod upgrades;
mod writes;

/// How many kills a test is to make, at least.
fn wanted(usual: usize) -> usize {
    std::env::var("CASESTORE_KILLS").map_or(usual, |count| count.parse().unwrap())
}
