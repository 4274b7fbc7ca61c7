//! Starting bulk jobs, and reading their reports. `jobs/bulk/` does their work.

mod begin;
mod report;
