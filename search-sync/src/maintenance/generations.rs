//! Keeps the engine and the list of indexes in step: rebuilds what is lost, removes what is retired.

use std::time::Duration;

use casestore_core::{Actor, ErrorKind, Queue, Result};

use crate::{
    DEFAULT_INDEX, Definition, Generation, Indexes, catalog::Catalog, follower::dead_letters,
};

const EVERY: Duration = Duration::from_secs(3);

/// A search that read the list just before a switch has this long to finish.
const KEEP_FILES: Duration = Duration::from_secs(2);

/// A follower that read the list before a switch may still park entries for this long.
const KEEP_NAME: Duration = Duration::from_secs(120);

impl Indexes {
    /// Makes the first index if there is none, and starts a rebuild of any that is lost or outdated.
    pub async fn prepare(&self) -> Result<()> {
        let Ok(engine) = self.engine() else {
            return Ok(());
        };
        self.check_other_nodes().await?;
        engine.prepare().await?;
        self.ensure_default().await?;
        self.replace_lost().await?;
        self.rebuild_outdated().await
    }

    /// An index from an earlier release, or for other languages, answers until its new generation does.
    pub(crate) async fn rebuild_outdated(&self) -> Result<()> {
        for index in self.catalog().await?.indexes {
            let outdated =
                |generation: Option<Generation>| generation.filter(|it| self.is_outdated(it));
            if let Some(building) = outdated(index.building()) {
                self.replace(&building).await?;
            } else if outdated(index.serving()).is_some() {
                self.begin_rebuild(&index.name).await?;
            }
        }
        Ok(())
    }

    /// With an engine and no index at all, adds the one that people search.
    pub async fn ensure_default(&self) -> Result<()> {
        if self.engine().is_err() || !self.catalog().await?.indexes.is_empty() {
            return Ok(());
        }
        let actor = Actor::admin("casestore");
        match self.add(&actor, DEFAULT_INDEX, Definition::default()).await {
            // Another node has added it.
            Err(error) if error.kind() == ErrorKind::Conflict => Ok(()),
            Err(error) => Err(error),
            Ok(_) => Ok(()),
        }
    }

    pub(crate) async fn run_maintenance(&self) {
        let mut is_prepared = false;
        let mut was_failing = false;
        loop {
            let round = async {
                if is_prepared {
                    self.replace_lost().await?;
                } else {
                    self.prepare().await?;
                }
                is_prepared = true;
                self.remove_retired(KEEP_FILES).await
            };
            let outcome = round.await;
            if let Err(error) = &outcome
                && !was_failing
            {
                tracing::warn!(%error, "cannot look after the indexes; trying again");
            }
            was_failing = outcome.is_err();
            tokio::time::sleep(EVERY).await;
        }
    }

    pub(crate) async fn replace_lost(&self) -> Result<()> {
        let Ok(engine) = self.engine() else {
            return Ok(());
        };
        for generation in self.generations().await? {
            let is_own = generation.name.starts_with(self.repository().id());
            if !is_own || !engine.is_usable(&generation.name).await? {
                tracing::warn!(
                    index = generation.index,
                    "the index is missing or damaged; rebuilding it"
                );
                self.replace(&generation).await?;
            }
        }
        Ok(())
    }

    async fn replace(&self, lost: &Generation) -> Result<()> {
        let replace = |catalog: &mut Catalog, building| {
            let index = catalog.index_mut(&lost.index)?;
            let was_building = index
                .building
                .take_if(|building| building.generation == lost.name)
                .map(|building| building.generation);
            let gone = was_building.or(index.serving.take_if(|serving| *serving == lost.name));
            if gone.is_some() {
                index.building.get_or_insert(building);
            }
            // Another repository's generation is not this one's to remove.
            catalog.retire(
                gone.filter(|name| name.starts_with(self.repository().id())),
                self.now(),
            );
            Ok(())
        };
        self.with_new_generation(&lost.index, replace).await?;
        Ok(())
    }

    /// Removes the files and queues of generations that are out of service.
    pub(crate) async fn remove_retired(&self, grace: Duration) -> Result<()> {
        let repository = self.repository();
        for retired in self.catalog().await?.retired {
            let name = retired.generation;
            let age = repository.environment().since(retired.at);
            if age < grace {
                continue;
            }
            repository
                .outbox()
                .clear(&Queue::Parked(name.clone()))
                .await?;
            repository
                .control()
                .clear(&dead_letters::table(&name))
                .await?;
            self.clear_problem(&name);
            let Ok(engine) = self.engine() else { continue };
            engine.remove(&name).await?;
            if age > KEEP_NAME {
                let forget = |catalog: &mut Catalog| {
                    catalog.retired.retain(|other| other.generation != name);
                    Ok(())
                };
                self.edit(forget).await?;
            }
        }
        Ok(())
    }
}
