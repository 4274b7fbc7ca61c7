//! Legal holds.

use std::time::Duration;

use axum::{
    Extension, Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use casestore_core::{Case, CaseId, Document, DocumentId, Hold, HoldList, NewHold, Target};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::{cases, documents, middleware::ChangedCase},
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{CasePath, DocumentPath, Paging, if_match},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

/// With workers on demand, the list of holds waits for the upgrade that completes it.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(hold_case), Policy::writer(Class::Write))
        .api(routes!(release_case_hold), Policy::admin(Class::Write))
        .api(routes!(hold_document), Policy::writer(Class::Write))
        .api(routes!(release_document_hold), Policy::admin(Class::Write))
        .api(routes!(list_holds), Policy::admin(Class::Read))
}

/// Place a legal hold on a case
#[utoipa::path(post, path = "/v1/cases/{case}/holds", tag = "holds", params(CasePath), request_body = NewHold, responses((status = CREATED, body = Hold)))]
async fn hold_case(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    InBody(new): InBody<NewHold>,
) -> Answer<(StatusCode, Extension<ChangedCase>, Json<Hold>)> {
    let hold = repository.place_case_hold(&actor, &path.case, &new).await?;
    Ok((StatusCode::CREATED, Extension(ChangedCase), Json(hold)))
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
    let hold = repository.place_document_hold(&actor, target, &new).await?;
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
struct Matter {
    /// Only the holds of this name, and those with no name that have it as their reason.
    name: Option<String>,
}

/// List the holds on all cases and documents
///
/// To release those of one name together, start a job.
#[utoipa::path(get, path = "/v1/holds", tag = "holds", params(Matter, Paging), responses((status = OK, body = HoldList)))]
async fn list_holds(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InQuery(matter): InQuery<Matter>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<HoldList>> {
    while app.options().workers_on_demand && repository.is_upgrading().await? {
        app.start_workers().await?;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    let holds = repository
        .holds(
            &actor,
            matter.name.as_deref(),
            paging.limit(),
            paging.cursor(),
        )
        .await?;
    Ok(Json(holds))
}
