//! Fetching one document's record.

use crate::{
    Actor, CaseId, Document, DocumentId, Repository, Result, Role,
    kv::Keyspace,
    storage::lifecycle::{CURRENT, CURRENT_OR_TRASH, Lifecycle},
};

impl Repository {
    /// A document that has moved is still found at its old address.
    pub async fn document(&self, actor: &Actor, case: &CaseId, id: DocumentId) -> Result<Document> {
        Ok(self.load(actor, case, id, CURRENT).await?.record.document)
    }

    /// The same, or one in the trash. It says whether it is there.
    pub async fn document_or_deleted(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
    ) -> Result<(Document, bool)> {
        let loaded = self.load(actor, case, id, CURRENT_OR_TRASH).await?;
        Ok((loaded.record.document, loaded.lifecycle == Lifecycle::Trash))
    }

    /// A document by its ID alone, whichever case it is in.
    pub async fn document_by_id(&self, actor: &Actor, id: DocumentId) -> Result<Document> {
        Ok(self.load_by_id(actor, id, CURRENT).await?.record.document)
    }

    /// Whether any case has a document outside its trash. It does not say which, or how many.
    pub async fn has_documents(&self, actor: &Actor) -> Result<bool> {
        actor.require(Role::Writer)?;
        let mut position = None;
        loop {
            let items = self
                .stores()
                .walk(Keyspace::Documents, &mut position, 1)
                .await?;
            if !items.is_empty() || position.is_none() {
                return Ok(!items.is_empty());
            }
        }
    }
}
