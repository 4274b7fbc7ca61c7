//! A case or a search as a ZIP.

use axum::{extract::State, http::Method};
use casestore_core::ListRequest;
use casestore_search::SearchRequest;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::content::Binary,
    files::export::{self, Selection},
    http::{
        extract::{Caller, InPath, InQuery},
        params::{CasePath, TimeZone},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(export_case), Policy::reader(Class::Read))
        .api(routes!(export_search), Policy::reader(Class::Search))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Matching {
    /// Only documents that match this query.
    #[serde(default)]
    q: String,
}

/// Download a case as a ZIP, with a manifest that imports back
#[utoipa::path(get, path = "/v1/cases/{case}/export", tag = "export", params(CasePath, Matching, TimeZone),
    responses((status = OK, body = Binary, content_type = "application/zip")))]
pub(crate) async fn export_case(
    State(app): State<App>,
    method: Method,
    Caller { actor, repository }: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(matching): InQuery<Matching>,
) -> Answer {
    let record = repository.case(&actor, &path.case).await?;
    let name = format!("{}.zip", record.case);
    let mut request = ListRequest::default();
    request.query = matching.q;
    let selection = Selection::Case(record.case, request);
    export::send(app, actor, &method, &name, selection).await
}

/// Download a search's hits as a ZIP, with a manifest that imports back
#[utoipa::path(get, path = "/v1/export", tag = "export", params(Matching, TimeZone), responses((status = OK, body = Binary, content_type = "application/zip")))]
pub(crate) async fn export_search(
    State(app): State<App>,
    method: Method,
    Caller { actor, .. }: Caller,
    InQuery(matching): InQuery<Matching>,
) -> Answer {
    let mut request = SearchRequest::new(matching.q);
    request.is_brief = true;
    "created_at".clone_into(&mut request.sort);
    app.catch_up(&actor, &request).await?;
    let selection = Selection::Search(request);
    export::send(app, actor, &method, "search.zip", selection).await
}
