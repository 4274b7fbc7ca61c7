//! Editing a document's record.

use crate::{
    Action, Actor, Document, DocumentPatch, Repository, Result, Target,
    repository::changes::document::DocumentChange, storage::lifecycle::CURRENT,
};

impl Repository {
    /// Changes a document's record. A patch that changes nothing is no revision.
    pub async fn edit(
        &self,
        actor: &Actor,
        target: Target<'_>,
        patch: &DocumentPatch,
    ) -> Result<Document> {
        if patch.groups.is_some() {
            self.access_changes().back_off(actor).await?;
        }
        let rule =
            |change: &mut DocumentChange| patch.apply(&mut change.after.document, self.now());
        self.change_document(actor, target, CURRENT, Action::Edited, rule)
            .await
    }
}
