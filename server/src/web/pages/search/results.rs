//! Search results, with facets that narrow them.

use askama::Template;
use axum::extract::State;
use casestore_core::{Actor, CaseStatus, CaseSummary, ErrorKind, Result};
use casestore_search::{SearchRequest, SearchResults};

use super::{
    facets::{self, Facet},
    params::SearchParams,
};
use crate::{
    http::{
        extract::{Caller, InQuery},
        problem::Answer,
    },
    state::App,
    web::{
        pages::home::cases_like,
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::{redirect, render},
            show::{self, ShowCount, ShowKind, ShowTime},
        },
    },
};

const WITHOUT_TEXT: &str =
    "@text:(pending OR empty OR encrypted OR needs_ocr OR unsupported OR failed)";
const SORTS: [(&str, &str); 5] = [
    ("", "Best match"),
    ("-created_at", "Newest"),
    ("created_at", "Oldest"),
    ("name", "Name"),
    ("-size", "Largest"),
];

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    frame: Frame,
    params: SearchParams,
    results: SearchResults,
    facets: Vec<Facet>,
    /// The first few cases that match what was typed.
    cases: Vec<CaseSummary>,
    /// How many documents have no searchable text.
    without_text: u64,
}

pub(crate) async fn show(
    State(app): State<App>,
    caller: Caller,
    mut frame: Frame,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer {
    let actor = &caller.actor;
    let params = SearchParams::from_pairs(pairs);
    let mut request = SearchRequest::new(params.query());
    request.sort = params.sort.clone();
    request.cursor = params.cursor.clone();
    let mut cases = Vec::new();
    if params.cursor.is_none() {
        cases = cases_like(&app, &caller, &params.q, params.q.clone()).await?;
    }
    let results = match app.indexes().search(actor, &request).await {
        // Cases are found even while the engine is down.
        Err(error) if error.kind() == ErrorKind::Unavailable && !cases.is_empty() => {
            return Ok(redirect(&Link::to("/case-search").with("q", &params.q)));
        }
        results => results?,
    };

    // The hits decide which fields are counted, so that takes a second search.
    let fields = facets::choose_fields(&results, &params);
    let counted = count(&app, actor, params.query(), fields.clone()).await?;
    let facets = facets::build(&fields, &counted, &params);

    let without_text = count(&app, actor, WITHOUT_TEXT.to_owned(), Vec::new()).await?;
    frame.query.clone_from(&params.q);
    render(&SearchPage {
        frame,
        params,
        results,
        facets,
        cases,
        without_text: without_text.total,
    })
}

/// A search made for its total and its facets, not for its hits.
async fn count(
    app: &App,
    actor: &Actor,
    query: String,
    facets: Vec<String>,
) -> Result<SearchResults> {
    let mut request = SearchRequest::new(query);
    request.limit = 1;
    request.facets = facets;
    app.indexes().search(actor, &request).await
}
