//! A case's documents as a list to choose from.

use casestore_core::{CaseId, DocumentId, Result, limits, query::natural_key};

use super::view::{PageBoundary, View};
use crate::http::extract::Caller;

pub(crate) struct Choice {
    pub id: DocumentId,
    pub path: String,
}

/// The newest of those that have a file, by folder and name.
pub(crate) async fn of_case(caller: &Caller, case: &CaseId) -> Result<Vec<Choice>> {
    let request = View::default().request(PageBoundary::default(), limits::PAGE_ITEMS);
    let mut choices = Vec::new();
    for document in caller
        .repository
        .list(&caller.actor, case, &request)
        .await?
        .into_documents()
    {
        let document = document?;
        if document.content.is_some() {
            choices.push(Choice {
                id: document.id,
                path: document.path(),
            });
        }
    }
    choices.sort_by_cached_key(|choice| natural_key(&choice.path));
    Ok(choices)
}
