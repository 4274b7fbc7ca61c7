use std::time::Duration;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, Method, header},
};
use casestore_core::{Document, Error, NewVersion, Target, content::LinkOptions};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    DocumentPath, Routes,
    documents::{IfMatch, tagged},
};
use crate::{
    App,
    extract::{Caller, InPath, InQuery, WriteOptions, incoming},
    problem::Answer,
    transfer,
};

const SHA256_DIGITS: usize = 64;
const LINK_LIFE: Duration = Duration::from_secs(300);

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_content, put_content))
        .routes(routes!(get_link))
}

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "content is streamed; this describes it")]
pub(super) struct Binary(Vec<u8>);

/// Download a document's content
///
/// It takes `Range`, `If-Range`, `If-Match` and `If-None-Match`. The ETag is the content's SHA-256.
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/content", tag = "content", params(DocumentPath, WhichVersion), responses(
    (status = OK, body = Binary, content_type = "*/*"), (status = PARTIAL_CONTENT, body = Binary, content_type = "*/*"), (status = NOT_MODIFIED)))]
pub(crate) async fn get_content(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(which): InQuery<WhichVersion>,
    method: Method,
    headers: HeaderMap,
) -> Answer {
    let download = caller
        .repository
        .download(&caller.actor, &path.case, path.id, which.version)
        .await?;
    transfer::send(&app, &caller, &download, &method, &headers).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct WhichVersion {
    /// Without it, the newest.
    version: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct VersionOptions {
    comment: Option<String>,
}

/// Add a version
///
/// The body is the content itself. `If-Match` takes the record's ETag or the content's.
#[utoipa::path(put, path = "/v1/cases/{case}/documents/{id}/content", tag = "versions", params(DocumentPath, VersionOptions, IfMatch, WriteOptions),
    request_body(content = Binary, content_type = "application/octet-stream"), responses((status = OK, body = Document)))]
pub(crate) async fn put_content(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(options): InQuery<VersionOptions>,
    request: Request,
) -> Answer {
    receive_version(&caller, &path, options, false, request).await
}

pub(super) async fn receive_version(
    caller: &Caller,
    path: &DocumentPath,
    options: VersionOptions,
    check_in: bool,
    request: Request,
) -> Answer {
    let Caller { actor, repository } = caller;
    let (head, body) = request.into_parts();
    let text = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
    let target = match text(header::IF_MATCH)
        .map(|tag| tag.trim_matches('"'))
        .filter(|tag| tag.len() == SHA256_DIGITS)
    {
        None => path.target(&head.headers)?,
        Some(sha256) => {
            let document = repository.document(actor, &path.case, path.id).await?;
            let is_same = document
                .content
                .is_some_and(|content| content.sha256 == sha256);
            Target::new(&path.case, path.id).at_revision(Some(if is_same {
                document.revision
            } else {
                0
            }))
        }
    };
    let mut new = NewVersion::default();
    (new.comment, new.media_type, new.check_in) = (
        options.comment.filter(|comment| !comment.is_empty()),
        text(header::CONTENT_TYPE).map(str::to_owned),
        check_in,
    );
    Ok(tagged(
        repository
            .add_version(actor, target, &new, incoming(body.into_data_stream()))
            .await?,
    ))
}

#[derive(Serialize, ToSchema)]
struct Link {
    url: String,
    expires_at: Timestamp,
}

/// Make a download link
///
/// It leads straight to S3, needs no token, and lasts five minutes. With content in a folder, the answer is 409.
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/link", tag = "content", params(DocumentPath, WhichVersion), responses((status = OK, body = Link)))]
async fn get_link(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    InQuery(which): InQuery<WhichVersion>,
) -> Answer<Json<Link>> {
    let download = caller
        .repository
        .download(&caller.actor, &path.case, path.id, which.version)
        .await?;
    let media_type = download.content.media_type.clone();
    let disposition = transfer::disposition("attachment", &download.document.name);
    let url = caller
        .repository
        .link(
            &download,
            &LinkOptions {
                valid_for: LINK_LIFE,
                media_type,
                disposition,
            },
        )
        .await?;
    let url = url.ok_or_else(|| {
        Error::conflict("only content in S3 has links; download this from its /content route")
    })?;
    caller
        .repository
        .record_download(&caller.actor, &download)
        .await?;
    Ok(Json(Link {
        url,
        expires_at: caller.repository.environment().after(LINK_LIFE),
    }))
}
