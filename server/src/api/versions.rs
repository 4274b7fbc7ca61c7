//! Versions and check-outs.

use axum::{Json, extract::Request, http::HeaderMap};
use casestore_core::{Document, VersionList};
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::{
        content::{Binary, VersionOptions, receive_version},
        documents::tagged,
    },
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{DocumentPath, IfMatch, Paging, WriteOptions},
        problem::Answer,
        routes::Routes,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_versions), Policy::reader(Class::Read))
        .api(routes!(revert), Policy::writer(Class::Write))
        .api(routes!(check_out), Policy::writer(Class::Write))
        .api(routes!(cancel_checkout), Policy::writer(Class::Write))
        .api(routes!(check_in), Policy::writer(Class::Write))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Revert {
    version: u64,
    comment: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewCheckout {
    /// In a week, by default.
    expires_at: Option<Timestamp>,
}

/// List a document's versions
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/versions", tag = "versions", params(DocumentPath, Paging), responses((status = OK, body = VersionList)))]
async fn list_versions(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<VersionList>> {
    let versions = repository
        .versions(&actor, &path.case, path.id, paging.limit(), paging.cursor())
        .await?;
    Ok(Json(versions))
}

/// Make an old version's content the newest version
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/revert", tag = "versions", params(DocumentPath, IfMatch, WriteOptions), request_body = Revert, responses((status = OK, body = Document)))]
async fn revert(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(revert): InBody<Revert>,
) -> Answer {
    let document = repository
        .revert(
            &actor,
            path.target(&headers)?,
            revert.version,
            revert.comment,
        )
        .await?;
    Ok(tagged(document))
}

/// Check a document out
///
/// Nobody else can change, move or delete it until it is checked in, cancelled or expired.
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/checkout", tag = "versions", params(DocumentPath, IfMatch), request_body = Option<NewCheckout>, responses((status = OK, body = Document)))]
async fn check_out(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(new): InBody<NewCheckout>,
) -> Answer {
    let target = path.target(&headers)?;
    let document = repository.check_out(&actor, target, new.expires_at).await?;
    Ok(tagged(document))
}

/// Cancel a check-out: your own, or as an admin anyone's
#[utoipa::path(delete, path = "/v1/cases/{case}/documents/{id}/checkout", tag = "versions", params(DocumentPath, IfMatch), responses((status = OK, body = Document)))]
async fn cancel_checkout(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
) -> Answer {
    let target = path.target(&headers)?;
    let document = repository.cancel_checkout(&actor, target).await?;
    Ok(tagged(document))
}

/// Add a version, and end your check-out
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/checkin", tag = "versions", params(DocumentPath, VersionOptions, IfMatch, WriteOptions),
    request_body(content = Binary, content_type = "application/octet-stream"), responses((status = OK, body = Document)))]
pub(crate) async fn check_in(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(options): InQuery<VersionOptions>,
    request: Request,
) -> Answer {
    receive_version(&caller, &path, options, true, request).await
}
