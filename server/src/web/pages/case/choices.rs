//! A case's documents as a list to choose from.

use casestore_core::{CaseId, DocumentId, Result, limits, query::natural_key};

use super::view::{PageBoundary, View};
use crate::http::extract::Caller;

pub(crate) struct Choices {
    pub documents: Vec<Choice>,
    /// The case may have older documents than these.
    pub is_partial: bool,
}

pub(crate) struct Choice {
    pub id: DocumentId,
    pub path: String,
}

/// The newest of those that have a file, by folder and name.
pub(crate) async fn of_case(caller: &Caller, case: &CaseId) -> Result<Choices> {
    let request = View::default().request(PageBoundary::default(), limits::PAGE_ITEMS);
    let listing = caller
        .repository
        .list(&caller.actor, case, &request)
        .await?;
    let is_partial = listing.next.is_some();
    let mut documents = Vec::new();
    for document in listing.into_documents() {
        let document = document?;
        if document.content.is_some() {
            documents.push(Choice {
                id: document.id,
                path: document.path(),
            });
        }
    }
    documents.sort_by_cached_key(|choice| natural_key(&choice.path));
    Ok(Choices {
        documents,
        is_partial,
    })
}
