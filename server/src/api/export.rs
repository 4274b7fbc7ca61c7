use axum::{extract::State, http::Method};
use casestore_core::ListRequest;
use casestore_search::SearchRequest;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{CasePath, Routes, content::Binary};
use crate::{
    App,
    archive::{self, Selection},
    extract::{Caller, InPath, InQuery},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(export_case))
        .routes(routes!(export_search))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Matching {
    /// Only documents that match this query.
    #[serde(default)]
    q: String,
}

/// Download a case as a ZIP, with a manifest that imports back
#[utoipa::path(get, path = "/v1/cases/{case}/export", tag = "export", params(CasePath, Matching),
    responses((status = OK, body = Binary, content_type = "application/zip")))]
pub(crate) async fn export_case(
    State(app): State<App>,
    method: Method,
    caller: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(matching): InQuery<Matching>,
) -> Answer {
    let case = caller
        .repository
        .case(&caller.actor, &path.case)
        .await?
        .case;
    let mut request = ListRequest::default();
    request.query = matching.q;
    archive::send(
        app,
        caller.actor,
        &method,
        &format!("{case}.zip"),
        Selection::Case(case, request),
    )
    .await
}

/// Download a search's hits as a ZIP, with a manifest that imports back
#[utoipa::path(get, path = "/v1/export", tag = "export", params(Matching), responses((status = OK, body = Binary, content_type = "application/zip")))]
pub(crate) async fn export_search(
    State(app): State<App>,
    method: Method,
    caller: Caller,
    InQuery(matching): InQuery<Matching>,
) -> Answer {
    let mut request = SearchRequest::new(matching.q);
    // Relevance shifts as the index changes, and a page could then skip a hit.
    "created_at".clone_into(&mut request.sort);
    app.catch_up(&request.index).await?;
    archive::send(
        app,
        caller.actor,
        &method,
        "search.zip",
        Selection::Search(request),
    )
    .await
}
