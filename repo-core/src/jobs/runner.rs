//! [`Jobs`]: running, listing and cancelling jobs of every kind.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    kinds::{AnyJobTable, NamedJob, Phase, job_tables},
    status::no_such_job,
    table::Progress,
};
use crate::{Actor, Finder, Job, JobList, Repository, Result, Role, Signal, cursor, limits};

/// A repository's jobs. Each is stored, so any node can list or cancel it, and another takes it over after a crash.
#[derive(Clone)]
pub struct Jobs {
    repository: Repository,
    finder: Option<Arc<dyn Finder>>,
}

/// How far a listing has come: which table, in the order of [`Jobs::list`], and the last row of it.
#[derive(Default, Serialize, Deserialize)]
struct ListPosition {
    table: usize,
    after: Option<String>,
}

/// Before jobs that are all waiting look again. One that waits does not slow the others.
const WAIT: Duration = Duration::from_millis(100);

const PHASES: [Phase; 2] = [Phase::Running, Phase::Finished];

impl Jobs {
    /// Nothing runs until [`Self::run`] or [`Self::advance`] is called.
    pub fn new(repository: &Repository) -> Self {
        Self {
            repository: repository.bulk(),
            finder: None,
        }
    }

    /// Lets bulk jobs ask an index for their documents. Without one, they read the store.
    #[must_use]
    pub fn with_finder(self, finder: Arc<dyn Finder>) -> Self {
        Self {
            finder: Some(finder),
            ..self
        }
    }

    /// Works on the jobs of the shards that this node holds, until this future is dropped.
    pub async fn run(&self, shards: &Signal<Vec<u16>>) {
        let step = || async {
            let shards = shards.value();
            Ok(!shards.is_empty() && self.advance_shards(Some(&shards)).await?)
        };
        self.repository
            .throttle()
            .run_in_steps("carry a job on", step)
            .await;
    }

    /// Takes every job one step further, whoever holds its lease, and says whether there were any.
    pub async fn advance(&self) -> Result<bool> {
        self.advance_shards(None).await
    }

    async fn advance_shards(&self, shards: Option<&[u16]>) -> Result<bool> {
        let mut outcome: Result<Progress> = Ok(Progress::NoJob);
        for table in job_tables(&self.repository) {
            let progress = table.advance_jobs(shards, self.finder.as_deref()).await;
            outcome = outcome.and_then(|so_far| Ok(so_far.max(progress?)));
        }
        let progress = outcome?;
        if progress == Progress::Waiting {
            tokio::time::sleep(WAIT).await;
        }
        Ok(progress != Progress::NoJob)
    }

    /// Those under way, and then the last finished job on each subject.
    pub async fn list(&self, actor: &Actor, limit: usize, cursor: Option<&str>) -> Result<JobList> {
        actor.require(Role::Admin)?;
        limits::check_page(limit)?;
        let mut position: ListPosition = cursor::decode("jobs", cursor)?.unwrap_or_default();
        let tables = job_tables(&self.repository);
        let mut jobs = Vec::new();
        while let Some(phase) = PHASES.get(position.table / tables.len()) {
            let table = &tables[position.table % tables.len()];
            for named in table
                .page(*phase, position.after.as_deref(), limit - jobs.len())
                .await?
            {
                position.after = Some(named.name);
                jobs.push(named.job);
            }
            if jobs.len() == limit {
                return Ok(JobList {
                    jobs,
                    next: Some(cursor::encode("jobs", &position)?),
                });
            }
            position = ListPosition {
                table: position.table + 1,
                after: None,
            };
        }
        Ok(JobList { jobs, next: None })
    }

    /// One job. A writer finds only the bulk jobs that they started.
    pub async fn job(&self, actor: &Actor, id: &str) -> Result<Job> {
        actor.require(Role::Writer)?;
        if let Some(job) = self.repository.bulk_job(actor, id).await? {
            return Ok(job);
        }
        if actor.role == Role::Admin {
            for phase in PHASES {
                for table in job_tables(&self.repository) {
                    if let Some(named) = find(table.as_ref(), phase, id).await? {
                        return Ok(named.job);
                    }
                }
            }
        }
        Err(no_such_job(id))
    }

    /// What the job has done stays done, and it does no more once this returns. One that has ended
    /// is given as it is, so asking twice is harmless. A writer may cancel only a bulk job of their own.
    pub async fn cancel(&self, actor: &Actor, id: &str) -> Result<Job> {
        if self.repository.bulk_job(actor, id).await?.is_none() {
            actor.require(Role::Admin)?;
        }
        for table in job_tables(&self.repository) {
            if let Some(running) = find(table.as_ref(), Phase::Running, id).await?
                && let Some(cancelled) = table.cancel_job(actor, &running).await?
            {
                return Ok(cancelled);
            }
        }
        self.job(actor, id).await
    }
}

async fn find(table: &dyn AnyJobTable, phase: Phase, id: &str) -> Result<Option<NamedJob>> {
    let mut after = None;
    loop {
        let page = table
            .page(phase, after.as_deref(), limits::PAGE_ITEMS)
            .await?;
        let is_last = page.len() < limits::PAGE_ITEMS;
        for named in page {
            if named.job.id == id {
                return Ok(Some(named));
            }
            after = Some(named.name);
        }
        if is_last {
            return Ok(None);
        }
    }
}
