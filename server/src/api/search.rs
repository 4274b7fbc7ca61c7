use axum::{Json, extract::State};

use casestore_search::{SearchRequest, SearchResults};
use utoipa_axum::routes;

use super::{Paging, Routes, documents::Sifting};
use crate::{
    App,
    extract::{Caller, InQuery},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(search))
}

/// Search all cases
#[utoipa::path(get, path = "/v1/search", tag = "search", responses((status = OK, body = SearchResults)), params(Sifting, Paging,
    ("facet" = Option<Vec<String>>, Query, description = "Fields to count values of; repeat it, or separate them with commas"),
    ("index" = Option<String>, Query, description = "`default`, unless another is named")))]
async fn search(
    State(app): State<App>,
    caller: Caller,
    InQuery(sifting): InQuery<Sifting>,
    InQuery(paging): InQuery<Paging>,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer<Json<SearchResults>> {
    let mut request = SearchRequest::new(sifting.q);
    (request.limit, request.cursor, request.sort) = (
        paging.limit.unwrap_or(request.limit),
        paging.cursor,
        sifting.sort,
    );
    for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
        match name.as_str() {
            "facet" if value.contains('"') => request.facets.push(value),
            "facet" => request
                .facets
                .extend(value.split(',').map(|field| field.trim().to_owned())),
            "index" => request.index = value,
            _ => {}
        }
    }
    if request.cursor.is_none() {
        app.catch_up(&request.index).await?;
    }
    Ok(Json(app.indexes().search(&caller.actor, &request).await?))
}
