//! Auditing searches: once for each request, however many queries it takes to answer.

use axum::{
    extract::{MatchedPath, Request},
    http::Method,
};
use casestore_core::{Actor, CaseId, Repository, Result};
use percent_encoding::percent_decode_str;

/// The routes of the API and of the pages whose `q` is a search, and what each searches.
fn searched(route: &str) -> Option<&'static str> {
    match route.trim_start_matches("/v1") {
        "/search" | "/export" | "/report" | "/report.csv" => Some("all documents"),
        "/cases" | "/case-search" => Some("all cases"),
        "/cases/{case}"
        | "/cases/{case}/documents"
        | "/cases/{case}/trash"
        | "/cases/{case}/export" => Some("the case"),
        _ => None,
    }
}

/// Comes before the answer, and for every page: a cursor is not tied to its query.
pub(crate) fn record<'a>(
    repository: &'a Repository,
    actor: &'a Actor,
    request: &Request,
) -> impl Future<Output = Result<()>> + use<'a> {
    // A request is not `Sync`, so the future must not borrow it.
    let search = search_in(request);
    async move {
        let Some((what, query)) = search else {
            return Ok(());
        };
        // Boxed, or the future of every request would have room for a commit.
        Box::pin(repository.record_search(actor, &what, &query)).await
    }
}

fn search_in(request: &Request) -> Option<(String, String)> {
    let uri = request.uri();
    let mut parameters = form_urlencoded::parse(uri.query()?.as_bytes());
    let (_, query) = parameters.find(|(name, value)| name == "q" && !value.trim().is_empty())?;
    let route = request.extensions().get::<MatchedPath>()?.as_str();
    let mut what = searched(route)
        .filter(|_| request.method() == Method::GET)?
        .to_owned();
    let mut segments = route.split('/').zip(uri.path().split('/'));
    if let Some((_, case)) = segments.find(|(pattern, _)| *pattern == "{case}") {
        let case: CaseId = percent_decode_str(case).decode_utf8_lossy().parse().ok()?;
        what = format!("{what} {case}");
    }
    Some((what, query.into_owned()))
}
