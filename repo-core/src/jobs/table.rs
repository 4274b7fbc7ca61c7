//! Storing the jobs of one kind: starting, saving, ending and cancelling them.
//!
//! Every write is conditional on the job's row, so of two nodes that work on one job only one gets on.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::definition::{Ending, JobDefinition, Step};
use crate::{Action, Actor, AuditEvent, Finder, JobState, Repository, Result, Row, kv::Write};

/// What a step of some jobs came to. That of several is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    NoJob,
    Waiting,
    Advanced,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FinishedJob<R> {
    #[serde(flatten)]
    pub report: R,
    /// Format 1 began without it, when a job could only run to its end.
    #[serde(default = "done")]
    pub state: JobState,
}

fn done() -> JobState {
    JobState::Done
}

/// A row's name says what its job works on, so no two jobs of a kind work on one thing at once.
pub(crate) struct JobTable<'a, J> {
    pub repository: &'a Repository,
    definition: PhantomData<J>,
}

impl<'a, J: JobDefinition> JobTable<'a, J> {
    pub fn new(repository: &'a Repository) -> Self {
        Self {
            repository,
            definition: PhantomData,
        }
    }

    /// Starts a job, unless one of that name is under way.
    pub fn start_write(&self, name: &str, job: &J) -> Result<Write> {
        J::RUNNING.replace(name, None, job)
    }

    /// It names the job by its ID. A job's subject may hold a query, which the log could never erase.
    pub fn event(&self, by: &str, action: Action, name: &str, report: &J::Report) -> AuditEvent {
        let job = J::describe(name, report, JobState::Running);
        let subject = format!("{:?} job {}", job.kind, job.id).to_lowercase();
        AuditEvent::of_repository(self.repository.now(), by, action, &subject)
    }

    /// Lets a commit go ahead only if no job of that name is under way.
    pub fn not_running(&self, name: &str) -> Write {
        J::RUNNING.absent(name)
    }

    pub async fn running(&self, name: &str) -> Result<Option<Row<J>>> {
        self.repository.control().row(&J::RUNNING, name).await
    }

    /// Whether the job has been cancelled, or taken further by another node, since `row` was read.
    pub async fn is_superseded(&self, row: &Row<J>) -> Result<bool> {
        let now = self.running(&row.name).await?;
        Ok(now.is_none_or(|now| !now.is_unchanged_from(row)))
    }

    /// That of the job under way, or else of the last one to finish.
    pub async fn report(&self, name: &str) -> Result<Option<J::Report>> {
        if let Some(row) = self.running(name).await? {
            return Ok(Some(row.value.report().clone()));
        }
        let finished = self
            .repository
            .control()
            .row::<FinishedJob<J::Report>>(&J::FINISHED, name)
            .await?;
        Ok(finished.map(|row| row.value.report))
    }

    /// Takes a job one step further, and saves how far it has come.
    pub async fn advance(&self, row: &Row<J>, finder: Option<&dyn Finder>) -> Result<Progress> {
        match J::step(self.repository, row, finder).await? {
            Step::Continue(job) => {
                let write = J::RUNNING.replace(&row.name, Some(row), &job)?;
                self.repository.control().commit(vec![write]).await?;
            }
            Step::Done(job) => {
                self.try_end(row, job, Ending::Done).await?;
            }
            Step::Failed(reason) => {
                self.try_end(row, row.value.clone(), Ending::Failed { reason })
                    .await?;
            }
            Step::Waiting => return Ok(Progress::Waiting),
            Step::Superseded => {}
        }
        Ok(Progress::Advanced)
    }

    /// Ends the job of this name, and of this ID if one is given. `None` if no such job is under way.
    pub async fn cancel(
        &self,
        actor: &Actor,
        name: &str,
        id: Option<&str>,
    ) -> Result<Option<FinishedJob<J::Report>>> {
        let is_meant = |row: &Row<J>| {
            id.is_none_or(|id| J::describe(name, row.value.report(), JobState::Running).id == id)
        };
        let attempt = || async {
            let Some(row) = self.running(name).await?.filter(is_meant) else {
                return Ok(Some(None));
            };
            let ending = Ending::Cancelled {
                by: actor.name.clone(),
            };
            let cancelled = self.try_end(&row, row.value.clone(), ending).await?;
            Ok(cancelled.map(Some))
        };
        self.repository.stores().retry(attempt).await
    }

    /// `None` if the job has changed since `row` was read.
    pub async fn try_end(
        &self,
        row: &Row<J>,
        job: J,
        ending: Ending,
    ) -> Result<Option<FinishedJob<J::Report>>> {
        let (report, mut writes) = job.end(self.repository, &ending).await?;
        let finished = FinishedJob {
            report,
            state: ending.state(),
        };
        if let Ending::Cancelled { by } = &ending {
            let event = self.event(by, Action::JobCancelled, &row.name, &finished.report);
            writes.extend(self.repository.stores().event_writes(event)?);
        }
        writes.push(J::RUNNING.remove(row));
        writes.push(J::FINISHED.put(&row.name, &finished)?);
        Ok(self
            .repository
            .stores()
            .commit(writes)
            .await?
            .then_some(finished))
    }
}
