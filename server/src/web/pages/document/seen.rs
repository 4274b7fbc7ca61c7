//! Telling someone that a document is no longer as their page showed it.

use casestore_core::{CaseId, Document, DocumentId, Error, ErrorKind, Result};

use crate::http::extract::Caller;

/// A current document. One in the trash is not found either, but the error says where it is.
pub(crate) async fn document(caller: &Caller, case: &CaseId, id: DocumentId) -> Result<Document> {
    match caller
        .repository
        .document_or_deleted(&caller.actor, case, id)
        .await?
    {
        (document, false) => Ok(document),
        (document, true) => Err(Error::not_found(format!(
            "{} was moved to the trash of {} by {}, and can be restored there",
            document.name, document.case, document.modified_by
        ))),
    }
}

pub(crate) fn changed_meanwhile(document: &Document) -> Error {
    Error::new(
        ErrorKind::Stale,
        format!(
            "{} was changed by {} while you had this page open, so nothing was done. \
             The page now shows it as it is, with what you entered: check it, and try again",
            document.name, document.modified_by
        ),
    )
}

/// An action's result, with its error in terms of the page.
pub(super) async fn explained<T>(
    caller: &Caller,
    case: &CaseId,
    id: DocumentId,
    result: Result<T>,
) -> Result<T> {
    let error = match result {
        Err(error) if matches!(error.kind(), ErrorKind::Stale | ErrorKind::NotFound) => error,
        other => return other,
    };
    match caller
        .repository
        .document_or_deleted(&caller.actor, case, id)
        .await
    {
        Ok((document, _)) if error.kind() == ErrorKind::Stale => Err(changed_meanwhile(&document)),
        _ => document(caller, case, id).await.and(Err(error)),
    }
}
