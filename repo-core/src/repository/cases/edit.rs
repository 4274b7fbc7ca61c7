//! Reading and editing a case's own record.

use crate::{
    Action, Actor, Case, CaseId, CasePatch, Repository, Result, Role,
    repository::changes::{case::CaseChange, target::check_revision},
};

impl Repository {
    /// A case's record.
    pub async fn case(&self, actor: &Actor, case: &CaseId) -> Result<Case> {
        Ok(self.load_case(actor, case).await?.record)
    }

    /// Edits a case, and brings it into being if it does not exist. With a `revision`, the case must be
    /// at that one, which is 0 before it exists. Only so, and by an admin, is an erased case started anew.
    pub async fn edit_case(
        &self,
        actor: &Actor,
        case: &CaseId,
        revision: Option<u64>,
        patch: &CasePatch,
    ) -> Result<Case> {
        if patch.groups.is_some() {
            self.access_changes().back_off(actor).await?;
        }
        let rule = |change: &mut CaseChange| {
            let current = change.old().filter(|old| !old.is_erased());
            check_revision("case", current.map_or(0, |old| old.revision), revision)?;
            if change.after.is_erased() && revision == Some(0) {
                actor.require(Role::Admin)?;
                change.action = Action::Created;
                change.after.erasure = None;
                change.after.created_at = self.now();
            }
            patch.apply(&mut change.after, self.now())
        };
        self.change_case(actor, case, Action::Edited, rule).await
    }
}
