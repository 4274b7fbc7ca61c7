//! The crawler rebuilds and verifies indexes. A crawl splits the store into bounded groups of
//! documents, which any node can lease, finish or redo.
//!
//! Start at [`Crawler`]. The crate `casestore-runtime` runs it beside the other background work.

mod background;
mod compat;
mod crawler;
mod crawls;
mod execution;
mod pacing;
mod settings;
mod status;

#[allow(deprecated)]
pub use compat::Workers;
pub use crawler::Crawler;
pub use crawls::{
    findings::{Difference, Findings},
    progress::CrawlStatus,
    record::{Crawl, CrawlKind, CrawlState},
};
pub use pacing::load::{Load, SourceLoad};
pub use settings::{Level, Schedule, Settings, ThrottleSettings};
pub use status::{
    diagnosis::{Diagnosis, Starvation},
    report::Status,
    trend::Reading,
};
