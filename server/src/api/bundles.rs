//! Making a bundle.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use casestore_pages::{Bundle, BundleRequest};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody, InPath},
        params::{CasePath, WriteOptions},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new().api(routes!(create_bundle), Policy::writer(Class::Draw))
}

/// Make one searchable PDF of a case's documents
///
/// It answers when the PDF is stored. Each page that is a scan, or that is searched for words to redact, takes a few seconds.
#[utoipa::path(post, path = "/v1/cases/{case}/bundles", tag = "pages", params(CasePath, WriteOptions), request_body = BundleRequest, responses((status = CREATED, body = Bundle)))]
async fn create_bundle(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<CasePath>,
    InBody(request): InBody<BundleRequest>,
) -> Answer {
    let bundle = app.pages().bundle(&actor, &path.case, &request).await?;
    let location = [(
        header::LOCATION,
        format!("/v1/documents/{}", bundle.document.id),
    )];
    Ok((StatusCode::CREATED, location, Json(bundle)).into_response())
}
