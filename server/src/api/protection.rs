//! Legal holds, and disposal once retention has ended.

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use casestore_core::{Case, CaseId, Disposals, Document, DocumentId, Hold, Target};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::{cases, documents},
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{CasePath, DocumentPath, IfMatch, Paging, if_match},
        problem::Answer,
        routes::Routes,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(hold_case), Policy::writer(Class::Write))
        .api(routes!(release_case_hold), Policy::admin(Class::Write))
        .api(routes!(hold_document), Policy::writer(Class::Write))
        .api(routes!(release_document_hold), Policy::admin(Class::Write))
        .api(routes!(list_disposals), Policy::admin(Class::Read))
        .api(routes!(dispose_of_document), Policy::admin(Class::Write))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewHold {
    reason: String,
}

/// Place a legal hold on a case
#[utoipa::path(post, path = "/v1/cases/{case}/holds", tag = "holds", params(CasePath), request_body = NewHold, responses((status = CREATED, body = Hold)))]
async fn hold_case(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    InBody(new): InBody<NewHold>,
) -> Answer<(StatusCode, Json<Hold>)> {
    let hold = repository
        .hold_case(&actor, &path.case, &new.reason)
        .await?;
    Ok((StatusCode::CREATED, Json(hold)))
}

/// Release one of a case's holds
#[utoipa::path(delete, path = "/v1/cases/{case}/holds/{hold}", tag = "holds", params(CasePath, ("hold" = String, Path)), responses((status = OK, body = Case)))]
async fn release_case_hold(
    Caller { actor, repository }: Caller,
    InPath((case, hold)): InPath<(CaseId, String)>,
) -> Answer {
    let case = repository.release_case_hold(&actor, &case, &hold).await?;
    Ok(cases::tagged(case))
}

/// Place a legal hold on a document
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/holds", tag = "holds", params(DocumentPath), request_body = NewHold, responses((status = CREATED, body = Hold)))]
async fn hold_document(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(new): InBody<NewHold>,
) -> Answer<(StatusCode, Json<Hold>)> {
    let target = path.target(&headers)?;
    let hold = repository
        .hold_document(&actor, target, &new.reason)
        .await?;
    Ok((StatusCode::CREATED, Json(hold)))
}

/// Release one of a document's holds
#[utoipa::path(delete, path = "/v1/cases/{case}/documents/{id}/holds/{hold}", tag = "holds", params(DocumentPath, ("hold" = String, Path)), responses((status = OK, body = Document)))]
async fn release_document_hold(
    Caller { actor, repository }: Caller,
    InPath((case, id, hold)): InPath<(CaseId, DocumentId, String)>,
    headers: HeaderMap,
) -> Answer {
    let target = Target::new(&case, id).at_revision(if_match(&headers)?);
    let document = repository
        .release_document_hold(&actor, target, &hold)
        .await?;
    Ok(documents::tagged(document))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Lateness {
    /// Also take documents that were stored after their retention ended.
    #[serde(default)]
    include_late: bool,
}

/// List the documents that are past their retention and under no hold
#[utoipa::path(get, path = "/v1/disposals", tag = "holds", params(Paging, Lateness), responses((status = OK, body = Disposals)))]
async fn list_disposals(
    Caller { actor, repository }: Caller,
    InQuery(paging): InQuery<Paging>,
    InQuery(lateness): InQuery<Lateness>,
) -> Answer<Json<Disposals>> {
    let limit = paging.limit();
    let cursor = paging.cursor();
    let disposals = if lateness.include_late {
        repository
            .disposals_including_late(&actor, limit, cursor)
            .await?
    } else {
        repository.disposals(&actor, limit, cursor).await?
    };
    Ok(Json(disposals))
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
