//! A document's file, shown on its page.

use axum::{
    extract::State,
    http::{HeaderMap, HeaderValue, Method, header},
};
use casestore_core::{AccessKind, Document, Result, TextStatus};

use crate::{
    files::download,
    http::{
        extract::{Caller, InPath},
        params::DocumentPath,
        problem::Answer,
    },
    state::App,
    web::render::show,
};

const PDF: &str = "application/pdf";
/// What browsers can draw. Nothing in an SVG runs when it is drawn as an image.
const IMAGES: [&str; 7] = [
    "image/png",
    "image/jpeg",
    "image/gif",
    "image/webp",
    "image/avif",
    "image/bmp",
    "image/svg+xml",
];
const TEXT_SHOWN_BYTES: usize = 200_000;

pub(super) enum Preview {
    Pdf,
    Image,
    Text { text: String, is_truncated: bool },
    Unavailable { reason: String, is_pending: bool },
}

impl Preview {
    pub async fn read(caller: &Caller, document: &Document) -> Result<Self> {
        let Some(content) = &document.content else {
            return Ok(Self::unavailable("this is a record with no file"));
        };
        if content.media_type == PDF {
            return Ok(Self::Pdf);
        }
        if IMAGES.contains(&content.media_type.as_str()) {
            return Ok(Self::Image);
        }

        let Caller { actor, repository } = caller;
        let extracted = repository.text(actor, &document.case, document.id).await?;
        let mut text = extracted.text;
        if !text.is_empty() {
            let is_truncated =
                text.len() > TEXT_SHOWN_BYTES || extracted.status == TextStatus::Truncated;
            text.truncate(text.floor_char_boundary(TEXT_SHOWN_BYTES));
            return Ok(Self::Text { text, is_truncated });
        }

        if extracted.status == TextStatus::Pending {
            return Ok(Self::Unavailable {
                reason: "Its text is being read.".to_owned(),
                is_pending: true,
            });
        }
        let reason = extracted.reason.as_deref();
        Ok(Self::unavailable(
            reason.unwrap_or("the file holds no text"),
        ))
    }

    fn unavailable(reason: &str) -> Self {
        Self::Unavailable {
            reason: show::sentence(reason),
            is_pending: false,
        }
    }
}

/// Sends the file for the page's image or inline frame. Browsers do not show a PDF in a sandbox, so this one
/// type is sent without. It cannot be taken for a page, since sniffing is off.
pub(crate) async fn send(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    method: Method,
    headers: HeaderMap,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let file = repository
        .download(actor, &path.case, path.id, None)
        .await?;
    let mut response =
        download::send(&app, &caller, &file, AccessKind::View, &method, &headers).await?;

    if file.content.media_type == PDF
        && let Ok(inline) = download::disposition("inline", &file.document.name).try_into()
    {
        let policy = HeaderValue::from_static("script-src 'none'; frame-ancestors 'self'");
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_DISPOSITION, inline);
        headers.insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    Ok(response)
}
