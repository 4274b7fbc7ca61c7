//! Cases: finding them, and their records, audit trails, merges and erasure.

use axum::{
    Extension, Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use casestore_core::{
    AuditTrail, Case, CaseId, CaseList, CasePatch, CaseRequest, ErasureReceipt, Merge,
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::middleware::ChangedCase,
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{CasePath, IfMatch, Paging, Past, TimeZone, if_match},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_cases), Policy::reader(Class::Find))
        .api(routes!(get_case), Policy::reader(Class::Read))
        .api(routes!(edit_case), Policy::writer(Class::Write))
        .api(routes!(get_case_audit), Policy::reader(Class::Read))
        .api(routes!(get_merge), Policy::admin(Class::Read))
        .api(routes!(merge_case), Policy::admin(Class::Write))
        .api(routes!(cancel_merge), Policy::admin(Class::Write))
        .api(routes!(erase_case), Policy::admin(Class::Write))
        .api(routes!(get_erasure), Policy::admin(Class::Read))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WhichCases {
    /// Only cases whose IDs begin so.
    #[serde(default)]
    prefix: String,
    /// A query on their IDs, titles, status and attributes, such as `smith status:open`.
    #[serde(default)]
    q: String,
    /// `case`, `title`, `status`, `created_at`, `closed_at` or an attribute, with `-` before it for descending order.
    #[serde(default)]
    sort: String,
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
    ([(header::ETAG, etag)], Extension(ChangedCase), Json(case)).into_response()
}

/// List or find cases
///
/// With no `q` and no `sort` it needs no index. With search off or down, a query reads the cases one by one, and a page may be short.
#[utoipa::path(get, path = "/v1/cases", tag = "cases", params(WhichCases, Paging, TimeZone), responses((status = OK, body = CaseList)))]
async fn list_cases(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InQuery(which): InQuery<WhichCases>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<CaseList>> {
    let mut request = CaseRequest::default();
    request.prefix = which.prefix;
    request.query = which.q;
    request.sort = which.sort;
    request.limit = paging.limit();
    request.cursor = paging.cursor;
    Ok(Json(app.find_cases(&actor, &request).await?))
}

/// Fetch a case's record, as it is or as it was
#[utoipa::path(get, path = "/v1/cases/{case}", tag = "cases", params(CasePath, Past), responses((status = OK, body = Case)))]
async fn get_case(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(past): InQuery<Past>,
) -> Answer {
    let case = match past.as_of(&repository)? {
        Some(as_of) => repository.case_as_of(&actor, &path.case, as_of).await?,
        None => repository.case(&actor, &path.case).await?,
    };
    Ok(tagged(case))
}

/// Edit a case, or start one
///
/// A writer may start a case with groups that they belong to. With `If-Match: "0"` it only starts one, and answers 412 if it exists.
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

/// Erase a whole case that nothing protects
///
/// A job purges its documents and trash, and then its title and attributes. Nothing in the case can change meanwhile.
#[utoipa::path(post, path = "/v1/cases/{case}/erasure", tag = "cases", params(CasePath), responses((status = ACCEPTED, body = ErasureReceipt)))]
async fn erase_case(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
) -> Answer<(StatusCode, Json<ErasureReceipt>)> {
    let receipt = repository.begin_erasure(&actor, &path.case).await?;
    app.start_workers().await?;
    Ok((StatusCode::ACCEPTED, Json(receipt)))
}

/// Show how far a case's erasure has come, or its receipt
#[utoipa::path(get, path = "/v1/cases/{case}/erasure", tag = "cases", params(CasePath), responses((status = OK, body = ErasureReceipt)))]
async fn get_erasure(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
) -> Answer<Json<ErasureReceipt>> {
    Ok(Json(repository.erasure_receipt(&actor, &path.case).await?))
}
