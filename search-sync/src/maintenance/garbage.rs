//! Clearing away what the indexes no longer need, for `gc` and at the end of a command.

use std::time::Duration;

use casestore_core::{Actor, Error, Queue, Result, Role, limits};

use crate::{Generation, Indexes};

/// For an index to take the purges that are queued for it.
const PATIENCE: Duration = Duration::from_secs(60);

impl Indexes {
    /// Makes indexes in a local folder forget what has been purged, and gives a warning for each
    /// that could not. The follower must be running.
    pub async fn forget_purged(&self, actor: &Actor) -> Result<Vec<String>> {
        actor.require(Role::Admin)?;
        let mut warnings = Vec::new();
        for generation in self.generations().await? {
            if let Err(error) = self.erase_deleted(actor, &generation).await {
                warnings.push(format!(
                    "the index {} may still hold purged documents: {error}",
                    generation.index
                ));
            }
        }
        if self.local_location().is_some() {
            self.remove_retired(Duration::ZERO).await?;
        }
        Ok(warnings)
    }

    /// Clears the queues if no index wants them, and removes whatever is retired. It does nothing
    /// on a shared store, where another node may be using either.
    pub async fn clear_unused(&self) -> Result<()> {
        let repository = self.repository();
        if repository.is_shared() {
            return Ok(());
        }
        if self.catalog().await?.indexes.is_empty() {
            self.apply_access_changes().await?;
            repository.outbox().clear(&Queue::Cases).await?;
            repository.outbox().clear(&Queue::Live).await?;
            repository.outbox().clear(&Queue::Bulk).await?;
        }
        if self.local_location().is_some() {
            self.remove_retired(Duration::ZERO).await?;
        }
        Ok(())
    }

    async fn erase_deleted(&self, actor: &Actor, generation: &Generation) -> Result<()> {
        // An engine's reason for a refusal can quote the document. Listing drops the refusals that are out of date.
        let mut cursor = None;
        loop {
            cursor = self
                .list_dead_letters(
                    actor,
                    &generation.index,
                    limits::PAGE_ITEMS,
                    cursor.as_deref(),
                )
                .await?
                .next;
            if cursor.is_none() {
                break;
            }
        }
        let engine = self.engine()?;
        if engine.local_place().is_none() {
            return Ok(());
        }
        if !generation.is_serving {
            return Err(Error::conflict(
                "it is being rebuilt; run gc again when that is done",
            ));
        }
        let behind =
            |_| Error::unavailable("it is behind; run gc again after `casestore index wait`");
        tokio::time::timeout(PATIENCE, self.catch_up(generation))
            .await
            .map_err(behind)??;
        engine.open(&generation.name).await?.erase_deleted().await
    }
}
