//! Times every request, for the metrics and for the throttle.

use axum::{
    extract::{MatchedPath, Request, State},
    http::{Method, StatusCode},
    middleware::Next,
    response::Response,
};
use tokio::time::Instant;

use crate::state::App;

/// Requests that take the same short time whatever is stored. When they slow down, the CPU is full.
const QUICK_ROUTES: [&str; 2] = [
    "/v1/cases/{case}/documents",
    "/v1/cases/{case}/documents/{id}",
];

pub(crate) async fn measure(State(app): State<App>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let method = request.method().clone();
    let is_plain_read = method == Method::GET && request.uri().query().is_none();

    let response = next.run(request).await;

    let status = response.status();
    if let Some(route) = route
        && status != StatusCode::METHOD_NOT_ALLOWED
    {
        let took = started.elapsed();
        if is_plain_read && QUICK_ROUTES.contains(&route.as_str()) {
            app.repository().throttle().observe_request(took);
        }
        app.metrics()
            .observe_request(route.as_str(), &method, status, took);
    }
    response
}
