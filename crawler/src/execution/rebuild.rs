//! Writing the store's records into a new generation of an index.

use std::time::Duration;

use casestore_core::{CONTENT_SOURCE, Record, Result};
use tokio::time::timeout;

use super::unit::Unit;
use crate::pacing::pool::{Activity, Permit, STORE};

/// How long a unit waits for the others, so that one commit serves them all and makes one large
/// segment.
const GROUP_COMMIT_WAIT: Duration = Duration::from_secs(5);

impl Unit<'_> {
    pub async fn index_records(&self, mut permit: Permit, records: Vec<Record>) -> Result<()> {
        let indexes = self.crawler.indexes();
        for mut batch in indexes.batches(self.generation, records)? {
            if batch.has_text() {
                // Released first: holding one permit while waiting for another could deadlock.
                drop(permit);
                permit = self.client.acquire(CONTENT_SOURCE).await;
                batch = indexes.read_texts(batch).await?;
                permit.begin(Activity::Writing);
            }
            indexes
                .write_batch(self.generation, self.index, batch)
                .await?;
        }
        Ok(())
    }

    /// Makes what this unit has written durable.
    pub async fn commit_index(&self) -> Result<()> {
        if self.crawler.indexes().engine()?.local_place().is_some() {
            // The lock is only waited for, and not kept.
            let _ = timeout(GROUP_COMMIT_WAIT, self.writing.write()).await;
        }
        let permit = self.client.acquire(STORE).await;
        permit.begin(Activity::Writing);
        self.index.commit().await
    }
}
