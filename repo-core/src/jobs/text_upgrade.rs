//! The job that has text extracted again, wherever a newer filter or a new program would read more.
//!
//! It only queues documents. Each keeps its old text until the new one is stored.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    definition::{Ending, JobDefinition, Step},
    status::job_id,
    table::JobTable,
};
use crate::{
    Action, Actor, Error, Finder, Job, JobKind, JobState, OutboxEntry, Queue, Record, Repository,
    Result, Role, Row, Table,
    kv::{Keyspace, Write},
    storage::{
        tables::{FINISHED_TEXT_UPGRADES, RUNNING_TEXT_UPGRADES},
        walk_position::WalkPosition,
    },
};

/// Small, so that a new scan never waits for OCR behind more than about two pages of old ones.
const PAGE: usize = 25;
const MAX_PER_SECOND: u32 = 100_000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TextUpgrade {
    by: String,
    started_at: Timestamp,
    finished_at: Option<Timestamp>,
    /// The filters and programs of the node that started it.
    readers: Vec<String>,
    dry_run: bool,
    per_second: Option<u32>,
    position: Option<WalkPosition>,
    /// Set by a step that queued documents. The next waits until then, and for the queues to be short.
    paused_until: Option<Timestamp>,
    outdated: u64,
    current: u64,
}

impl TextUpgrade {
    fn row_name(&self) -> &'static str {
        if self.dry_run { "dry-run" } else { "all" }
    }
}

#[async_trait]
impl JobDefinition for TextUpgrade {
    const RUNNING: Table = RUNNING_TEXT_UPGRADES;
    const FINISHED: Table = FINISHED_TEXT_UPGRADES;

    type Report = Self;

    fn report(&self) -> &Self {
        self
    }

    fn describe(row_name: &str, job: &Self, state: JobState) -> Job {
        let id = job_id(&format!("text {row_name}"), job.started_at);
        let subject = "the text that older filters extracted".to_owned();
        Job {
            state,
            finished_at: job.finished_at,
            done: job.outdated,
            unchanged: job.current,
            dry_run: job.dry_run,
            ..Job::new(id, JobKind::Upgrade, subject, &job.by, job.started_at)
        }
    }

    async fn step(
        repository: &Repository,
        row: &Row<Self>,
        _: Option<&dyn Finder>,
    ) -> Result<Step<Self>> {
        let mut job = row.value.clone();
        if let Some(time) = job.paused_until.take()
            && (repository.now() < time || has_backlog(repository).await?)
        {
            return Ok(Step::Waiting);
        }

        let stores = repository.stores();
        let mut writes = Vec::new();
        for item in stores
            .walk(Keyspace::Documents, &mut job.position, PAGE)
            .await?
        {
            // `casestore check` reports a damaged record.
            let Ok(record) = Record::decode(&item.value) else {
                continue;
            };
            if record.has_outdated_text(&job.readers) {
                let case = stores.case_key(&record.document.case);
                let entry = OutboxEntry::new(&case, record.document.id, record.sequence());
                writes.push(repository.outbox().entry_write(&Queue::BulkText, &entry)?);
                job.outdated += 1;
            } else if record.text_status().is_some() {
                job.current += 1;
            }
        }

        if !job.dry_run && !writes.is_empty() {
            let seconds = Duration::from_secs(writes.len() as u64);
            let pause = job.per_second.and_then(|rate| seconds.checked_div(rate));
            job.paused_until = repository.now().checked_add(pause.unwrap_or_default()).ok();
            writes.push(Self::RUNNING.unchanged(row));
            if !stores.commit(writes).await? {
                return Ok(Step::Superseded);
            }
        }
        Ok(match job.position {
            Some(_) => Step::Continue(job),
            None => Step::Done(job),
        })
    }

    async fn end(mut self, repository: &Repository, _: &Ending) -> Result<(Self, Vec<Write>)> {
        self.finished_at = Some(repository.now());
        self.position = None;
        Ok((self, Vec::new()))
    }
}

async fn has_backlog(repository: &Repository) -> Result<bool> {
    let outbox = repository.outbox();
    let mut waiting = 0;
    for shard in 0..outbox.shards().await? {
        for queue in [Queue::BulkText, Queue::Ocr] {
            waiting += outbox.read(&queue, shard, None, PAGE).await?.len();
        }
        if waiting >= PAGE {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Repository {
    /// Starts the job that extracts text again wherever `readers`, a node's filters and programs, would
    /// read more. If one is under way, it is given instead.
    pub async fn begin_text_upgrade(
        &self,
        actor: &Actor,
        readers: Vec<String>,
        per_second: Option<u32>,
        dry_run: bool,
    ) -> Result<Job> {
        actor.require(Role::Admin)?;
        if per_second.is_some_and(|rate| !(1..=MAX_PER_SECOND).contains(&rate)) {
            return Err(Error::invalid(format!(
                "the rate must be from 1 to {MAX_PER_SECOND} documents a second; for no limit, leave it out"
            )));
        }
        let job = TextUpgrade {
            by: actor.name.clone(),
            started_at: self.now(),
            finished_at: None,
            readers,
            dry_run,
            per_second,
            position: None,
            paused_until: None,
            outdated: 0,
            current: 0,
        };
        let name = job.row_name();
        let jobs = JobTable::<TextUpgrade>::new(self);
        let attempt = || async {
            if let Some(Row { value: running, .. }) = jobs.running(name).await? {
                let described = TextUpgrade::describe(name, &running, JobState::Running);
                if per_second.is_some() && running.per_second != per_second {
                    return Err(Error::conflict(format!(
                        "an upgrade is under way at another rate; stop it first with `casestore job cancel {}`",
                        described.id
                    )));
                }
                return Ok(Some(described));
            }
            let event = jobs.event(&actor.name, Action::JobStarted, name, &job);
            let mut writes = self.stores().event_writes(event)?;
            writes.push(jobs.start_write(name, &job)?);
            let is_started = self.stores().commit(writes).await?;
            Ok(is_started.then(|| TextUpgrade::describe(name, &job, JobState::Running)))
        };
        self.stores().retry(attempt).await
    }
}
