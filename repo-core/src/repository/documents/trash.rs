//! The trash, which lies apart so that a listing never reads it, and purging from it.

use crate::{
    Action, Actor, Document, DocumentId, Error, ErrorKind, Repository, Result, Role, Target,
    repository::{access::documents::LoadedDocument, changes::document::DocumentChange},
    storage::lifecycle::{CURRENT, CURRENT_OR_TRASH, Lifecycle},
};

impl Repository {
    /// Moves a document to its case's trash.
    pub async fn delete(&self, actor: &Actor, target: Target<'_>) -> Result<Document> {
        let rule = |change: &mut DocumentChange| {
            change.after.document.checkout = None;
            Ok(())
        };
        self.change_document(actor, target, CURRENT, Action::Deleted, rule)
            .await
    }

    /// Brings a document back from the trash.
    pub async fn restore(&self, actor: &Actor, target: Target<'_>) -> Result<Document> {
        self.change_document(actor, target, &[Lifecycle::Trash], Action::Restored, |_| {
            Ok(())
        })
        .await
    }

    /// Erases a document in the trash for good. Only its audit events stay.
    pub async fn purge(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        let is_in_trash = |loaded: &LoadedDocument| match loaded.lifecycle {
            Lifecycle::Trash => Ok(()),
            Lifecycle::Current => Err(Error::conflict(
                "only a document in the trash can be purged; delete it first",
            )),
        };
        self.purge_if(actor, target, is_in_trash).await
    }

    pub(crate) async fn purge_if(
        &self,
        actor: &Actor,
        target: Target<'_>,
        check: impl Fn(&LoadedDocument) -> Result<()>,
    ) -> Result<()> {
        actor.require(Role::Admin)?;
        let rule = |change: &mut DocumentChange| check(&change.before);
        self.change_document(actor, target, CURRENT_OR_TRASH, Action::Purged, rule)
            .await?;
        self.erase_content_now(target.id).await
    }

    /// The purge has committed an outbox entry that does this again, so a failure here loses nothing.
    pub(crate) async fn erase_content_now(&self, id: DocumentId) -> Result<()> {
        match self.erasure().erase(id).await {
            Err(error) if error.kind() == ErrorKind::Conflict => Err(Error::conflict(format!(
                "the document is purged, but its content could not be erased: {error}. casestore keeps trying, and `casestore gc` says when it is gone"
            ))),
            Err(error) => {
                tracing::warn!(%error, document = %id, "cannot erase a purged document's content yet");
                Ok(())
            }
            Ok(()) => Ok(()),
        }
    }
}
