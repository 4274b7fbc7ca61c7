//! Running crawls. From the top down: the `coordinator` keeps a `driver` for each running crawl,
//! which leases its `groups` and gives each to a `unit`, which does a `rebuild` or a `verify`.

mod cases;
mod coordinator;
mod driver;
pub(crate) mod groups;
mod idle_runtime;
mod rebuild;
mod spare_core;
mod unit;
mod verify;
