//! Removes a pending access change once every index shows it.

use casestore_core::{ErrorKind, Result, Signal};

use crate::Indexes;

impl Indexes {
    /// Access changes have no shards, so whoever holds the first shard does this.
    pub(crate) async fn run_access_changes(&self, shards: &Signal<Vec<u16>>) {
        let step =
            || async { Ok(shards.value().contains(&0) && self.apply_access_changes().await?) };
        self.repository()
            .throttle()
            .run_in_steps("bring changes of access to the indexes", step)
            .await;
    }

    /// Says whether there is more to do at once.
    pub(crate) async fn apply_access_changes(&self) -> Result<bool> {
        let access_changes = self.repository().access_changes();
        let has_index = async || Ok(!self.catalog().await?.indexes.is_empty());
        let (queued, has_more) = access_changes.queue_documents(has_index).await?;
        if queued.is_empty() {
            return Ok(has_more);
        }
        for generation in self.generations().await? {
            // A generation that is still being filled drains its own queue before it serves.
            if !generation.is_serving && !generation.takes_changes() {
                continue;
            }
            if self.engine().is_err() {
                return Ok(has_more);
            }
            match self.catch_up(&generation).await {
                Err(error) if error.kind() == ErrorKind::Conflict => return Ok(has_more),
                caught_up => caught_up?,
            }
        }
        access_changes.remove(queued).await?;
        Ok(true)
    }
}
