//! Reading and editing a case's own record.

use crate::{
    Action, Actor, Case, CaseId, CasePatch, Repository, Result,
    repository::changes::{case::CaseChange, target::check_revision},
};

impl Repository {
    /// A case's record.
    pub async fn case(&self, actor: &Actor, case: &CaseId) -> Result<Case> {
        Ok(self.load_case(actor, case).await?.record)
    }

    /// Edits a case, and brings it into being if it does not exist. With a `revision`, the case must be
    /// at that one, which is 0 before it exists.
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
            let current = change
                .before
                .as_ref()
                .map_or(0, |before| before.record.revision);
            check_revision("case", current, revision)?;
            patch.apply(&mut change.after, self.now())
        };
        self.change_case(actor, case, Action::Edited, rule).await
    }
}
