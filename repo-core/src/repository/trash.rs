//! The trash, which lies apart so that a listing never reads it, and purging from it.

use super::{
    Action, Repository, Target,
    fetch::{ANYWHERE, CURRENT, Loaded, Shelf},
};
use crate::{Actor, Document, Error, ErrorKind, Result, Role};

impl Repository {
    /// Moves a document to its case's trash.
    pub async fn delete(&self, actor: &Actor, target: Target<'_>) -> Result<Document> {
        let rule = |Loaded { record, .. }: &mut Loaded| {
            self.check_not_checked_out(actor, &record.document)?;
            record.document.checkout = None;
            Ok(Some(Action::Deleted.into()))
        };
        self.revise(actor, target, CURRENT, rule).await
    }

    pub async fn restore(&self, actor: &Actor, target: Target<'_>) -> Result<Document> {
        self.revise(actor, target, &[Shelf::Trash], |_| {
            Ok(Some(Action::Restored.into()))
        })
        .await
    }

    /// Erases a document in the trash for good. Only its audit events stay.
    pub async fn purge(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        let is_in_trash = |loaded: &Loaded| match loaded.shelf {
            Shelf::Trash => Ok(()),
            Shelf::Current => Err(Error::conflict(
                "only a document in the trash can be purged; delete it first",
            )),
        };
        self.purge_if(actor, target, is_in_trash).await
    }

    pub(super) async fn purge_if(
        &self,
        actor: &Actor,
        target: Target<'_>,
        check: impl Fn(&Loaded) -> Result<()>,
    ) -> Result<()> {
        actor.require(Role::Admin)?;
        self.revise(actor, target, ANYWHERE, |loaded| {
            check(loaded).map(|()| Some(Action::Purged.into()))
        })
        .await?;
        // The purge has committed a note that does this again, so a failure here loses nothing.
        match self.erase(target.id).await {
            Err(error) if error.kind() == ErrorKind::Conflict => Err(Error::conflict(format!(
                "the document is purged, but its content could not be erased: {error}. casestore keeps trying, and `casestore gc` says when it is gone"
            ))),
            Err(error) => {
                tracing::warn!(%error, document = %target.id, "cannot erase a purged document's content yet");
                Ok(())
            }
            Ok(()) => Ok(()),
        }
    }
}
