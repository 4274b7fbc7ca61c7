use axum::{Json, extract::Request, http::HeaderMap};
use casestore_core::{Document, VersionList};
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    DocumentPath, Paging, Routes,
    content::{Binary, VersionOptions, receive_version},
    documents::{IfMatch, tagged},
};
use crate::{
    extract::{Caller, InBody, InPath, InQuery, WriteOptions},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_versions))
        .routes(routes!(revert))
        .routes(routes!(check_out, cancel_checkout))
        .routes(routes!(check_in))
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
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<VersionList>> {
    Ok(Json(
        caller
            .repository
            .versions(
                &caller.actor,
                &path.case,
                path.id,
                paging.limit(),
                paging.cursor.as_deref(),
            )
            .await?,
    ))
}

/// Make an old version's content the newest version
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/revert", tag = "versions", params(DocumentPath, IfMatch, WriteOptions), request_body = Revert, responses((status = OK, body = Document)))]
async fn revert(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(revert): InBody<Revert>,
) -> Answer {
    Ok(tagged(
        caller
            .repository
            .revert(
                &caller.actor,
                path.target(&headers)?,
                revert.version,
                revert.comment,
            )
            .await?,
    ))
}

/// Check a document out
///
/// Nobody else can change, move or delete it until it is checked in, cancelled or expired.
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/checkout", tag = "versions", params(DocumentPath, IfMatch), request_body = Option<NewCheckout>, responses((status = OK, body = Document)))]
async fn check_out(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(new): InBody<NewCheckout>,
) -> Answer {
    Ok(tagged(
        caller
            .repository
            .check_out(&caller.actor, path.target(&headers)?, new.expires_at)
            .await?,
    ))
}

/// Cancel a check-out: your own, or as an admin anyone's
#[utoipa::path(delete, path = "/v1/cases/{case}/documents/{id}/checkout", tag = "versions", params(DocumentPath, IfMatch), responses((status = OK, body = Document)))]
async fn cancel_checkout(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
) -> Answer {
    Ok(tagged(
        caller
            .repository
            .cancel_checkout(&caller.actor, path.target(&headers)?)
            .await?,
    ))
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
