//! An email's headers, body and attachments.

use axum::{Json, body::Body, extract::State, response::IntoResponse};
use casestore_core::{CaseId, Document, DocumentId, Result};
use casestore_pages::{Message, Source};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::{
        content::{Binary, WhichVersion},
        documents::stored_answer,
        pages::WhichFile,
    },
    files::download,
    http::{
        extract::{Caller, InPath, InQuery},
        params::{DocumentPath, WriteOptions},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(get_message), Policy::reader(Class::Draw))
        .api(routes!(get_attachment), Policy::reader(Class::Draw))
        .api(routes!(file_attachment), Policy::writer(Class::Draw))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct AttachmentPath {
    case: CaseId,
    id: DocumentId,
    /// From 1.
    attachment: u32,
}

impl AttachmentPath {
    async fn source(&self, app: &App, caller: &Caller, which: WhichVersion) -> Result<Source> {
        let which = WhichFile {
            version: which.version,
            attachment: Some(self.attachment),
        };
        which.source(app, caller, &self.case, self.id).await
    }
}

/// Read an email
///
/// For an EML or MSG file. For any other, the answer is 409.
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/message", tag = "mail", params(DocumentPath, WhichFile), responses((status = OK, body = Message)))]
async fn get_message(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(which): InQuery<WhichFile>,
) -> Answer<Json<Message>> {
    let source = which.source(&app, &caller, &path.case, path.id).await?;
    Ok(Json(app.pages().message(&caller.actor, &source).await?))
}

/// Download an attachment
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/attachments/{attachment}", tag = "mail", params(AttachmentPath, WhichVersion),
    responses((status = OK, body = Binary, content_type = "*/*")))]
pub(crate) async fn get_attachment(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<AttachmentPath>,
    InQuery(which): InQuery<WhichVersion>,
) -> Answer {
    let source = path.source(&app, &caller, which).await?;
    let body = app
        .pages()
        .download_attachment(&caller.actor, &source)
        .await?;
    let media_type = [(axum::http::header::CONTENT_TYPE, source.media_type())];
    Ok((
        download::inert_headers(&source.name()),
        media_type,
        Body::from_stream(body),
    )
        .into_response())
}

/// File an attachment as a document
///
/// It gets the folder and the groups of its email.
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/attachments/{attachment}", tag = "mail", params(AttachmentPath, WhichVersion, WriteOptions),
    responses((status = CREATED, body = Document), (status = OK, body = Document, description = "It was filed before")))]
async fn file_attachment(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<AttachmentPath>,
    InQuery(which): InQuery<WhichVersion>,
) -> Answer {
    let source = path.source(&app, &caller, which).await?;
    Ok(stored_answer(
        app.pages().file_attachment(&caller.actor, &source).await?,
    ))
}
