//! The address of a share link, and the answer to it.

use axum::{
    extract::State,
    http::{HeaderMap, HeaderName, HeaderValue, Method, header},
    response::{IntoResponse, Response},
};
use casestore_core::AccessKind;

use super::download;
use crate::{
    http::{
        extract::{Caller, InPath},
        origin::{self, accepts_html},
        problem::{self, Answer, Problem},
    },
    state::App,
    web::render::failure::failure,
};

/// At the configured address, or else at the one by which `request` came.
pub(crate) fn url(app: &App, request: Option<&HeaderMap>, token: &str) -> String {
    let options = app.options();
    let base = options
        .public_url
        .clone()
        .or_else(|| request.map(origin::of));
    let base = base.or_else(|| options.own_url.clone()).unwrap_or_default();
    format!("{}/shared/{token}", base.trim_end_matches('/'))
}

pub(crate) async fn send(
    State(app): State<App>,
    InPath(token): InPath<String>,
    method: Method,
    headers: HeaderMap,
) -> Response {
    let answer = async {
        let permit = app.admission().admit_outsider().await?;
        let (actor, file) = app.repository().open_share(&token).await?;
        let caller = Caller {
            actor,
            repository: app.repository().clone(),
        };
        download::send(
            &app,
            &caller,
            &file,
            AccessKind::Download,
            &method,
            &headers,
            Some(permit),
        )
        .await as Answer
    };
    let mut response = problem::hide_addresses(answer.await.into_response(), None);
    if accepts_html(&headers)
        && let Some(problem) = response.extensions().get::<Problem>()
    {
        response = failure(problem);
    }
    // A copy in a cache would outlive the link.
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(
        HeaderName::from_static("x-robots-tag"),
        HeaderValue::from_static("noindex"),
    );
    response
}
