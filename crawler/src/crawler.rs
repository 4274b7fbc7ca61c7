//! [`Crawler`] and the state that its clones share.

use std::sync::Arc;

use casestore_core::{Repository, Result, Signal};
use casestore_search::Indexes;

use crate::{
    pacing::pool::Pool,
    settings::Settings,
    status::trend::{Reading, Trend},
};

/// Starts, steers and runs crawls. Clones share them.
#[derive(Clone)]
pub struct Crawler(Arc<Shared>);

struct Shared {
    indexes: Indexes,
    settings: Settings,
    pool: Pool,
    trend: Trend,
    changes: Signal,
}

impl Crawler {
    /// Checks the settings. No crawl makes progress here until [`Self::run_crawls`] is running.
    pub fn new(indexes: Indexes, settings: Settings) -> Result<Self> {
        settings.check()?;
        Ok(Self(Arc::new(Shared {
            indexes,
            pool: Pool::new(settings.clone()),
            settings,
            trend: Trend::new(),
            changes: Signal::default(),
        })))
    }

    /// The indexes that it rebuilds and verifies.
    pub fn indexes(&self) -> &Indexes {
        &self.0.indexes
    }

    /// This node's last five minutes, the newest first.
    pub fn readings(&self) -> Vec<Reading> {
        self.trend().readings()
    }

    pub(crate) fn repository(&self) -> &Repository {
        self.0.indexes.repository()
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    pub(crate) fn trend(&self) -> &Trend {
        &self.0.trend
    }

    /// Raised when this node adds or edits a crawl.
    pub(crate) fn changes(&self) -> &Signal {
        &self.0.changes
    }
}
