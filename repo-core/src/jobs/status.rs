//! A job as people see it, whatever its kind.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// What a job does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobKind {
    /// Moves one case's documents and trash into another.
    Merge,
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
    /// An admin stopped it. What it had done stays done.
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
