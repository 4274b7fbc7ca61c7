//! Starting, showing and cancelling the merge of one case into another. `jobs/merge.rs` does its work.

use crate::{
    Actor, CaseId, Error, Merge, Repository, Result, Role,
    jobs::{merge::MergeJob, table::JobTable},
    model::protection,
    system::access_changes::pending::AccessScope,
};

impl Repository {
    /// Starts moving a case's documents and trash into another. Asking again gives the same job.
    pub async fn begin_merge(&self, actor: &Actor, from: &CaseId, into: &CaseId) -> Result<Merge> {
        actor.require(Role::Admin)?;
        self.stores().check_not_restoring().await?;
        self.stores()
            .retry(|| self.try_begin_merge(actor, from, into))
            .await
    }

    /// The case's merge that is under way, or else its last.
    pub async fn merge(&self, actor: &Actor, case: &CaseId) -> Result<Merge> {
        actor.require(Role::Admin)?;
        let merge = JobTable::<MergeJob>::new(self)
            .report(self.case_key(case).as_str())
            .await?;
        merge.ok_or_else(|| {
            Error::not_found("the case has not been merged into another; check its ID")
        })
    }

    /// What has moved stays where it is, and nothing moves once this returns. A merge that has
    /// ended is given as it is, so asking twice is harmless.
    pub async fn cancel_merge(&self, actor: &Actor, case: &CaseId) -> Result<Merge> {
        actor.require(Role::Admin)?;
        let jobs = JobTable::<MergeJob>::new(self);
        match jobs
            .cancel(actor, self.case_key(case).as_str(), None)
            .await?
        {
            Some(cancelled) => Ok(cancelled.report),
            None => self.merge(actor, case).await,
        }
    }

    /// `None` if something that it read has changed.
    async fn try_begin_merge(
        &self,
        actor: &Actor,
        from: &CaseId,
        into: &CaseId,
    ) -> Result<Option<Merge>> {
        let jobs = JobTable::<MergeJob>::new(self);
        let source = self.load_case(actor, from).await?;
        let target = self.case_key(into);
        let now = self.now();

        if source.key == target {
            return Err(Error::invalid(
                "a case cannot be merged into itself; name another",
            ));
        }
        if let Some(job) = jobs.running(source.key.as_str()).await? {
            if self.case_key(&job.value.merge.into) != target {
                return Err(Error::conflict(
                    "the case is already being merged into another; wait for that, or use `casestore case cancel-merge`",
                ));
            }
            return Ok(Some(job.value.merge));
        }
        if jobs.running(target.as_str()).await?.is_some() {
            return Err(Error::conflict(format!(
                "{into} is itself being merged; wait for that, or use `casestore case cancel-merge`"
            )));
        }
        source.record.check_not_erased()?;
        protection::check_case_unprotected(&source.record, now)?;

        let mut writes = Vec::new();
        let into = match self.find_destination(actor, into).await? {
            Some(found) => found.record.case,
            None => {
                writes = self.start_case_like(actor, &source, into)?;
                into.clone()
            }
        };
        let job = MergeJob::new(source.record.case.clone(), into, &actor.name, now);
        // The last merge of any circle would have a target that is being merged, so none can form.
        writes.push(jobs.not_running(target.as_str()));
        writes.push(jobs.start_write(source.key.as_str(), &job)?);
        writes.push(source.unchanged());
        writes.extend(job.audit_writes(self, &actor.name, None)?);
        let scope = AccessScope::Merge {
            case: source.key,
            into: target,
        };
        writes.push(self.access_changes().pending_write(scope)?);
        Ok(self.stores().commit(writes).await?.then_some(job.merge))
    }
}
