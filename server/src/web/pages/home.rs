//! The first page: one box that opens a case or searches, and the list of cases.

use askama::Template;
use axum::{
    Json,
    extract::{RawQuery, State},
};
use casestore_core::{CaseId, CaseList, CaseRequest, CaseStatus, CaseSummary, Result, limits};
use serde::Deserialize;

use crate::{
    http::{
        extract::{Caller, InQuery},
        params::CasePath,
        problem::Answer,
    },
    state::App,
    web::render::{
        frame::Frame,
        link::{Link, Linked},
        response::{redirect, render},
        show::{self, ShowCount, ShowTime},
    },
};

const PAGE_SIZE: usize = 30;
const SUGGESTIONS: usize = 8;

const STATUSES: [(&str, &str); 3] = [
    ("", "Open or closed"),
    ("open", "Open"),
    ("closed", "Closed"),
];
const COLUMNS: [(&str, &str, &str); 3] = [
    ("case", "Case", ""),
    ("title", "Title", ""),
    ("created_at", "Started", "date wide"),
];

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    frame: Frame,
    can_search: bool,
    params: HomeParams,
    list: CaseList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct HomeParams {
    q: String,
    status: String,
    sort: String,
    cursor: Option<String>,
}

impl HomeParams {
    fn request(&self) -> CaseRequest {
        let mut request = CaseRequest::default();
        request.query = match self.status.as_str() {
            status @ ("open" | "closed") => format!("status:{status} {}", self.q),
            _ => self.q.clone(),
        };
        request.sort.clone_from(&self.sort);
        request.limit = PAGE_SIZE;
        request.cursor.clone_from(&self.cursor);
        request
    }

    fn is_filtered(&self) -> bool {
        !self.q.trim().is_empty() || !self.status.is_empty()
    }

    fn link_sorted_by(&self, sort: &str) -> Link {
        // The plain list needs no index, and so never waits behind searches.
        let path = if self.is_filtered() || !sort.is_empty() {
            "/case-search"
        } else {
            "/"
        };
        Link::to(path)
            .with("q", &self.q)
            .with("status", &self.status)
            .with("sort", sort)
    }

    /// Sorts by this field, or reverses that order.
    fn column_link(&self, field: &str) -> Link {
        let direction = if self.sort == field { "-" } else { "" };
        self.link_sorted_by(&format!("{direction}{field}"))
    }

    /// The value of `aria-sort`.
    fn order_of(&self, field: &str) -> &'static str {
        match self.sort.strip_suffix(field) {
            Some("") => "ascending",
            Some("-") => "descending",
            _ => "none",
        }
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    caller: Caller,
    mut frame: Frame,
    RawQuery(parameters): RawQuery,
    InQuery(mut params): InQuery<HomeParams>,
) -> Answer {
    if let Some(case) = exact_case(&caller, &params.q).await? {
        return Ok(redirect(&case.link()));
    }
    let can_search = app.indexes().engine().is_ok();
    frame.query = params.q.trim().to_owned();
    let has_filters = parameters
        .as_ref()
        .is_some_and(|all| all.starts_with("q=&"));
    if can_search && (!frame.query.is_empty() || has_filters) {
        // The search page's box sends that page's filters along.
        let search = Link::local(&format!("/search?{}", parameters.unwrap_or_default()));
        return Ok(redirect(
            &search.unwrap_or_else(|| Link::to("/search").with("q", &frame.query)),
        ));
    }

    params.q = as_far_as_typed(&frame.query);
    let list = caller
        .repository
        .scan_cases(&caller.actor, &params.request())
        .await?;
    render(&HomePage {
        frame,
        can_search,
        params,
        list,
    })
}

/// The same page, with its cases filtered or sorted.
pub(crate) async fn find(
    State(app): State<App>,
    caller: Caller,
    frame: Frame,
    InQuery(params): InQuery<HomeParams>,
) -> Answer {
    let list = app.find_cases(&caller.actor, &params.request()).await?;
    let can_search = app.indexes().engine().is_ok();
    render(&HomePage {
        frame,
        can_search,
        params,
        list,
    })
}

/// Completes a case's ID or title as it is typed.
pub(crate) async fn suggest(
    State(app): State<App>,
    caller: Caller,
    InQuery(params): InQuery<HomeParams>,
) -> Answer<Json<Vec<CaseSummary>>> {
    let query = as_far_as_typed(params.q.trim());
    Ok(Json(cases_like(&app, &caller, &params.q, query).await?))
}

/// Redirects to a case's page, whether or not the case exists yet.
pub(crate) async fn open(InQuery(params): InQuery<CasePath>) -> Answer {
    Ok(redirect(&params.case.link()))
}

/// A query in which the last word may be unfinished.
fn as_far_as_typed(typed: &str) -> String {
    let is_unfinished = typed.ends_with(char::is_alphanumeric) && !typed.contains(':');
    format!("{typed}{}", if is_unfinished { "*" } else { "" })
}

/// A few cases for what is in the box at the top: those whose IDs begin so, and then those that match `query`.
pub(super) async fn cases_like(
    app: &App,
    caller: &Caller,
    typed: &str,
    query: String,
) -> Result<Vec<CaseSummary>> {
    let mut cases = cases_starting_with(caller, typed).await?;
    if cases.len() < SUGGESTIONS && query.contains(char::is_alphanumeric) {
        let mut request = CaseRequest::default();
        request.query = query;
        request.limit = SUGGESTIONS;
        for found in app.find_cases(&caller.actor, &request).await?.cases {
            if cases.iter().all(|known| known.case != found.case) {
                cases.push(found);
            }
        }
        cases.truncate(SUGGESTIONS);
    }
    Ok(cases)
}

async fn cases_starting_with(caller: &Caller, typed: &str) -> Result<Vec<CaseSummary>> {
    let prefix = typed.trim();
    if prefix.is_empty() || typed.len() > limits::CASE_ID_BYTES {
        return Ok(Vec::new());
    }
    let Caller { actor, repository } = caller;
    let list = repository
        .list_cases(actor, prefix, SUGGESTIONS, None)
        .await?;
    Ok(list.cases)
}

/// The case whose whole ID was typed, if the caller can see it.
async fn exact_case(caller: &Caller, typed: &str) -> Result<Option<CaseId>> {
    let cases = cases_starting_with(caller, typed).await?;
    let Some(first) = cases.into_iter().next() else {
        return Ok(None);
    };
    let Ok(typed) = typed.parse::<CaseId>() else {
        return Ok(None);
    };
    let repository = &caller.repository;
    let is_same = repository.case_key(&first.case) == repository.case_key(&typed);
    Ok(is_same.then_some(first.case))
}
