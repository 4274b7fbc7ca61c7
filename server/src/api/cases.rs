//! Cases: their records, audit trails and merges.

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

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{CasePath, IfMatch, Paging, if_match},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_cases), Policy::reader(Class::Read))
        .api(routes!(get_case), Policy::reader(Class::Read))
        .api(routes!(edit_case), Policy::writer(Class::Write))
        .api(routes!(get_case_audit), Policy::reader(Class::Read))
        .api(routes!(get_merge), Policy::admin(Class::Read))
        .api(routes!(merge_case), Policy::admin(Class::Write))
        .api(routes!(cancel_merge), Policy::admin(Class::Write))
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

/// The record, with its revision as the ETag.
pub(super) fn tagged(case: Case) -> Response {
    let etag = format!("\"{}\"", case.revision);
    ([(header::ETAG, etag)], Json(case)).into_response()
}

/// List cases
#[utoipa::path(get, path = "/v1/cases", tag = "cases", params(Prefix, Paging), responses((status = OK, body = CaseList)))]
async fn list_cases(
    Caller { actor, repository }: Caller,
    InQuery(query): InQuery<Prefix>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<CaseList>> {
    let cases = repository
        .list_cases(&actor, &query.prefix, paging.limit(), paging.cursor())
        .await?;
    Ok(Json(cases))
}

/// Fetch a case's record
#[utoipa::path(get, path = "/v1/cases/{case}", tag = "cases", params(CasePath), responses((status = OK, body = Case)))]
async fn get_case(Caller { actor, repository }: Caller, InPath(path): InPath<CasePath>) -> Answer {
    let case = repository.case(&actor, &path.case).await?;
    Ok(tagged(case))
}

/// Edit a case, or start one
#[utoipa::path(patch, path = "/v1/cases/{case}", tag = "cases", params(CasePath, IfMatch),
    request_body(content = CasePatch, content_type = "application/merge-patch+json"), responses((status = OK, body = Case)))]
async fn edit_case(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    headers: HeaderMap,
    InBody(patch): InBody<CasePatch>,
) -> Answer {
    let case = repository
        .edit_case(&actor, &path.case, if_match(&headers)?, &patch)
        .await?;
    Ok(tagged(case))
}

/// Page through what has happened to a case and its documents
#[utoipa::path(get, path = "/v1/cases/{case}/audit", tag = "audit", params(CasePath, Paging), responses((status = OK, body = AuditTrail)))]
async fn get_case_audit(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<AuditTrail>> {
    let trail = repository
        .case_audit(&actor, &path.case, paging.limit(), paging.cursor())
        .await?;
    Ok(Json(trail))
}

/// Merge a case into another
///
/// Its documents and trash move in the background, and the job resumes after a crash.
#[utoipa::path(post, path = "/v1/cases/{case}/merge", tag = "cases", params(CasePath), request_body = Destination, responses((status = ACCEPTED, body = Merge)))]
async fn merge_case(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    InBody(into): InBody<Destination>,
) -> Answer<(StatusCode, Json<Merge>)> {
    let merge = repository
        .begin_merge(&actor, &path.case, &into.case)
        .await?;
    app.start_workers().await?;
    Ok((StatusCode::ACCEPTED, Json(merge)))
}

/// Show how far a case's merge has come
#[utoipa::path(get, path = "/v1/cases/{case}/merge", tag = "cases", params(CasePath), responses((status = OK, body = Merge)))]
async fn get_merge(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
) -> Answer<Json<Merge>> {
    let merge = repository.merge(&actor, &path.case).await?;
    Ok(Json(merge))
}

/// Cancel a case's merge
///
/// What has moved stays where it is. A merge that has ended is given as it is.
#[utoipa::path(delete, path = "/v1/cases/{case}/merge", tag = "cases", params(CasePath), responses((status = OK, body = Merge)))]
async fn cancel_merge(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
) -> Answer<Json<Merge>> {
    let merge = repository.cancel_merge(&actor, &path.case).await?;
    Ok(Json(merge))
}
