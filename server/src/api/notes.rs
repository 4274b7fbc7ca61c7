//! Notes on a document.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use casestore_core::{CaseId, DocumentId, DocumentNote, NewNote, Target};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody, InPath},
        params::{DocumentPath, IfMatch, WriteOptions},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_notes), Policy::reader(Class::Read))
        .api(routes!(add_note), Policy::writer(Class::Write))
        .api(routes!(remove_note), Policy::writer(Class::Write))
}

#[derive(Serialize, ToSchema)]
struct NoteList {
    /// The oldest first.
    notes: Vec<DocumentNote>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct NotePath {
    case: CaseId,
    id: DocumentId,
    note: String,
}

/// List a document's notes
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/notes", tag = "notes", params(DocumentPath), responses((status = OK, body = NoteList)))]
async fn list_notes(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<DocumentPath>,
) -> Answer<Json<NoteList>> {
    let notes = repository.list_notes(&actor, &path.case, path.id).await?;
    Ok(Json(NoteList { notes }))
}

/// Write a note on a document, a page or an area
///
/// It changes neither the file nor the revision.
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/notes", tag = "notes", params(DocumentPath, IfMatch, WriteOptions), request_body = NewNote, responses((status = CREATED, body = DocumentNote)))]
async fn add_note(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(new): InBody<NewNote>,
) -> Answer<(StatusCode, Json<DocumentNote>)> {
    let note = app
        .pages()
        .add_note(&actor, path.target(&headers)?, &new)
        .await?;
    Ok((StatusCode::CREATED, Json(note)))
}

/// Erase a note
///
/// For its author or an admin, and not under a hold or retention.
#[utoipa::path(delete, path = "/v1/cases/{case}/documents/{id}/notes/{note}", tag = "notes", params(NotePath, WriteOptions), responses((status = NO_CONTENT)))]
async fn remove_note(
    Caller { actor, repository }: Caller,
    InPath(path): InPath<NotePath>,
) -> Answer<StatusCode> {
    repository
        .remove_note(&actor, Target::new(&path.case, path.id), &path.note)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
