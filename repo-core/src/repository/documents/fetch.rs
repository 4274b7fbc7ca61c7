//! Fetching one document's record.

use crate::{
    Actor, CaseId, Document, DocumentId, Repository, Result,
    repository::access::not_found::no_such_document, storage::lifecycle::CURRENT,
};

impl Repository {
    /// A document that has moved is still found at its old address.
    pub async fn document(&self, actor: &Actor, case: &CaseId, id: DocumentId) -> Result<Document> {
        Ok(self.load(actor, case, id, CURRENT).await?.record.document)
    }

    /// A document by its ID alone, whichever case it is in.
    pub async fn document_by_id(&self, actor: &Actor, id: DocumentId) -> Result<Document> {
        let entry = self
            .history()
            .newest(id)
            .await?
            .ok_or_else(|| no_such_document(id))?;
        self.document(actor, &entry.case, id).await
    }
}
