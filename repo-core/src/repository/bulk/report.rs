//! A bulk job and its report, for an admin or for whoever started it.

use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    Actor, BulkItem, BulkOutcome, BulkReport, ErrorKind, Job, JobState, Repository, Result, Role,
    cursor,
    jobs::{
        bulk::job::{BulkJob, BulkSummary, ReportRow},
        definition::JobDefinition,
        status::no_such_job,
        table::{FinishedJob, JobTable},
    },
    limits,
    storage::{
        lifecycle::CURRENT_OR_TRASH,
        tables::{BULK_ITEMS, FINISHED_BULK_JOBS},
    },
};

const AT_ONCE: usize = 16;

impl Repository {
    /// A page of what became of each document. With `only_problems`, of those that were refused or not searched.
    pub async fn bulk_report(
        &self,
        actor: &Actor,
        job: &str,
        only_problems: bool,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<BulkReport> {
        limits::check_page(limit)?;
        self.bulk_job(actor, job)
            .await?
            .ok_or_else(|| no_such_job(job))?;
        let scope = format!("report {job}");
        let after: Option<String> = cursor::decode(&scope, cursor)?;
        let table = BULK_ITEMS.shard(job);
        let most_read = if only_problems {
            limits::PASSED_OVER
        } else {
            limit
        };
        let rows = self
            .control()
            .rows::<ReportRow>(&table, after.as_deref(), most_read)
            .await?;

        let mut last = rows.last().filter(|_| rows.len() == most_read);
        let mut reads = Vec::new();
        for row in &rows {
            let item = &row.value.item;
            if !only_problems
                || matches!(item.outcome, BulkOutcome::Refused | BulkOutcome::Unsearched)
            {
                reads.push(self.named_item(actor, item.clone()));
            }
            if reads.len() == limit {
                last = Some(row);
                break;
            }
        }
        let items: Vec<_> = stream::iter(reads).buffered(AT_ONCE).try_collect().await?;
        Ok(BulkReport {
            items: items.into_iter().flatten().collect(),
            next: last
                .map(|row| cursor::encode(&scope, &row.name))
                .transpose()?,
        })
    }

    /// `None` if there is no such bulk job, or it is someone else's.
    pub(crate) async fn bulk_job(&self, actor: &Actor, id: &str) -> Result<Option<Job>> {
        if actor.role < Role::Writer || id.is_empty() || id.len() > limits::LABEL_BYTES {
            return Ok(None);
        }
        let mut found = None;
        if let Some(row) = JobTable::<BulkJob>::new(self).running(id).await? {
            found = Some((row.value.summary, JobState::Running));
        } else if let Some(row) = self
            .control()
            .row::<FinishedJob<BulkSummary>>(&FINISHED_BULK_JOBS, id)
            .await?
        {
            found = Some((row.value.report, row.value.state));
        }
        // Two tokens may share a name, and a job's counts tell of what its own role and groups can see.
        let is_own = |summary: &BulkSummary| {
            (&summary.by, summary.role, &summary.groups) == (&actor.name, actor.role, &actor.groups)
        };
        let found = found.filter(|(summary, _)| actor.role == Role::Admin || is_own(summary));
        Ok(found.map(|(summary, state)| BulkJob::describe(id, &summary, state)))
    }

    /// Names are read now and never stored, so that a purge leaves none. `None` if it has since been hidden.
    async fn named_item(&self, actor: &Actor, mut item: BulkItem) -> Result<Option<BulkItem>> {
        let (Some(case), Some(id)) = (&item.case, item.id) else {
            return Ok(Some(item));
        };
        match self.load(actor, case, id, CURRENT_OR_TRASH).await {
            Ok(loaded) => item.name = Some(loaded.record.document.path()),
            Err(error) if error.kind() == ErrorKind::NotFound && actor.role != Role::Admin => {
                return Ok(None);
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged) => {}
            Err(error) => return Err(error),
        }
        Ok(Some(item))
    }
}
