//! Waiting until earlier changes are searchable.

use std::time::Duration;

use casestore_core::{Error, Queue, Result};
use futures::future::try_join_all;
use tokio::time::{Instant, timeout};

use crate::{DEFAULT_INDEX, Generation, Indexes};

const POLL: Duration = Duration::from_millis(100);

/// How long a wait goes on while its index refuses every write.
const PATIENCE: Duration = Duration::from_secs(30);

/// Entries lead from each of these to those after it.
const RECORD_QUEUES: [Queue; 3] = [Queue::Cases, Queue::Live, Queue::Bulk];

impl Indexes {
    /// Returns when every change acknowledged before the call, text included, is searchable in `index`, or in all
    /// indexes, and the rebuild that follows an upgrade is done. It fails if one of them is paused.
    pub async fn wait(&self, index: Option<&str>) -> Result<()> {
        self.wait_for_upgrade(index).await?;
        self.wait_for_changes(index).await
    }

    /// As [`Self::wait`], in whichever generation serves.
    pub async fn wait_for_changes(&self, index: Option<&str>) -> Result<()> {
        // On some stores, an upload reaches its text queue by way of those for the indexes.
        let queues = [
            &[Queue::Live, Queue::Bulk][..],
            &Queue::TEXT,
            &RECORD_QUEUES,
        ]
        .concat();
        self.wait_through(&queues, index).await
    }

    /// As [`Self::wait_for_changes`], in the default index, and without text.
    pub async fn wait_for_records(&self) -> Result<()> {
        self.wait_through(&RECORD_QUEUES, Some(DEFAULT_INDEX)).await
    }

    /// Returns once `index`, or every index, has all the fields of this release, or is no longer being rebuilt for them.
    pub async fn wait_for_upgrade(&self, index: Option<&str>) -> Result<()> {
        self.engine()?;
        let mut changes = self.watch();
        self.rebuild_outdated().await?;
        loop {
            let catalog = self.catalog().await?;
            let mut upgrading = catalog.indexes.iter().filter(|record| {
                record.building.is_some()
                    && record
                        .serving()
                        .is_some_and(|serving| self.is_outdated(&serving))
            });
            if !upgrading.any(|record| index.is_none_or(|name| record.name == name)) {
                return Ok(());
            }
            let _ = timeout(POLL, changes.changed()).await;
        }
    }

    /// As [`Self::wait`], for changes made through one queue only.
    pub async fn wait_for_queue(&self, queue: Queue) -> Result<()> {
        self.wait_through(&[queue], Some(DEFAULT_INDEX)).await
    }

    async fn wait_through(&self, queues: &[Queue], index: Option<&str>) -> Result<()> {
        self.engine()?;
        self.ensure_default().await?;
        let names: Vec<String> = match index {
            Some(name) => vec![name.to_owned()],
            None => self
                .catalog()
                .await?
                .indexes
                .into_iter()
                .map(|index| index.name)
                .collect(),
        };
        for name in &names {
            let serving = self.until_serving(name, Duration::MAX).await?;
            check_running(&serving)?;
        }
        // Entries move from these queues to the parked ones, so this order misses none on the way.
        for queue in queues {
            self.wait_until_drained(queue, None).await?;
        }
        for generation in self.generations().await? {
            if names.contains(&generation.index)
                && (generation.is_serving || generation.takes_changes())
            {
                self.wait_until_drained(&generation.queue(), Some(&generation))
                    .await?;
            }
        }
        Ok(())
    }

    /// Returns when the generation holds every change acknowledged before the call, or has been
    /// given up.
    pub async fn catch_up(&self, generation: &Generation) -> Result<()> {
        for queue in [Queue::Live, Queue::Bulk] {
            self.wait_until_drained(&queue, None).await?;
        }
        self.wait_until_drained(&generation.queue(), Some(generation))
            .await
    }

    /// The generation in service, waiting at most `patience` for an index's first one.
    pub async fn until_serving(&self, name: &str, patience: Duration) -> Result<Generation> {
        let mut changes = self.watch();
        let started = Instant::now();
        loop {
            let mut catalog = self.catalog().await?;
            if catalog.indexes.is_empty() {
                self.ensure_default().await?;
                catalog = self.catalog().await?;
            }
            let index = catalog.index(name)?;
            if let Some(serving) = index.serving() {
                return Ok(serving);
            }
            if index.building.is_none() {
                return Err(Error::conflict(format!(
                    "the index {name} has not been built; run `casestore index rebuild {name}`"
                )));
            }
            if started.elapsed() >= patience {
                return Err(Error::unavailable(format!(
                    "the index {name} is being built; `casestore status` shows how far it has come"
                )));
            }
            let _ = timeout(POLL, changes.changed()).await;
        }
    }

    /// Waits until each shard has lost the entries that it holds now. `owner` is the generation
    /// whose own queue this is.
    async fn wait_until_drained(&self, queue: &Queue, owner: Option<&Generation>) -> Result<()> {
        let outbox = self.repository().outbox();
        let started = Instant::now();
        let mut changes = outbox.watch(queue);
        let reads = (0..outbox.shards().await?).map(|shard| outbox.newest(queue, shard));
        for newest in try_join_all(reads).await?.into_iter().flatten() {
            // Its first read is from the front, so it can only pass over entries that come later.
            let mut reader = outbox.reader(queue);
            while let Some(oldest) = reader.read(&[newest.shard], 1).await?.concat().pop()
                && oldest.position <= newest.position
            {
                if let Some(owner) = owner {
                    let Some(owner) = self.catalog().await?.generation(&owner.name) else {
                        return Ok(());
                    };
                    check_running(&owner)?;
                    if started.elapsed() > PATIENCE
                        && let Some(problem) = self.problem(&owner.name)
                    {
                        return Err(Error::unavailable(format!(
                            "the index {} is not taking changes: {problem}",
                            owner.index
                        )));
                    }
                }
                tokio::time::sleep(POLL / 10).await;
                let _ = timeout(POLL, changes.changed()).await;
            }
        }
        Ok(())
    }
}

fn check_running(generation: &Generation) -> Result<()> {
    if generation.takes_changes() {
        return Ok(());
    }
    Err(Error::conflict(format!(
        "the index {0} is paused; run `casestore index resume {0}`",
        generation.index
    )))
}
