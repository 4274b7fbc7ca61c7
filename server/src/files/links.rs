//! The addresses of share links and of download links, and the answers to them. Neither needs a sign-in.

use axum::{
    extract::State,
    http::{HeaderMap, HeaderName, HeaderValue, Method, header},
    response::{IntoResponse, Response},
};
use casestore_core::{AccessKind, Actor};

use super::download;
use crate::{
    http::{
        access_log,
        extract::{Caller, InPath},
        origin::{self, accepts_html},
        problem::{self, Answer, Problem},
    },
    state::App,
    web::render::failure::failure,
};

/// At the configured address, or else at the one by which `request` came.
pub(crate) fn share_url(app: &App, request: Option<&HeaderMap>, token: &str) -> String {
    let base = app
        .options()
        .public_url
        .clone()
        .unwrap_or_else(|| base_url(app, request));
    format!("{}/shared/{token}", base.trim_end_matches('/'))
}

/// Not at the address for outsiders, which may pass on only share links.
pub(crate) fn download_url(app: &App, request: Option<&HeaderMap>, token: &str) -> String {
    format!("{}/download/{token}", base_url(app, request))
}

fn base_url(app: &App, request: Option<&HeaderMap>) -> String {
    request
        .map(origin::of)
        .or_else(|| app.options().own_url.clone())
        .unwrap_or_default()
}

pub(crate) async fn send_shared(
    State(app): State<App>,
    InPath(token): InPath<String>,
    method: Method,
    headers: HeaderMap,
) -> Response {
    let answer = async {
        let permit = app.admission().admit_outsider().await?;
        let (actor, file) = app.repository().open_share(&token).await?;
        let caller = link_caller(&app, actor);
        download::send(
            &app,
            &caller,
            &file,
            Some(AccessKind::Download),
            &method,
            &headers,
            Some(permit),
        )
        .await
    };
    for_anyone(answer.await, &headers)
}

/// The download was audited when its link was made, as one from S3 has to be.
pub(crate) async fn send_download(
    State(app): State<App>,
    InPath(token): InPath<String>,
    method: Method,
    headers: HeaderMap,
) -> Response {
    let answer = async {
        let (actor, file) = app.repository().open_download_token(&token).await?;
        let caller = link_caller(&app, actor);
        download::send(&app, &caller, &file, None, &method, &headers, None).await
    };
    for_anyone(answer.await, &headers)
}

/// Whoever follows a link acts as the actor that the link gives, and is logged as that.
fn link_caller(app: &App, actor: Actor) -> Caller {
    access_log::note_caller(&actor.name);
    Caller {
        actor,
        repository: app.repository().clone(),
    }
}

fn for_anyone(answer: Answer, request: &HeaderMap) -> Response {
    let mut response = problem::hide_addresses(answer.into_response(), None);
    if accepts_html(request)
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
