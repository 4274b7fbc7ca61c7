//! The job that follows an upgrade from format 1: it enters the holds of that time in the register.

use async_trait::async_trait;

use super::{
    definition::{Ending, JobDefinition, Step},
    status::job_id,
};
use crate::{
    Error, Finder, Job, JobKind, JobState, Repository, Result, Row, Table,
    kv::{Keyspace, Write},
    storage::{
        tables::{FINISHED_UPGRADES, RUNNING_UPGRADES},
        upgrade::Upgrade,
    },
};

const PAGE: usize = 1000;

/// A held document can come back from the trash and cannot go there, so the trash comes first.
const PASSES: [Keyspace; 2] = [Keyspace::Cases, Keyspace::Documents];

#[async_trait]
impl JobDefinition for Upgrade {
    const RUNNING: Table = RUNNING_UPGRADES;
    const FINISHED: Table = FINISHED_UPGRADES;

    type Report = Self;

    fn report(&self) -> &Self {
        self
    }

    fn describe(row_name: &str, upgrade: &Self, state: JobState) -> Job {
        let id = job_id(row_name, upgrade.started_at);
        let subject = "the holds of format 1".to_owned();
        Job {
            state,
            finished_at: upgrade.finished_at,
            done: upgrade.records,
            ..Job::new(
                id,
                JobKind::Upgrade,
                subject,
                "casestore",
                upgrade.started_at,
            )
        }
    }

    async fn step(
        repository: &Repository,
        row: &Row<Self>,
        _: Option<&dyn Finder>,
    ) -> Result<Step<Self>> {
        let mut upgrade = row.value.clone();
        let Some(keyspace) = PASSES.get(upgrade.passes_done) else {
            return Ok(Step::Done(upgrade));
        };
        let stores = repository.stores();
        for item in stores.walk(*keyspace, &mut upgrade.position, PAGE).await? {
            upgrade.records += 1;
            match stores.register_writes(&item) {
                Ok(writes) if writes.is_empty() => {}
                Ok(writes) => drop(stores.commit_rows(writes).await?),
                Err(error) => tracing::error!(%error, "the holds of a record cannot be listed"),
            }
        }
        upgrade.passes_done += usize::from(upgrade.position.is_none());
        Ok(Step::Continue(upgrade))
    }

    async fn end(mut self, repository: &Repository, ending: &Ending) -> Result<(Self, Vec<Write>)> {
        if matches!(ending, Ending::Cancelled { .. }) {
            return Err(Error::conflict(
                "an upgrade cannot be cancelled, or older holds would never be listed; let it finish",
            ));
        }
        self.finished_at = Some(repository.now());
        Ok((self, Vec::new()))
    }
}
