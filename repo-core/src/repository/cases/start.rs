//! The groups that a case is born with, and whether it may be born at all.

use crate::{
    Actor, CaseId, Error, NewCases, Repository, Result,
    kv::Write,
    model::actor::normalize_groups,
    repository::{
        access::{
            cases::LoadedCase,
            not_found::{if_found, no_such_case},
        },
        changes::case::CaseChange,
    },
};

impl Repository {
    /// The start of a case, with the groups that it has unless it is given others.
    pub(crate) fn begin_case(&self, actor: &Actor, id: &CaseId) -> Result<CaseChange> {
        let mut change = CaseChange::start(self.case_key(id), id, self.now());
        if self.new_cases() == NewCases::CreatorGroups {
            change.after.groups = normalize_groups(&actor.groups)?;
        }
        Ok(change)
    }

    /// The start of a case that nobody has asked for, other than by sending a document to it.
    pub(crate) fn begin_implied_case(&self, actor: &Actor, id: &CaseId) -> Result<CaseChange> {
        self.check_may_imply_case(id)?;
        self.begin_case(actor, id)
    }

    pub(crate) fn check_may_imply_case(&self, id: &CaseId) -> Result<()> {
        if self.new_cases() != NewCases::Refuse {
            return Ok(());
        }
        Err(Error::not_found(format!(
            "there is no such case as {id}, and here a document does not start one; check its ID, or create the case first"
        )))
    }

    /// Starts a case that is as closed to others as `source`, so that a mistyped ID shows nothing to more people.
    pub(crate) fn start_case_like(
        &self,
        actor: &Actor,
        source: &LoadedCase,
        id: &CaseId,
    ) -> Result<Vec<Write>> {
        let mut change = self.begin_implied_case(actor, id)?;
        change.after.groups.clone_from(&source.record.groups);
        self.case_change_writes(&actor.name, &mut change)
    }

    /// The error for a case that is hidden. It must be the one that a missing case would get.
    pub(crate) fn hidden_destination(&self, id: &CaseId) -> Error {
        let refusal = self.check_may_imply_case(id).err();
        refusal.unwrap_or_else(no_such_case)
    }

    /// The case that a document is to go into. `None` if that would start it.
    pub(crate) async fn find_destination(
        &self,
        actor: &Actor,
        id: &CaseId,
    ) -> Result<Option<LoadedCase>> {
        let found = if_found(self.find_case(actor, id).await)?;
        let found = found.ok_or_else(|| self.hidden_destination(id))?;
        match &found {
            Some(case) => case.record.check_not_erased()?,
            None => self.check_may_imply_case(id)?,
        }
        Ok(found)
    }
}
