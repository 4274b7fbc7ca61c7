//! The indexes' part in `gc`: making them forget what has been purged.

use std::time::Duration;

use casestore_core::{Actor, Error, Garbage, Result, Role, limits};

use crate::{Generation, Indexes};

/// For an index to take the purges that are queued for it.
const PATIENCE: Duration = Duration::from_secs(60);

impl Indexes {
    /// The repository's `gc`, and for an index in a local folder the same. The follower must be running.
    pub async fn collect_garbage(&self, actor: &Actor, dry_run: bool) -> Result<Garbage> {
        actor.require(Role::Admin)?;
        let mut warnings = Vec::new();
        if !dry_run {
            for generation in self.generations().await? {
                if let Err(error) = self.erase_deleted(actor, &generation).await {
                    warnings.push(format!(
                        "the index {} may still hold purged documents: {error}",
                        generation.index
                    ));
                }
            }
            if self
                .engine()
                .is_ok_and(|engine| engine.local_place().is_some())
            {
                self.remove_retired(Duration::ZERO).await?;
            }
        }
        // Last, so that the store also forgets the rows that were removed above.
        let mut garbage = self.repository().collect_garbage(actor, dry_run).await?;
        garbage.warnings.extend(warnings);
        Ok(garbage)
    }

    async fn erase_deleted(&self, actor: &Actor, generation: &Generation) -> Result<()> {
        // An engine's reason for a refusal can quote the document. Listing drops the refusals that are out of date.
        let mut cursor = None;
        loop {
            cursor = self
                .list_set_aside(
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
