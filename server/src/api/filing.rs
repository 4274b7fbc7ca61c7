use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use casestore_core::{AuditTrail, Document};
use utoipa_axum::routes;

use super::{
    CasePath, DocumentPath, Paging, Routes,
    cases::Destination,
    documents::{DocumentList, IfMatch, Sifting, listed, tagged},
};
use crate::{
    extract::{Caller, InBody, InPath, InQuery, WriteOptions},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(move_document))
        .routes(routes!(list_trash))
        .routes(routes!(restore_document))
        .routes(routes!(purge_document))
        .routes(routes!(get_document_audit))
}

/// Move a document to another case
///
/// It keeps its ID, versions and history, and its old address still leads to it.
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/move", tag = "documents", params(DocumentPath, IfMatch, WriteOptions), request_body = Destination, responses((status = OK, body = Document)))]
async fn move_document(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(to): InBody<Destination>,
) -> Answer {
    Ok(tagged(
        caller
            .repository
            .move_document(&caller.actor, path.target(&headers)?, &to.case)
            .await?,
    ))
}

/// List a case's trash
#[utoipa::path(get, path = "/v1/cases/{case}/trash", tag = "trash", params(CasePath, Paging, Sifting), responses((status = OK, body = DocumentList)))]
async fn list_trash(
    caller: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(paging): InQuery<Paging>,
    InQuery(sifting): InQuery<Sifting>,
) -> Answer {
    listed(
        &caller
            .repository
            .list_trash(&caller.actor, &path.case, &sifting.request(paging))
            .await?,
    )
}

/// Bring a document back from the trash
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/restore", tag = "trash", params(DocumentPath, IfMatch, WriteOptions), responses((status = OK, body = Document)))]
async fn restore_document(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
) -> Answer {
    Ok(tagged(
        caller
            .repository
            .restore(&caller.actor, path.target(&headers)?)
            .await?,
    ))
}

/// Erase a document in the trash for good
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/purge", tag = "trash", params(DocumentPath, IfMatch, WriteOptions), responses((status = NO_CONTENT)))]
async fn purge_document(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
) -> Answer<StatusCode> {
    caller
        .repository
        .purge(&caller.actor, path.target(&headers)?)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Page through a document's revisions and downloads
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/audit", tag = "audit", params(DocumentPath, Paging), responses((status = OK, body = AuditTrail)))]
async fn get_document_audit(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<AuditTrail>> {
    Ok(Json(
        caller
            .repository
            .document_audit(
                &caller.actor,
                &path.case,
                path.id,
                paging.limit(),
                paging.cursor.as_deref(),
            )
            .await?,
    ))
}
