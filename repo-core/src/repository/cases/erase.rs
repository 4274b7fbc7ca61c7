//! Starting and showing the erasure of a case. `jobs/erase.rs` does its work.

use crate::{
    Action, Actor, CaseId, ErasureReceipt, ErasureState, Error, Repository, Result, Role,
    jobs::{
        erase::{ErasureJob, find_obstacle},
        merge::MergeJob,
        table::JobTable,
    },
    model::protection,
    repository::changes::case::CaseChange,
    storage::lifecycle::CURRENT_OR_TRASH,
};

impl Repository {
    /// Marks a case that nothing protects, after which a job purges its documents and trash, and then its title
    /// and attributes. Asking again gives the same receipt, unless something has since turned up in the case.
    pub async fn begin_erasure(&self, actor: &Actor, case: &CaseId) -> Result<ErasureReceipt> {
        actor.require(Role::Admin)?;
        self.stores().check_not_restoring().await?;
        let attempt = || self.try_begin_erasure(actor, case);
        let receipt = self.stores().retry(attempt).await;
        self.record_if_refused(actor, case, None, &receipt).await;
        receipt
    }

    /// The case's erasure that is under way, or else its last.
    pub async fn erasure_receipt(&self, actor: &Actor, case: &CaseId) -> Result<ErasureReceipt> {
        actor.require(Role::Admin)?;
        let jobs = JobTable::<ErasureJob>::new(self);
        let receipt = jobs.report(self.case_key(case).as_str()).await?;
        receipt.ok_or_else(|| Error::not_found("the case has not been erased; check its ID"))
    }

    /// `None` if something that it read has changed.
    async fn try_begin_erasure(
        &self,
        actor: &Actor,
        id: &CaseId,
    ) -> Result<Option<ErasureReceipt>> {
        let jobs = JobTable::<ErasureJob>::new(self);
        let merges = JobTable::<MergeJob>::new(self);
        let case = self.load_case_or_tombstone(actor, id).await?;
        let name = case.key.as_str().to_owned();
        if let Some(job) = jobs.running(&name).await? {
            return Ok(Some(job.value.receipt));
        }
        if merges.running(&name).await?.is_some() {
            return Err(Error::conflict(
                "the case is being merged into another; wait for that, or use `casestore case cancel-merge`",
            ));
        }

        // The job checks every document. Checking the first here spares most protected cases the mark.
        protection::check_case_unprotected(&case.record, self.now())?;
        let mut is_empty = true;
        for lifecycle in CURRENT_OR_TRASH {
            let checked = find_obstacle(self, &case, *lifecycle, None).await?;
            is_empty &= checked.ids.is_empty();
            if let Some(obstacle) = checked.obstacle {
                return Err(Error::protected(obstacle));
            }
        }
        let mut job = ErasureJob::new(&case.record, &actor.name, self.now());
        if case.record.is_erased()
            && let Some(earlier) = jobs.report(&name).await?
        {
            if is_empty && earlier.is_erased {
                return Ok(Some(earlier));
            }
            job = job.following(&earlier);
        }

        let mut change = CaseChange::new(Action::ErasureStarted, case);
        change.after.erasure.get_or_insert(ErasureState::UnderWay);
        let mut writes = self.case_change_writes(&actor.name, &mut change)?;
        writes.push(merges.not_running(&name));
        writes.push(jobs.start_write(&name, &job)?);
        Ok(self.stores().commit(writes).await?.then_some(job.receipt))
    }
}
