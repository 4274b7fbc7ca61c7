use axum::{Json, extract::State, http::StatusCode};
use casestore_core::{DocumentText, Target, TextStatus};
use utoipa_axum::routes;

use super::{DocumentPath, Routes};
use crate::{
    App,
    extract::{Caller, InPath, WriteOptions},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_text))
        .routes(routes!(retry_text))
}

/// Fetch the text extracted from a document, or why there is none
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/text", tag = "content", params(DocumentPath), responses((status = OK, body = DocumentText)))]
async fn get_text(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
) -> Answer<Json<DocumentText>> {
    loop {
        let text = caller
            .repository
            .text(&caller.actor, &path.case, path.id)
            .await?;
        if text.status != TextStatus::Pending || !app.options().workers_on_demand {
            return Ok(Json(text));
        }
        app.start_workers().await?;
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
}

/// Extract a document's text again
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/text/retry", tag = "content", params(DocumentPath, WriteOptions), responses((status = ACCEPTED)))]
async fn retry_text(caller: Caller, InPath(path): InPath<DocumentPath>) -> Answer<StatusCode> {
    caller
        .repository
        .retry_text(&caller.actor, Target::new(&path.case, path.id))
        .await?;
    Ok(StatusCode::ACCEPTED)
}
