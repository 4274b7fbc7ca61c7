//! A job as people see it, whatever its kind.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::Error;

/// What a job does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobKind {
    /// Moves one case's documents and trash into another.
    Merge,
    /// Edits, moves, deletes or holds many documents, or releases the holds of one matter.
    Bulk,
    /// Erases a whole case.
    Erasure,
    /// Enters the holds or the events of an earlier format in the list of holds, or in the event log,
    /// or has text extracted again by newer filters.
    Upgrade,
}

/// Whether a job is under way, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobState {
    /// Whichever node runs workers takes it further.
    Running,
    /// It came to its end, though some items may have been refused.
    Done,
    /// Someone stopped it. What it had done stays done.
    Cancelled,
    /// It could not go on.
    Failed,
}

/// Long work that goes on in the background, and resumes after a crash.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Job {
    /// Tells it from every other job, earlier ones on the same subject included.
    pub id: String,
    /// What it does.
    pub kind: JobKind,
    /// What it works on, in words.
    pub subject: String,
    /// Whether it is under way, or how it ended.
    pub state: JobState,
    /// Who started it.
    pub by: String,
    /// When they did.
    pub started_at: Timestamp,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// How many items it has dealt with. After a crash or a cancellation this may fall short.
    pub done: u64,
    /// How many it had to leave as they were.
    pub refused: u64,
    /// Why the first of those was refused, or why the job ended early.
    pub problem: Option<String>,
    /// How many items needed no change.
    #[serde(default)]
    pub unchanged: u64,
    /// How many documents a bulk hold left out though they might match, since their text could not be searched.
    #[serde(default)]
    pub unsearched: u64,
    /// How many documents a bulk move shows to people who could not see them before.
    #[serde(default)]
    pub widened: u64,
    /// Whether its counts only say what would happen.
    #[serde(default)]
    pub dry_run: bool,
}

impl Job {
    /// One that has done nothing yet.
    pub(crate) fn new(
        id: String,
        kind: JobKind,
        subject: String,
        by: &str,
        started_at: Timestamp,
    ) -> Self {
        Self {
            id,
            kind,
            subject,
            state: JobState::Running,
            by: by.to_owned(),
            started_at,
            finished_at: None,
            done: 0,
            refused: 0,
            problem: None,
            unchanged: 0,
            unsearched: 0,
            widened: 0,
            dry_run: false,
        }
    }
}

pub(crate) fn no_such_job(id: &str) -> Error {
    Error::not_found(format!(
        "there is no job {id:?}; `casestore job list` shows them"
    ))
}

/// A page of jobs: those under way, and then those that have ended.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct JobList {
    /// It may be short, or empty, and still have a `next`.
    pub jobs: Vec<Job>,
    /// The cursor of the page that follows.
    pub next: Option<String>,
}

/// Derived from the job's row, so that a job which an earlier release stored has one too.
pub(crate) fn job_id(row_name: &str, started_at: Timestamp) -> String {
    let hash = Sha256::digest(format!("{started_at} {row_name}"));
    hex::encode(&hash[..8])
}
