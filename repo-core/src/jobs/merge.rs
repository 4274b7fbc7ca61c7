//! The job that merges one case into another, a page of documents at a time.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    definition::{Ending, JobDefinition, Step},
    status::job_id,
    table::JobTable,
};
use crate::{
    Action, Actor, AuditEvent, CaseId, DocumentId, ErrorKind, Finder, Job, JobKind, JobState,
    Merge, Repository, Result, Row, Table,
    kv::Write,
    repository::{access::not_found::if_found, documents::moves::MoveKind},
    storage::{
        keys,
        lifecycle::{CURRENT_OR_TRASH, Lifecycle},
        tables::{FINISHED_MERGES, RUNNING_MERGES},
    },
};

const PAGE: usize = 200;
const MOVES_AT_ONCE: usize = 16;
/// Uploads that keep coming must not keep a merge going for ever.
const MAX_PASSES: u32 = 20;

/// Its row is named by the source case. A pass goes through the documents, and then the trash.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MergeJob {
    pub merge: Merge,
    #[serde(rename = "shelf")]
    lifecycle: Lifecycle,
    after: Option<DocumentId>,
    /// Whether this pass has moved anything. If so another follows, for what came or was deleted or restored meanwhile.
    has_moved: bool,
    #[serde(default)]
    passes_done: u32,
}

enum MoveOutcome {
    Moved,
    /// It left the case by other means.
    AlreadyGone,
    Refused(String),
    /// The job was cancelled, or another node took it further.
    Superseded,
}

impl MergeJob {
    pub fn new(from: CaseId, into: CaseId, by: &str, started_at: Timestamp) -> Self {
        Self {
            merge: Merge {
                from,
                into,
                by: by.to_owned(),
                started_at,
                finished_at: None,
                moved: 0,
                left: 0,
                problem: None,
            },
            lifecycle: Lifecycle::Current,
            after: None,
            has_moved: false,
            passes_done: 0,
        }
    }

    /// An event in the trails of both cases. One with a reason says that the merge ended early.
    pub fn audit_writes(
        &self,
        repository: &Repository,
        by: &str,
        reason: Option<String>,
    ) -> Result<Vec<Write>> {
        let Merge { from, into, .. } = &self.merge;
        let event = AuditEvent {
            from_case: Some(from.clone()),
            reason,
            ..AuditEvent::new(repository.now(), by, Action::Merged, into)
        };
        repository.stores().event_writes(event)
    }

    /// Goes on from the page of documents that has just been dealt with.
    fn past(mut self, page: &[DocumentId]) -> Step<Self> {
        if page.len() == PAGE {
            self.after = page.last().copied();
            return Step::Continue(self);
        }
        self.after = None;
        match self.lifecycle {
            Lifecycle::Current => self.lifecycle = Lifecycle::Trash,
            Lifecycle::Trash if self.has_moved => self.begin_another_pass(),
            Lifecycle::Trash => return Step::Done(self),
        }
        Step::Continue(self)
    }

    /// What was refused is met again, so it is counted afresh.
    fn begin_another_pass(&mut self) {
        self.passes_done += 1;
        self.lifecycle = Lifecycle::Current;
        self.has_moved = false;
        self.merge.left = 0;
        self.merge.problem = None;
    }
}

#[async_trait]
impl JobDefinition for MergeJob {
    const RUNNING: Table = RUNNING_MERGES;
    const FINISHED: Table = FINISHED_MERGES;

    type Report = Merge;

    fn report(&self) -> &Merge {
        &self.merge
    }

    fn describe(row_name: &str, merge: &Merge, state: JobState) -> Job {
        let id = job_id(row_name, merge.started_at);
        let subject = format!("{} into {}", merge.from, merge.into);
        Job {
            state,
            finished_at: merge.finished_at,
            done: merge.moved,
            refused: merge.left,
            problem: merge.problem.clone(),
            ..Job::new(id, JobKind::Merge, subject, &merge.by, merge.started_at)
        }
    }

    async fn step(
        repository: &Repository,
        row: &Row<Self>,
        _: Option<&dyn Finder>,
    ) -> Result<Step<Self>> {
        if let Some(newest) = newest_in_circle(repository, row).await? {
            let reason = "it formed a circle with other merges, and was the last of them to begin"
                .to_owned();
            JobTable::new(repository)
                .try_end(&newest, newest.value.clone(), Ending::Failed { reason })
                .await?;
            return Ok(Step::Superseded);
        }
        if row.value.passes_done >= MAX_PASSES {
            let reason = "documents kept arriving in the case; merge it again for the rest";
            return Ok(Step::Failed(reason.to_owned()));
        }

        let mut job = row.value.clone();
        let scan = job
            .lifecycle
            .scan(&repository.case_key(&job.merge.from), job.after, PAGE);
        let mut items = repository.stores().items(scan);
        let mut page = Vec::new();
        while page.len() < PAGE
            && let Some(item) = items.try_next().await?
        {
            page.push(keys::document_id_in(&item.key)?);
        }

        let moves: Vec<_> = page
            .iter()
            .map(|id| move_one(repository, row, *id))
            .collect();
        let outcomes: Vec<_> = stream::iter(moves)
            .buffered(MOVES_AT_ONCE)
            .try_collect()
            .await?;
        for outcome in outcomes {
            match outcome {
                MoveOutcome::Moved => {
                    job.has_moved = true;
                    job.merge.moved += 1;
                }
                MoveOutcome::AlreadyGone => {}
                MoveOutcome::Refused(reason) => {
                    job.merge.left += 1;
                    job.merge.problem.get_or_insert(reason);
                }
                MoveOutcome::Superseded => return Ok(Step::Superseded),
            }
        }
        Ok(job.past(&page))
    }

    async fn end(
        mut self,
        repository: &Repository,
        ending: &Ending,
    ) -> Result<(Merge, Vec<Write>)> {
        self.merge.finished_at = Some(repository.now());
        let Some((by, reason)) = ending.if_early() else {
            return Ok((self.merge, Vec::new()));
        };
        let writes = self.audit_writes(repository, by, Some(reason.clone()))?;
        self.merge.left = 0;
        self.merge.problem = Some(reason);
        Ok((self.merge, writes))
    }
}

async fn move_one(
    repository: &Repository,
    row: &Row<MergeJob>,
    id: DocumentId,
) -> Result<MoveOutcome> {
    repository
        .stores()
        .retry(|| try_move_one(repository, row, id))
        .await
}

async fn try_move_one(
    repository: &Repository,
    row: &Row<MergeJob>,
    id: DocumentId,
) -> Result<Option<MoveOutcome>> {
    let merge = &row.value.merge;
    let actor = Actor::admin(&merge.by);
    let source = repository.case_key(&merge.from);
    let loaded = if_found(
        repository
            .load(&actor, &merge.from, id, CURRENT_OR_TRASH)
            .await,
    )?;
    let Some(loaded) = loaded.filter(|loaded| loaded.case.key == source) else {
        return Ok(Some(MoveOutcome::AlreadyGone));
    };

    // The merge's pending access change ends with the job, so no move may land later.
    let mut change = MoveKind::Plain.change(loaded);
    change.writes.push(RUNNING_MERGES.unchanged(row));
    match repository.try_move(&actor, change, &merge.into).await {
        Ok(Some(_)) => Ok(Some(MoveOutcome::Moved)),
        Ok(None) => {
            let is_superseded = JobTable::new(repository).is_superseded(row).await?;
            Ok(is_superseded.then_some(MoveOutcome::Superseded))
        }
        Err(error) if error.kind() == ErrorKind::Conflict => Ok(Some(MoveOutcome::Refused(
            format!("document {id}: {error}"),
        ))),
        Err(error) => Err(error),
    }
}

/// Follows merges from target to target. No circle can begin, but a store or a backup from an
/// earlier release may hold one.
async fn newest_in_circle(
    repository: &Repository,
    start: &Row<MergeJob>,
) -> Result<Option<Row<MergeJob>>> {
    let jobs = JobTable::<MergeJob>::new(repository);
    let mut chain = vec![start.clone()];
    let mut target = repository.case_key(&start.value.merge.into);
    let circle = loop {
        let Some(next) = jobs.running(target.as_str()).await? else {
            return Ok(None);
        };
        if let Some(first) = chain.iter().position(|job| job.name == next.name) {
            break chain.split_off(first);
        }
        target = repository.case_key(&next.value.merge.into);
        chain.push(next);
    };

    // Merges that ran at different moments look like a circle too. These must all be under way at once.
    for job in &circle {
        let now = jobs.running(&job.name).await?;
        if now.is_none_or(|now| now.value.merge.started_at != job.value.merge.started_at) {
            return Ok(None);
        }
    }
    Ok(circle
        .into_iter()
        .max_by_key(|job| (job.value.merge.started_at, job.name.clone())))
}
