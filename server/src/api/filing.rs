//! Moving a document, the trash, and a document's audit trail.

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use casestore_core::{AuditRequest, AuditTrail, Document};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::{
        cases::Destination,
        documents::{DocumentList, listed, tagged},
    },
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{CasePath, DocumentPath, FilterAndSort, IfMatch, Paging, TimeZone, WriteOptions},
        problem::Answer,
        routes::Routes,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(move_document), Policy::writer(Class::Write))
        .api(routes!(list_trash), Policy::reader(Class::Read))
        .api(routes!(restore_document), Policy::writer(Class::Write))
        .api(routes!(purge_document), Policy::admin(Class::Write))
        .api(routes!(get_document_audit), Policy::reader(Class::Read))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MoveOptions {
    /// Moves it even though it is retained, and its retention goes along. This needs an admin.
    #[serde(default)]
    refile: bool,
    /// Only checks that the move is allowed, and answers with the document as it is.
    #[serde(default)]
    dry_run: bool,
}

/// Move a document to another case
///
/// It keeps its ID, versions and history, and its old address still leads to it.
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/move", tag = "documents", params(DocumentPath, IfMatch, WriteOptions, MoveOptions), request_body = Destination, responses((status = OK, body = Document)))]
async fn move_document(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(options): InQuery<MoveOptions>,
    headers: HeaderMap,
    InBody(to): InBody<Destination>,
) -> Answer {
    let target = path.target(&headers)?;
    let document = if options.dry_run {
        repository
            .check_move(&actor, target, &to.case, options.refile)
            .await?
    } else if options.refile {
        repository.refile_document(&actor, target, &to.case).await?
    } else {
        repository.move_document(&actor, target, &to.case).await?
    };
    Ok(tagged(document))
}

/// List a case's trash
#[utoipa::path(get, path = "/v1/cases/{case}/trash", tag = "trash", params(CasePath, Paging, FilterAndSort, TimeZone), responses((status = OK, body = DocumentList)))]
async fn list_trash(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(paging): InQuery<Paging>,
    InQuery(filter): InQuery<FilterAndSort>,
) -> Answer {
    let request = filter.request(paging);
    let listing = repository.list_trash(&actor, &path.case, &request).await?;
    listed(&listing)
}

/// Bring a document back from the trash
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/restore", tag = "trash", params(DocumentPath, IfMatch, WriteOptions), responses((status = OK, body = Document)))]
async fn restore_document(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
) -> Answer {
    let target = path.target(&headers)?;
    let document = repository.restore(&actor, target).await?;
    Ok(tagged(document))
}

/// Erase a document in the trash for good
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/purge", tag = "trash", params(DocumentPath, IfMatch, WriteOptions), responses((status = NO_CONTENT)))]
async fn purge_document(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
) -> Answer<StatusCode> {
    let target = path.target(&headers)?;
    repository.purge(&actor, target).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WhichEvents {
    /// Also the events of its notes and share links, and of any action that a later release adds.
    #[serde(default)]
    all: bool,
}

/// Page through a document's revisions and downloads
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/audit", tag = "audit", params(DocumentPath, Paging, WhichEvents), responses((status = OK, body = AuditTrail)))]
async fn get_document_audit(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(paging): InQuery<Paging>,
    InQuery(which): InQuery<WhichEvents>,
) -> Answer<Json<AuditTrail>> {
    if which.all {
        let mut request = AuditRequest::default();
        request.limit = paging.limit();
        request.cursor = paging.cursor;
        return Ok(Json(
            repository
                .document_events(&actor, &path.case, path.id, &request)
                .await?,
        ));
    }
    let trail = repository
        .document_audit(&actor, &path.case, path.id, paging.limit(), paging.cursor())
        .await?;
    Ok(Json(trail))
}
