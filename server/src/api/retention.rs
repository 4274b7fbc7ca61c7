//! The retention schedule, and disposal once retention has ended.

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use casestore_core::{
    CaseId, DisposalRequest, Disposals, NewRetentionRule, Retention, RetentionRule,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{DocumentPath, IfMatch, Paging, TimeZone},
        problem::Answer,
        routes::Routes,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_retention_rules), Policy::admin(Class::Read))
        .api(routes!(add_retention_rule), Policy::admin(Class::Write))
        .api(routes!(end_retention_rule), Policy::admin(Class::Write))
        .api(routes!(get_retention), Policy::reader(Class::Read))
        .api(routes!(list_disposals), Policy::admin(Class::Read))
        .api(routes!(dispose_of_document), Policy::admin(Class::Write))
}

#[derive(Serialize, ToSchema)]
struct RetentionRules {
    rules: Vec<RetentionRule>,
}

#[derive(Serialize, ToSchema)]
struct RetentionList {
    rules: Vec<Retention>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Ending {
    /// Removes it altogether, which is possible only in its first 24 hours.
    #[serde(default)]
    withdraw: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Lateness {
    /// Also take documents that were stored after their retention ended.
    #[serde(default)]
    include_late: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Scope {
    /// Only the documents of this case.
    case: Option<CaseId>,
    /// Only those that match this query, which sees their records and their cases, but no text.
    #[serde(default)]
    q: String,
}

/// List the rules of the retention schedule
#[utoipa::path(get, path = "/v1/retention-rules", tag = "holds", responses((status = OK, body = RetentionRules)))]
async fn list_retention_rules(
    Caller { actor, repository }: Caller,
) -> Answer<Json<RetentionRules>> {
    let rules = repository.retention_rules(&actor).await?;
    Ok(Json(RetentionRules { rules }))
}

/// Add a retention rule
///
/// It at once covers every document that matches. A rule never changes, so another under the same name gets 409.
#[utoipa::path(put, path = "/v1/retention-rules/{name}", tag = "holds", params(("name" = String, Path)), request_body = NewRetentionRule, responses((status = OK, body = RetentionRule)))]
async fn add_retention_rule(
    Caller { actor, repository }: Caller,
    InPath(name): InPath<String>,
    InBody(new): InBody<NewRetentionRule>,
) -> Answer<Json<RetentionRule>> {
    Ok(Json(
        repository.add_retention_rule(&actor, &name, &new).await?,
    ))
}

/// Retire a retention rule
///
/// It goes on covering the documents that were created until now.
#[utoipa::path(delete, path = "/v1/retention-rules/{name}", tag = "holds", params(("name" = String, Path), Ending), responses((status = OK, body = RetentionRule)))]
async fn end_retention_rule(
    Caller { actor, repository }: Caller,
    InPath(name): InPath<String>,
    InQuery(ending): InQuery<Ending>,
) -> Answer<Json<RetentionRule>> {
    let rule = if ending.withdraw {
        repository.withdraw_retention_rule(&actor, &name).await?
    } else {
        repository.retire_retention_rule(&actor, &name).await?
    };
    Ok(Json(rule))
}

/// List the retention rules that cover a document, with when each ends
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/retention", tag = "holds", params(DocumentPath), responses((status = OK, body = RetentionList)))]
async fn get_retention(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
) -> Answer<Json<RetentionList>> {
    let rules = repository.retention(&actor, &path.case, path.id).await?;
    Ok(Json(RetentionList { rules }))
}

/// List the documents that are past their retention and under no hold
#[utoipa::path(get, path = "/v1/disposals", tag = "holds", params(Paging, Lateness, Scope, TimeZone), responses((status = OK, body = Disposals)))]
async fn list_disposals(
    Caller { actor, repository }: Caller,
    InQuery(paging): InQuery<Paging>,
    InQuery(lateness): InQuery<Lateness>,
    InQuery(scope): InQuery<Scope>,
) -> Answer<Json<Disposals>> {
    let mut request = DisposalRequest::default();
    request.case = scope.case;
    request.query = scope.q;
    request.include_late = lateness.include_late;
    request.limit = paging.limit();
    request.cursor = paging.cursor;
    Ok(Json(repository.find_disposals(&actor, &request).await?))
}

/// Purge a document, if it is past its retention
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/dispose", tag = "holds", params(DocumentPath, Lateness, IfMatch), responses((status = NO_CONTENT)))]
async fn dispose_of_document(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(lateness): InQuery<Lateness>,
    headers: HeaderMap,
) -> Answer<StatusCode> {
    let target = path.target(&headers)?;
    if lateness.include_late {
        repository.dispose_even_if_late(&actor, target).await?;
    } else {
        repository.dispose(&actor, target).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}
