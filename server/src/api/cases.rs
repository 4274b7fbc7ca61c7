use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use casestore_core::{AuditTrail, Case, CaseId, CaseList, CasePatch, Merge};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{CasePath, Paging, Routes, documents::IfMatch};
use crate::{
    App,
    extract::{Caller, InBody, InPath, InQuery, if_match},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_cases))
        .routes(routes!(get_case, edit_case))
        .routes(routes!(get_case_audit))
        .routes(routes!(get_merge, merge_case, cancel_merge))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Prefix {
    /// Only cases whose IDs begin so.
    #[serde(default)]
    prefix: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Destination {
    #[serde(alias = "into")]
    pub case: CaseId,
}

pub(super) fn tagged(case: Case) -> Response {
    (
        [(header::ETAG, format!("\"{}\"", case.revision))],
        Json(case),
    )
        .into_response()
}

/// List cases
#[utoipa::path(get, path = "/v1/cases", tag = "cases", params(Prefix, Paging), responses((status = OK, body = CaseList)))]
async fn list_cases(
    caller: Caller,
    InQuery(query): InQuery<Prefix>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<CaseList>> {
    Ok(Json(
        caller
            .repository
            .list_cases(
                &caller.actor,
                &query.prefix,
                paging.limit(),
                paging.cursor.as_deref(),
            )
            .await?,
    ))
}

/// Fetch a case's record
#[utoipa::path(get, path = "/v1/cases/{case}", tag = "cases", params(CasePath), responses((status = OK, body = Case)))]
async fn get_case(caller: Caller, InPath(path): InPath<CasePath>) -> Answer {
    Ok(tagged(
        caller.repository.case(&caller.actor, &path.case).await?,
    ))
}

/// Edit a case, or start one
#[utoipa::path(patch, path = "/v1/cases/{case}", tag = "cases", params(CasePath, IfMatch),
    request_body(content = CasePatch, content_type = "application/merge-patch+json"), responses((status = OK, body = Case)))]
async fn edit_case(
    caller: Caller,
    InPath(path): InPath<CasePath>,
    headers: HeaderMap,
    InBody(patch): InBody<CasePatch>,
) -> Answer {
    Ok(tagged(
        caller
            .repository
            .edit_case(&caller.actor, &path.case, if_match(&headers)?, &patch)
            .await?,
    ))
}

/// Page through what has happened to a case and its documents
#[utoipa::path(get, path = "/v1/cases/{case}/audit", tag = "audit", params(CasePath, Paging), responses((status = OK, body = AuditTrail)))]
async fn get_case_audit(
    caller: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<AuditTrail>> {
    Ok(Json(
        caller
            .repository
            .case_audit(
                &caller.actor,
                &path.case,
                paging.limit(),
                paging.cursor.as_deref(),
            )
            .await?,
    ))
}

/// Merge a case into another
///
/// Its documents and trash move in the background, and the job resumes after a crash.
#[utoipa::path(post, path = "/v1/cases/{case}/merge", tag = "cases", params(CasePath), request_body = Destination, responses((status = ACCEPTED, body = Merge)))]
async fn merge_case(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<CasePath>,
    InBody(into): InBody<Destination>,
) -> Answer<(StatusCode, Json<Merge>)> {
    let merge = caller
        .repository
        .begin_merge(&caller.actor, &path.case, &into.case)
        .await?;
    app.start_workers().await?;
    Ok((StatusCode::ACCEPTED, Json(merge)))
}

/// Show how far a case's merge has come
#[utoipa::path(get, path = "/v1/cases/{case}/merge", tag = "cases", params(CasePath), responses((status = OK, body = Merge)))]
async fn get_merge(caller: Caller, InPath(path): InPath<CasePath>) -> Answer<Json<Merge>> {
    Ok(Json(
        caller.repository.merge(&caller.actor, &path.case).await?,
    ))
}

/// Cancel a case's merge
///
/// What has moved stays where it is. A merge that has ended is given as it is.
#[utoipa::path(delete, path = "/v1/cases/{case}/merge", tag = "cases", params(CasePath), responses((status = OK, body = Merge)))]
async fn cancel_merge(caller: Caller, InPath(path): InPath<CasePath>) -> Answer<Json<Merge>> {
    Ok(Json(
        caller
            .repository
            .cancel_merge(&caller.actor, &path.case)
            .await?,
    ))
}
