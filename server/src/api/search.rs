//! Searching all cases.

use axum::{Json, extract::State};
use casestore_core::query::Field;
use casestore_search::{SearchRequest, SearchResults};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InQuery},
        params::{FilterAndSort, Paging, TimeZone},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new().api(routes!(search), Policy::reader(Class::Search))
}

/// Search all cases
#[utoipa::path(get, path = "/v1/search", tag = "search", responses((status = OK, body = SearchResults)), params(FilterAndSort, Paging, TimeZone,
    ("facet" = Option<Vec<String>>, Query, description = "Fields to count values of; repeat it, or separate them with commas"),
    ("index" = Option<String>, Query, description = "`default`, unless another is named")))]
async fn search(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InQuery(filter): InQuery<FilterAndSort>,
    InQuery(paging): InQuery<Paging>,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer<Json<SearchResults>> {
    let mut request = SearchRequest::new(filter.q);
    request.limit = paging.limit.unwrap_or(request.limit);
    request.cursor = paging.cursor;
    request.sort = filter.sort;
    for (name, value) in pairs {
        if value.is_empty() {
            continue;
        }
        match name.as_str() {
            "facet" => request.facets.extend(Field::names_in(&value)),
            "index" => request.index = value,
            _ => {}
        }
    }

    if request.cursor.is_none() {
        app.catch_up(&actor, &request).await?;
    }
    let results = app.indexes().search(&actor, &request).await?;
    Ok(Json(results))
}
