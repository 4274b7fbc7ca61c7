//! What a kind of job must say about itself. `table.rs` and `runner.rs` do the rest.

use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Finder, Job, JobState, Repository, Result, Row, Table, kv::Write};

/// The stored state of a job of one kind, from which any node can take it further.
#[async_trait]
pub(crate) trait JobDefinition:
    Clone + Serialize + DeserializeOwned + Send + Sync + 'static
{
    /// Jobs under way are kept apart, so that finding them reads no finished one.
    const RUNNING: Table;
    /// The last finished job of each row name.
    const FINISHED: Table;

    /// The part of the state that people see, and that is kept once the job has ended.
    type Report: Clone + Serialize + DeserializeOwned + Send + Sync;

    fn report(&self) -> &Self::Report;

    fn describe(row_name: &str, report: &Self::Report, state: JobState) -> Job;

    /// Does one bounded share of the work. It must be safe to repeat, and each of its commits must hold
    /// [`Table::unchanged`] of `row`, so that nothing lands once the job is cancelled.
    async fn step(
        repository: &Repository,
        row: &Row<Self>,
        finder: Option<&dyn Finder>,
    ) -> Result<Step<Self>>;

    /// Completes the report, and gives whatever else commits with the job's end.
    async fn end(
        self,
        repository: &Repository,
        ending: &Ending,
    ) -> Result<(Self::Report, Vec<Write>)>;
}

/// What a step came to.
pub(crate) enum Step<J> {
    /// There is more to do, from this state.
    Continue(J),
    Done(J),
    /// The job cannot go on, for this reason.
    Failed(String),
    /// It cannot go on just yet.
    Waiting,
    /// There is nothing to save: the job was cancelled, or another node took it further.
    Superseded,
}

pub(crate) enum Ending {
    Done,
    Cancelled { by: String },
    Failed { reason: String },
}

impl Ending {
    pub fn state(&self) -> JobState {
        match self {
            Self::Done => JobState::Done,
            Self::Cancelled { .. } => JobState::Cancelled,
            Self::Failed { .. } => JobState::Failed,
        }
    }

    /// Who ended the job before its time, and why.
    pub fn if_early(&self) -> Option<(&str, String)> {
        match self {
            Self::Done => None,
            Self::Cancelled { by } => Some((by, format!("it was cancelled by {by}"))),
            Self::Failed { reason } => Some(("casestore", reason.clone())),
        }
    }
}
