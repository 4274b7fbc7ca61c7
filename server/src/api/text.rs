//! The text extracted from a document.

use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode};
use casestore_core::{DocumentText, Target, TextStatus};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InPath},
        params::{DocumentPath, WriteOptions},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

/// With workers on demand, a request for text that is pending waits for it.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(get_text), Policy::reader(Class::Read))
        .api(routes!(retry_text), Policy::writer(Class::Write))
}

/// Fetch the text extracted from a document, or why there is none
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/text", tag = "content", params(DocumentPath), responses((status = OK, body = DocumentText)))]
async fn get_text(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
) -> Answer<Json<DocumentText>> {
    loop {
        let text = repository.text(&actor, &path.case, path.id).await?;
        if text.status != TextStatus::Pending || !app.options().workers_on_demand {
            return Ok(Json(text));
        }
        app.start_workers().await?;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Extract a document's text again
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/text/retry", tag = "content", params(DocumentPath, WriteOptions), responses((status = ACCEPTED)))]
async fn retry_text(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
) -> Answer<StatusCode> {
    repository
        .retry_text(&actor, Target::new(&path.case, path.id))
        .await?;
    Ok(StatusCode::ACCEPTED)
}
