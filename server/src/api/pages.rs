//! A document's pages: their images and words, and new arrangements of them.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use casestore_core::{CaseId, Document, DocumentId, Result};
use casestore_pages::{Arrangement, DEFAULT_WIDTH, PageList, PageWords, Source, Split};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::{content::Binary, documents::tagged},
    files::download,
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{DocumentPath, IfMatch, TimeZone, WriteOptions},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_pages), Policy::reader(Class::Draw))
        .api(routes!(get_page), Policy::reader(Class::Draw))
        .api(routes!(get_page_words), Policy::reader(Class::Draw))
        .api(routes!(arrange_pages), Policy::writer(Class::Draw))
        .api(routes!(split_document), Policy::writer(Class::Draw))
}

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct WhichFile {
    /// Without it, the newest.
    pub version: Option<u64>,
    /// For an email, one of its attachments, from 1.
    pub attachment: Option<u32>,
}

impl WhichFile {
    pub async fn source(
        self,
        app: &App,
        caller: &Caller,
        case: &CaseId,
        id: DocumentId,
    ) -> Result<Source> {
        let download = caller
            .repository
            .download(&caller.actor, case, id, self.version)
            .await?;
        match self.attachment {
            Some(number) => app.pages().attachment(download.into(), number).await,
            None => Ok(download.into()),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct PagePath {
    case: CaseId,
    id: DocumentId,
    /// From 1.
    page: u32,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Finding {
    /// A query whose words to find.
    #[serde(default)]
    q: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Width {
    /// In pixels; 1200 by default. Images at multiples of 100 are kept, and others are drawn each time.
    #[param(minimum = 16, maximum = 4000)]
    width: Option<u32>,
}

/// Count a document's pages
///
/// For a file that cannot be drawn, the answer is 409, and says why.
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/pages", tag = "pages", params(DocumentPath, WhichFile, Finding, TimeZone), responses((status = OK, body = PageList)))]
pub(crate) async fn list_pages(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(which): InQuery<WhichFile>,
    InQuery(finding): InQuery<Finding>,
) -> Answer<Json<PageList>> {
    let source = which.source(&app, &caller, &path.case, path.id).await?;
    Ok(Json(
        app.pages().list(&caller.actor, &source, &finding.q).await?,
    ))
}

/// Get a page as an image
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/pages/{page}", tag = "pages", params(PagePath, WhichFile, Width),
    responses((status = OK, body = Binary, content_type = "image/jpeg")))]
pub(crate) async fn get_page(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<PagePath>,
    InQuery(which): InQuery<WhichFile>,
    InQuery(Width { width }): InQuery<Width>,
    request: HeaderMap,
) -> Answer {
    let source = which.source(&app, &caller, &path.case, path.id).await?;
    let width = width.unwrap_or(DEFAULT_WIDTH);
    // Even for a copy that the browser has, since that is a view too.
    let image = app
        .pages()
        .image(&caller.actor, &source, path.page, width)
        .await?;

    let tag = format!("\"{}\"", source.download.content.sha256);
    let is_cached = download::is_cached(&request, &tag);
    let headers = [
        (header::ETAG, tag.as_str()),
        (header::CACHE_CONTROL, "private, no-cache"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    if is_cached {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    Ok((
        headers,
        [(header::CONTENT_TYPE, "image/jpeg")],
        Body::from_stream(image),
    )
        .into_response())
}

/// Get a page's words, and where they lie
///
/// A scan is read by OCR, which takes a few seconds the first time.
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/pages/{page}/words", tag = "pages", params(PagePath, WhichFile, Finding, TimeZone), responses((status = OK, body = PageWords)))]
pub(crate) async fn get_page_words(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<PagePath>,
    InQuery(which): InQuery<WhichFile>,
    InQuery(finding): InQuery<Finding>,
) -> Answer<Json<PageWords>> {
    let source = which.source(&app, &caller, &path.case, path.id).await?;
    Ok(Json(
        app.pages()
            .words(&caller.actor, &source, path.page, &finding.q)
            .await?,
    ))
}

/// Turn, reorder or drop pages
///
/// The result is a new version, which is a PDF.
#[utoipa::path(put, path = "/v1/cases/{case}/documents/{id}/pages", tag = "pages", params(DocumentPath, IfMatch, WriteOptions), request_body = Arrangement, responses((status = OK, body = Document)))]
async fn arrange_pages(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(arrangement): InBody<Arrangement>,
) -> Answer {
    let document = app
        .pages()
        .arrange(&actor, path.target(&headers)?, &arrangement)
        .await?;
    Ok(tagged(document))
}

#[derive(Serialize, ToSchema)]
struct SplitDocuments {
    documents: Vec<Document>,
}

/// Split a document into several
///
/// Each part becomes a PDF with the folder, attributes and groups of the original, which stays as it is.
#[utoipa::path(post, path = "/v1/cases/{case}/documents/{id}/split", tag = "pages", params(DocumentPath, IfMatch, WriteOptions), request_body = Split, responses((status = CREATED, body = SplitDocuments)))]
async fn split_document(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(split): InBody<Split>,
) -> Answer<(StatusCode, Json<SplitDocuments>)> {
    let documents = app
        .pages()
        .split(&actor, path.target(&headers)?, &split)
        .await?;
    Ok((StatusCode::CREATED, Json(SplitDocuments { documents })))
}
