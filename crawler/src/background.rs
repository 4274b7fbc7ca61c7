//! What the runtime needs of the crawler to run a node's background work.

use std::sync::Arc;

use casestore_extraction::SourcePermits;
use casestore_search::RunMode;

use crate::{crawler::Crawler, pacing::extraction::ExtractionPermits};

impl Crawler {
    /// Runs crawls, their schedules and the throttle until this future is dropped. A rebuild can
    /// only finish while the indexes are being followed too.
    pub async fn run_crawls(&self, mode: RunMode) {
        tokio::join!(
            self.coordinate(mode),
            self.run_throttle(),
            self.run_schedules()
        );
    }

    /// Permits by which text extraction shares the crawls' workers and their cap for each source.
    pub fn source_permits(&self) -> Arc<dyn SourcePermits> {
        Arc::new(ExtractionPermits::new(self.pool().clone()))
    }
}
