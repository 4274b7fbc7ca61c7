//! What a job may ask of a search index, which this crate does not know.

use async_trait::async_trait;

use crate::{Actor, CaseKey, DocumentId, Result, query::Query};

/// Finds a bulk job's documents faster than reading the store does. The job checks each of them again.
#[async_trait]
pub trait Finder: Send + Sync {
    /// Whether an index that holds every document and field has taken all earlier changes. It waits a few
    /// seconds at most.
    async fn is_up_to_date(&self) -> bool;

    /// The documents that match and that the actor may see, in a fixed order of IDs. Fewer than `limit` is the end.
    /// It fails if the index lacks the word forms that the query looks for.
    async fn find(
        &self,
        actor: &Actor,
        query: &Query,
        after: Option<DocumentId>,
        limit: usize,
    ) -> Result<Vec<(CaseKey, DocumentId)>>;
}
