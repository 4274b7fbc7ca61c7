//! Starting, showing and cancelling the merge of one case into another. `merging.rs` does its work.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Action, AuditEvent, Repository, Row, Table, fences::Fence, fetch::Shelf};
use crate::{Actor, CaseId, CaseKey, DocumentId, Error, Result, Role, kv::Write, protection};

/// Those under way are kept apart, so that finding them reads no finished one.
pub(super) const RUNNING: Table = Table::new("merges");
const FINISHED: Table = Table::new("merged");

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Merge {
    pub from: CaseId,
    pub into: CaseId,
    pub by: String,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// Documents and trash that have moved. After a crash or a cancellation it may fall short.
    pub moved: u64,
    /// Those that could not move.
    pub left: u64,
    /// Why the first of those could not, or why the merge ended early.
    pub problem: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Job {
    pub merge: Merge,
    pub shelf: Shelf,
    pub after: Option<DocumentId>,
    /// Whether this pass has moved anything. If so another follows, for what came or changed shelf meanwhile.
    pub has_moved: bool,
    #[serde(default)]
    pub passes_done: u32,
}

impl Repository {
    /// Starts moving a case's documents and trash into another. Asking again gives the same job.
    pub async fn begin_merge(&self, actor: &Actor, from: &CaseId, into: &CaseId) -> Result<Merge> {
        actor.require(Role::Admin)?;
        self.check_not_restoring().await?;
        let mut attempt = 0;
        loop {
            if let Some(merge) = self.try_begin_merge(actor, from, into).await? {
                return Ok(merge);
            }
            self.contend(&mut attempt).await?;
        }
    }

    /// `None` if something that it read has changed.
    async fn try_begin_merge(
        &self,
        actor: &Actor,
        from: &CaseId,
        into: &CaseId,
    ) -> Result<Option<Merge>> {
        let source = self.load_case(actor, from).await?;
        let target = self.case_key(into);
        let now = self.environment().now();
        if source.key == target {
            return Err(Error::invalid(
                "a case cannot be merged into itself; name another",
            ));
        }
        if let Some(job) = self.running_merge(&source.key).await? {
            if self.case_key(&job.value.merge.into) != target {
                return Err(Error::conflict(
                    "the case is already being merged into another; wait for that, or use `casestore case cancel-merge`",
                ));
            }
            return Ok(Some(job.value.merge));
        }
        if self.running_merge(&target).await?.is_some() {
            return Err(Error::conflict(format!(
                "{into} is itself being merged; wait for that, or use `casestore case cancel-merge`"
            )));
        }
        protection::check_case_lets_go(&source.case, now)?;
        let (into, mut writes) = match self.find_case(actor, into).await? {
            Some(found) => (found.case.case, Vec::new()),
            None => (into.clone(), self.start_case_like(actor, &source, into)?),
        };
        let merge = Merge {
            from: source.case.case.clone(),
            into,
            by: actor.name.clone(),
            started_at: now,
            finished_at: None,
            moved: 0,
            left: 0,
            problem: None,
        };
        let job = Job {
            merge: merge.clone(),
            shelf: Shelf::Current,
            after: None,
            has_moved: false,
            passes_done: 0,
        };
        // The last merge of any circle would have a target that is being merged, so none can form.
        writes.push(RUNNING.absent(target.as_str()));
        writes.push(RUNNING.replace(source.key.as_str(), None, &job)?);
        writes.push(source.unchanged());
        writes.extend(self.merge_events(&actor.name, &merge, None)?);
        writes.push(self.fence_write(Fence::Merge {
            case: source.key,
            into: target,
        })?);
        Ok(self.commit_one(writes).await?.then_some(merge))
    }

    /// The case's merge that is under way, or else its last.
    pub async fn merge(&self, actor: &Actor, case: &CaseId) -> Result<Merge> {
        actor.require(Role::Admin)?;
        let key = self.case_key(case);
        match self.running_merge(&key).await? {
            Some(job) => Ok(job.value.merge),
            None => Ok(self
                .row(&FINISHED, key.as_str())
                .await?
                .ok_or_else(|| {
                    Error::not_found("the case has not been merged into another; check its ID")
                })?
                .value),
        }
    }

    /// What has moved stays where it is, and nothing moves once this returns. A merge that has
    /// ended is given as it is, so asking twice is harmless.
    pub async fn cancel_merge(&self, actor: &Actor, case: &CaseId) -> Result<Merge> {
        actor.require(Role::Admin)?;
        let mut attempt = 0;
        while let Some(job) = self.running_merge(&self.case_key(case)).await? {
            let reason = format!("it was cancelled by {}", actor.name);
            if let Some(merge) = self.end_merge_early(&actor.name, &job, reason).await? {
                return Ok(merge);
            }
            self.contend(&mut attempt).await?;
        }
        self.merge(actor, case).await
    }

    /// `None` if the job has changed since it was read.
    pub(super) async fn end_merge_early(
        &self,
        by: &str,
        job: &Row<Job>,
        reason: String,
    ) -> Result<Option<Merge>> {
        let mut merge = Merge {
            left: 0,
            problem: Some(reason),
            ..job.value.merge.clone()
        };
        let mut writes = Vec::from(self.finish_merge(job, &mut merge)?);
        writes.extend(self.merge_events(by, &merge, merge.problem.clone())?);
        Ok(self.commit_one(writes).await?.then_some(merge))
    }

    pub(super) fn finish_merge(&self, job: &Row<Job>, merge: &mut Merge) -> Result<[Write; 2]> {
        merge.finished_at = Some(self.environment().now());
        Ok([RUNNING.remove(job), FINISHED.put(&job.name, merge)?])
    }

    pub(super) async fn running_merge(&self, case: &CaseKey) -> Result<Option<Row<Job>>> {
        self.row(&RUNNING, case.as_str()).await
    }

    fn merge_events(&self, by: &str, merge: &Merge, reason: Option<String>) -> Result<[Write; 2]> {
        let event = AuditEvent {
            from_case: Some(merge.from.clone()),
            reason,
            ..AuditEvent::new(self.environment().now(), by, Action::Merged, &merge.into)
        };
        Ok([
            self.audit_write(&self.case_key(&merge.from), &event)?,
            self.audit_write(&self.case_key(&merge.into), &event)?,
        ])
    }
}
