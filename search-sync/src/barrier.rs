//! Waiting until earlier changes are searchable.

use std::time::Duration;

use casestore_core::{Error, Lane, Result};
use futures::future::try_join_all;
use tokio::time::{Instant, timeout};

use crate::{Generation, Indexes, extraction::TEXT_LANES};

const POLL: Duration = Duration::from_millis(100);

/// How long a wait goes on while its index refuses every write.
const PATIENCE: Duration = Duration::from_secs(30);

impl Indexes {
    /// Returns when every change acknowledged before the call, text included, is searchable in `index`, or in all
    /// indexes. It fails if one of them is paused.
    pub async fn wait(&self, index: Option<&str>) -> Result<()> {
        self.wait_through(
            &[&TEXT_LANES[..], &[Lane::Live, Lane::Bulk]].concat(),
            index,
        )
        .await
    }

    /// As [`Self::wait`], for changes made through one lane only.
    pub async fn wait_for_lane(&self, lane: Lane) -> Result<()> {
        self.wait_through(&[lane], Some(crate::DEFAULT_INDEX)).await
    }

    async fn wait_through(&self, lanes: &[Lane], index: Option<&str>) -> Result<()> {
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
            self.until_serving(name, Duration::MAX)
                .await
                .and_then(|serving| check_running(&serving))?;
        }
        // Notes move from these lanes to the parked ones, so this order misses none on the way.
        for lane in lanes {
            self.drained(lane, None).await?;
        }
        for generation in self
            .generations()
            .await?
            .iter()
            .filter(|generation| names.contains(&generation.index))
        {
            if generation.is_serving || generation.takes_notes {
                self.drained(&generation.lane(), Some(generation)).await?;
            }
        }
        Ok(())
    }

    /// Returns when the generation holds every change acknowledged before the call, or has been
    /// given up.
    pub async fn catch_up(&self, generation: &Generation) -> Result<()> {
        for lane in [Lane::Live, Lane::Bulk] {
            self.drained(&lane, None).await?;
        }
        self.drained(&generation.lane(), Some(generation)).await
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

    /// Waits until each shard has lost the notes that it holds now.
    async fn drained(&self, lane: &Lane, owner: Option<&Generation>) -> Result<()> {
        let repository = self.repository();
        let started = Instant::now();
        let mut changes = repository.watch_lane(lane);
        let marks = try_join_all(
            (0..repository.queue_shards().await?).map(|shard| repository.newest_note(lane, shard)),
        )
        .await?;
        for mark in marks.into_iter().flatten() {
            while repository
                .notes(lane, mark.shard, None, 1)
                .await?
                .first()
                .is_some_and(|oldest| oldest.place <= mark.place)
            {
                if let Some(owner) = owner {
                    let Some(now) = self
                        .generations()
                        .await?
                        .into_iter()
                        .find(|known| known.name == owner.name)
                    else {
                        return Ok(());
                    };
                    check_running(&now)?;
                    if let Some(problem) = self
                        .problem(&owner.name)
                        .filter(|_| started.elapsed() > PATIENCE)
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
    if generation.takes_notes {
        return Ok(());
    }
    Err(Error::conflict(format!(
        "the index {0} is paused; run `casestore index resume {0}`",
        generation.index
    )))
}
