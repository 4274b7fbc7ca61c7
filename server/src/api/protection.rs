use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use casestore_core::{Case, CaseId, Disposals, Document, DocumentId, Hold, Target};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{CasePath, DocumentPath, Paging, Routes, cases, documents};
use crate::{
    extract::{Caller, InBody, InPath, InQuery, if_match},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(hold_case))
        .routes(routes!(release_case_hold))
        .routes(routes!(hold_document))
        .routes(routes!(release_document_hold))
        .routes(routes!(list_disposals))
        .routes(routes!(dispose_of_document))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewHold {
    reason: String,
}

/// Place a legal hold on a case
#[utoipa::path(post, path = "/v1/cases/{case}/holds", tag = "holds", params(CasePath), request_body = NewHold, responses((status = CREATED, body = Hold)))]
async fn hold_case(
    caller: Caller,
    InPath(path): InPath<CasePath>,
    InBody(new): InBody<NewHold>,
) -> Answer<(StatusCode, Json<Hold>)> {
    Ok((
        StatusCode::CREATED,
        Json(
            caller
                .repository
                .hold_case(&caller.actor, &path.case, &new.reason)
                .await?,
        ),
    ))
}

/// Release one of a case's holds
#[utoipa::path(delete, path = "/v1/cases/{case}/holds/{hold}", tag = "holds", params(CasePath, ("hold" = String, Path)), responses((status = OK, body = Case)))]
async fn release_case_hold(
    caller: Caller,
    InPath((case, hold)): InPath<(CaseId, String)>,
) -> Answer {
    Ok(cases::tagged(
        caller
            .repository
            .release_case_hold(&caller.actor, &case, &hold)
            .await?,
    ))
}

/// Place a legal hold on a document
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/holds", tag = "holds", params(DocumentPath), request_body = NewHold, responses((status = CREATED, body = Hold)))]
async fn hold_document(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(new): InBody<NewHold>,
) -> Answer<(StatusCode, Json<Hold>)> {
    Ok((
        StatusCode::CREATED,
        Json(
            caller
                .repository
                .hold_document(&caller.actor, path.target(&headers)?, &new.reason)
                .await?,
        ),
    ))
}

/// Release one of a document's holds
#[utoipa::path(delete, path = "/v1/cases/{case}/documents/{id}/holds/{hold}", tag = "holds", params(DocumentPath, ("hold" = String, Path)), responses((status = OK, body = Document)))]
async fn release_document_hold(
    caller: Caller,
    InPath((case, id, hold)): InPath<(CaseId, DocumentId, String)>,
    headers: HeaderMap,
) -> Answer {
    let target = Target::new(&case, id).at_revision(if_match(&headers)?);
    Ok(documents::tagged(
        caller
            .repository
            .release_document_hold(&caller.actor, target, &hold)
            .await?,
    ))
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
    let cursor = paging.cursor.as_deref();
    Ok(Json(match lateness.include_late {
        true => {
            repository
                .disposals_including_late(&actor, limit, cursor)
                .await?
        }
        false => repository.disposals(&actor, limit, cursor).await?,
    }))
}

/// Purge a document, if it is past its retention
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/dispose", tag = "holds", params(DocumentPath, Lateness, documents::IfMatch), responses((status = NO_CONTENT)))]
async fn dispose_of_document(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(lateness): InQuery<Lateness>,
    headers: HeaderMap,
) -> Answer<StatusCode> {
    let target = path.target(&headers)?;
    match lateness.include_late {
        true => {
            caller
                .repository
                .dispose_even_if_late(&caller.actor, target)
                .await?
        }
        false => caller.repository.dispose(&caller.actor, target).await?,
    }
    Ok(StatusCode::NO_CONTENT)
}
