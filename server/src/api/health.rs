use std::time::Duration;

use axum::{
    Json,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use casestore_core::Error;
use utoipa_axum::routes;

use super::Routes;
use crate::{App, problem::Answer};

const READY_WITHIN: Duration = Duration::from_secs(3);

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(health))
        .routes(routes!(readiness))
        .routes(routes!(metrics))
        .routes(routes!(description))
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
    Ok((
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        crate::metrics::render(&app).await?,
    )
        .into_response())
}

/// This description
#[utoipa::path(get, path = "/openapi.json", tag = "operations", responses((status = OK, body = Object)))]
async fn description() -> Response {
    Json(crate::openapi::description()).into_response()
}
