//! The jobs that follow an upgrade. One enters the holds of format 1 in the register, and one seals the
//! events from before the log.

use async_trait::async_trait;

use super::{
    definition::{Ending, JobDefinition, Step},
    status::job_id,
};
use crate::{
    Error, Finder, Job, JobKind, JobState, Repository, Result, Row, Table,
    kv::{Keyspace, Write},
    storage::{
        log_state::OLD_EVENTS_ROW,
        tables::{FINISHED_UPGRADES, LOG, RUNNING_UPGRADES},
        upgrade::{EVENTS_ROW, Upgrade},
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
        let subject = match row_name {
            EVENTS_ROW => "the events from before the log",
            _ => "the holds of format 1",
        };
        Job {
            state,
            finished_at: upgrade.finished_at,
            done: upgrade.records,
            ..Job::new(
                id,
                JobKind::Upgrade,
                subject.to_owned(),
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
        if row.name == EVENTS_ROW {
            let Some(progress) = repository.event_log().advance_old_events().await? else {
                // A read can show the job before the row of progress that it came with.
                let is_absent = vec![LOG.absent(OLD_EVENTS_ROW)];
                if !repository.stores().commit_rows(is_absent).await? {
                    return Ok(Step::Waiting);
                }
                return Ok(Step::Done(upgrade));
            };
            upgrade.records = progress.rows;
            return Ok(Step::Continue(upgrade));
        }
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
                "an upgrade cannot be cancelled, or older holds and events would never be listed; let it finish",
            ));
        }
        self.finished_at = Some(repository.now());
        Ok((self, Vec::new()))
    }
}
