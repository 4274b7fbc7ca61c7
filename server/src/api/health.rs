//! Health checks and metrics, which need no token.

use std::time::Duration;

use axum::{extract::State, http::header, response::IntoResponse};
use casestore_core::Error;
use utoipa_axum::routes;

use crate::{
    admission::policy::Policy,
    http::{problem::Answer, routes::Routes},
    state::App,
};

const READY_WITHIN: Duration = Duration::from_secs(3);

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(health), Policy::PUBLIC)
        .api(routes!(readiness), Policy::PUBLIC)
        .api(routes!(metrics), Policy::PUBLIC)
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", responses((status = OK, body = String)))]
async fn health() -> &'static str {
    "ok\n"
}

/// Whether the store answers
///
/// It does not depend on the search engine.
#[utoipa::path(get, path = "/readyz", tag = "operations", responses((status = OK, body = String)))]
async fn readiness(State(app): State<App>) -> Answer<&'static str> {
    match tokio::time::timeout(READY_WITHIN, app.repository().probe()).await {
        Ok(Ok(())) => Ok("ready\n"),
        // The cause may name hosts and tables, and this route needs no token.
        _ => Err(Error::unavailable("the store does not answer; see the server's log").into()),
    }
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operations", responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
async fn metrics(State(app): State<App>) -> Answer {
    let text = app.metrics().render(app.runtime()).await?;
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, media_type)], text).into_response())
}
