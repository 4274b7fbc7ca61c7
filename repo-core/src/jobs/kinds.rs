//! The list of the kinds of job, and one way to work with any of them.

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use super::{
    bulk::job::BulkJob,
    definition::JobDefinition,
    erase::ErasureJob,
    merge::MergeJob,
    table::{FinishedJob, JobTable, Progress},
    text_upgrade::TextUpgrade,
};
use crate::{Actor, Finder, Job, JobState, Repository, Result, Row, storage::upgrade::Upgrade};

/// A new kind of job goes here.
pub(crate) fn job_tables(repository: &Repository) -> Vec<Box<dyn AnyJobTable + '_>> {
    vec![
        Box::new(JobTable::<MergeJob>::new(repository)),
        Box::new(JobTable::<BulkJob>::new(repository)),
        Box::new(JobTable::<ErasureJob>::new(repository)),
        Box::new(JobTable::<Upgrade>::new(repository)),
        Box::new(JobTable::<TextUpgrade>::new(repository)),
    ]
}

/// How many jobs of a kind are taken further at a time. Any more wait their turn.
const ADVANCED_AT_ONCE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Running,
    Finished,
}

/// A job, with the name of its row.
pub(crate) struct NamedJob {
    pub name: String,
    pub job: Job,
}

/// A [`JobTable`] whose kind does not matter to the caller.
#[async_trait]
pub(crate) trait AnyJobTable: Send + Sync {
    /// In the order of their names. Fewer than `limit` is the end.
    async fn page(&self, phase: Phase, after: Option<&str>, limit: usize) -> Result<Vec<NamedJob>>;

    /// `None` if that job is no longer under way.
    async fn cancel_job(&self, actor: &Actor, job: &NamedJob) -> Result<Option<Job>>;

    /// Takes each job of these shards, or of all, one step further.
    async fn advance_jobs(
        &self,
        shards: Option<&[u16]>,
        finder: Option<&dyn Finder>,
    ) -> Result<Progress>;
}

#[async_trait]
impl<J: JobDefinition> AnyJobTable for JobTable<'_, J> {
    async fn page(&self, phase: Phase, after: Option<&str>, limit: usize) -> Result<Vec<NamedJob>> {
        let control = self.repository.control();
        let mut jobs = Vec::new();
        match phase {
            Phase::Running => {
                for Row { name, value, .. } in control.rows::<J>(&J::RUNNING, after, limit).await? {
                    let job = J::describe(&name, value.report(), JobState::Running);
                    jobs.push(NamedJob { name, job });
                }
            }
            Phase::Finished => {
                let rows = control
                    .rows::<FinishedJob<J::Report>>(&J::FINISHED, after, limit)
                    .await?;
                for Row { name, value, .. } in rows {
                    let job = J::describe(&name, &value.report, value.state);
                    jobs.push(NamedJob { name, job });
                }
            }
        }
        Ok(jobs)
    }

    async fn cancel_job(
        &self,
        actor: &Actor,
        NamedJob { name, job }: &NamedJob,
    ) -> Result<Option<Job>> {
        let cancelled = self.cancel(actor, name, Some(&job.id)).await?;
        Ok(cancelled.map(|finished| J::describe(name, &finished.report, finished.state)))
    }

    async fn advance_jobs(
        &self,
        shards: Option<&[u16]>,
        finder: Option<&dyn Finder>,
    ) -> Result<Progress> {
        let repository = self.repository;
        let mut rows = repository
            .control()
            .rows::<J>(&J::RUNNING, None, ADVANCED_AT_ONCE)
            .await?;
        // A restore brings a job back before what it works on.
        if rows.is_empty() || repository.stores().is_restoring().await? {
            return Ok(Progress::NoJob);
        }
        if let Some(shards) = shards {
            let shard_count = repository.outbox().shards().await?;
            rows.retain(|row| shards.contains(&shard_of(&row.name, shard_count)));
        }
        // One job's fault must not hold up the others.
        let mut outcome = Ok(Progress::NoJob);
        for row in &rows {
            let progress = self.advance(row, finder).await;
            outcome = outcome.and_then(|so_far| Ok(so_far.max(progress?)));
        }
        outcome
    }
}

/// A job belongs to a shard of the outbox, and so to the node that holds that shard's lease.
fn shard_of(name: &str, shard_count: u16) -> u16 {
    let hash = Sha256::digest(name);
    u16::from_be_bytes([hash[0], hash[1]]) % shard_count
}
