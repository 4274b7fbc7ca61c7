//! The steps of a bulk job: take a page of candidates, apply the change to each, and count.

use std::{collections::BTreeMap, sync::OnceLock};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use super::{
    apply::{Applier, Attempt},
    candidates::{Candidate, Candidates},
    job::{BulkJob, BulkSummary, Counts, ReportRow, Stage},
};
use crate::{
    BulkItem, Finder, Job, JobKind, JobState, Repository, Result, Row, Table,
    jobs::{
        definition::{Ending, JobDefinition, Step},
        table::JobTable,
    },
    kv::{COMMIT_WRITES, Write},
    storage::{
        stored,
        tables::{BULK_ITEMS, FINISHED_BULK_JOBS, RUNNING_BULK_JOBS},
    },
    system::revocations,
};

const CHANGES_AT_ONCE: usize = 16;
const LONG_TEXTS_AT_ONCE: usize = 2;
const COUNTED_AT_ONCE: usize = 200;

#[async_trait]
impl JobDefinition for BulkJob {
    const RUNNING: Table = RUNNING_BULK_JOBS;
    const FINISHED: Table = FINISHED_BULK_JOBS;

    type Report = BulkSummary;

    fn report(&self) -> &BulkSummary {
        &self.summary
    }

    fn describe(id: &str, summary: &BulkSummary, state: JobState) -> Job {
        let subject = summary.subject.clone();
        Job {
            state,
            finished_at: summary.finished_at,
            done: summary.counts.changed,
            unchanged: summary.counts.unchanged,
            refused: summary.counts.refused,
            unsearched: summary.counts.unsearched,
            widened: summary.counts.widened,
            problem: summary.problem.clone(),
            dry_run: summary.dry_run,
            ..Job::new(
                id.to_owned(),
                JobKind::Bulk,
                subject,
                &summary.by,
                summary.started_at,
            )
        }
    }

    async fn step(
        repository: &Repository,
        row: &Row<Self>,
        finder: Option<&dyn Finder>,
    ) -> Result<Step<Self>> {
        let mut job = row.value.clone();
        let actor = job.actor();
        if job.has_token && !repository.credentials().has_token(&actor).await? {
            let reason = "the token that started it has been revoked, or has expired";
            return Ok(Step::Failed(reason.to_owned()));
        }
        let issued_at = job.issued_at.unwrap_or(job.summary.started_at);
        if revocations::has_ended(repository.stores(), &actor.name, issued_at).await? {
            let reason = "whoever started it has been revoked";
            return Ok(Step::Failed(reason.to_owned()));
        }
        let query = job.parsed_query(repository.case_ids())?;
        let candidates = Candidates {
            repository,
            finder,
            id: &row.name,
            job: &row.value,
            query: &query,
        };
        let Some(page) = candidates.next_page().await? else {
            return Ok(Step::Waiting);
        };

        let applier = Applier {
            repository,
            row,
            actor,
            query: &query,
            long_texts: Semaphore::new(LONG_TEXTS_AT_ONCE),
            started_with: job
                .started_with
                .take()
                .map(OnceLock::from)
                .unwrap_or_default(),
        };
        let Some(items) = apply_page(&applier, page.candidates).await? else {
            return Ok(Step::Superseded);
        };
        for item in &items {
            job.summary.count(item);
        }
        job.started_with = applier.started_with.into_inner();
        job.step = stored::next(job.step)?;
        let stage = match page.next {
            Some(stage) => stage,
            None if matches!(job.stage, Stage::Listed { .. }) => {
                count_again(repository, &row.name, &mut job.summary).await?;
                return Ok(Step::Done(job));
            }
            // Every job ends with an empty page of IDs, so that no other node adds to the report while it is counted.
            None => Stage::Listed { after_row: None },
        };
        Ok(Step::Continue(Self { stage, ..job }))
    }

    async fn end(
        mut self,
        repository: &Repository,
        ending: &Ending,
    ) -> Result<(BulkSummary, Vec<Write>)> {
        self.summary.finished_at = Some(repository.now());
        if let Some((_, reason)) = ending.if_early() {
            self.summary.problem = Some(reason);
        }
        Ok((self.summary, Vec::new()))
    }
}

/// A step that is repeated does not meet the documents that it has deleted or moved, so only the report has them all.
async fn count_again(repository: &Repository, job: &str, summary: &mut BulkSummary) -> Result<()> {
    let report = BULK_ITEMS.shard(job);
    let control = repository.control();
    summary.counts = Counts::default();
    let mut after = None;
    loop {
        let rows = control
            .rows::<ReportRow>(&report, after.as_deref(), COUNTED_AT_ONCE)
            .await?;
        for row in &rows {
            summary.count(&row.value.item);
        }
        if rows.len() < COUNTED_AT_ONCE {
            return Ok(());
        }
        after = rows.last().map(|row| row.name.clone());
    }
}

/// What this step adds to the report. `None` if the job was cancelled, or another node took it further.
async fn apply_page(
    applier: &Applier<'_>,
    candidates: Vec<Candidate>,
) -> Result<Option<Vec<BulkItem>>> {
    let Applier {
        repository, row, ..
    } = applier;
    let by_name = candidates
        .into_iter()
        .map(|candidate| (applier.row_name(&candidate), candidate));
    let candidates: BTreeMap<_, _> = by_name.collect();
    let report = BULK_ITEMS.shard(&row.name);
    let keys: Vec<_> = candidates.keys().map(|name| report.key(name)).collect();
    let decode = |_, raw: bytes::Bytes| stored::decode::<ReportRow>(&raw);
    let reported = repository.stores().read_each(&keys, decode).await?;

    let mut items = Vec::new();
    let mut attempts = Vec::new();
    for ((name, candidate), reported) in candidates.iter().zip(reported) {
        match reported {
            Some(reported) if reported.step == row.value.step => items.push(reported.item),
            Some(_) => {}
            None => attempts.push(apply_one(applier, name, candidate)),
        }
    }
    let attempts: Vec<_> = stream::iter(attempts)
        .buffered(CHANGES_AT_ONCE)
        .try_collect()
        .await?;

    let mut writes = Vec::new();
    for (name, attempt) in attempts {
        match attempt {
            Attempt::Committed(item) => items.push(item),
            Attempt::ToReport(item) => {
                writes.push(applier.report_write(name, &item)?);
                items.push(item);
            }
            Attempt::PassedOver => {}
            Attempt::Rejected => return Ok(None),
        }
    }
    for chunk in writes.chunks(COMMIT_WRITES - 1) {
        let writes = [chunk, &[RUNNING_BULK_JOBS.unchanged(row)]].concat();
        if !repository.stores().commit(writes).await? {
            return Ok(None);
        }
    }
    Ok(Some(items))
}

/// It ends as [`Attempt::Rejected`] only if the job is no longer this step's.
async fn apply_one<'a>(
    applier: &Applier<'_>,
    name: &'a str,
    candidate: &Candidate,
) -> Result<(&'a str, Attempt)> {
    let Applier {
        repository, row, ..
    } = applier;
    let attempt = || async {
        let attempt = applier.attempt(candidate).await?;
        if !matches!(attempt, Attempt::Rejected) {
            return Ok(Some(attempt));
        }
        // Another node's run of this step, or a commit whose answer was lost, may have got there first.
        let report = BULK_ITEMS.shard(&row.name);
        if let Some(reported) = repository.control().row::<ReportRow>(&report, name).await? {
            return Ok(Some(Attempt::Committed(reported.value.item)));
        }
        let is_superseded = JobTable::new(repository).is_superseded(row).await?;
        Ok(is_superseded.then_some(Attempt::Rejected))
    };
    Ok((name, repository.stores().retry(attempt).await?))
}
