//! The first page: one box that opens a case or searches, and the list of cases.

use askama::Template;
use axum::{Json, extract::State};
use casestore_core::{CaseId, CaseList, CaseStatus, CaseSummary, Result, limits};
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
        show::ShowTime,
    },
};

const PAGE_SIZE: usize = 30;
const SUGGESTIONS: usize = 8;

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    frame: Frame,
    can_search: bool,
    list: CaseList,
    is_first: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct HomeParams {
    q: String,
    cursor: Option<String>,
}

pub(crate) async fn show(
    State(app): State<App>,
    caller: Caller,
    mut frame: Frame,
    InQuery(params): InQuery<HomeParams>,
) -> Answer {
    if let Some(case) = exact_case(&caller, &params.q).await? {
        return Ok(redirect(&case.link()));
    }

    let can_search = app.indexes().engine().is_ok();
    frame.query = params.q.trim().to_owned();
    if can_search && !frame.query.is_empty() {
        return Ok(redirect(&Link::to("/search").with("q", &frame.query)));
    }

    let Caller { actor, repository } = &caller;
    let cursor = params.cursor.as_deref();
    let list = repository
        .list_cases(actor, &frame.query, PAGE_SIZE, cursor)
        .await?;
    render(&HomePage {
        frame,
        can_search,
        list,
        is_first: cursor.is_none(),
    })
}

/// Completes a case ID as it is typed.
pub(crate) async fn suggest(
    caller: Caller,
    InQuery(params): InQuery<HomeParams>,
) -> Answer<Json<Vec<CaseSummary>>> {
    Ok(Json(cases_starting_with(&caller, &params.q).await?))
}

/// Redirects to a case's page, whether or not the case exists yet.
pub(crate) async fn open(InQuery(params): InQuery<CasePath>) -> Answer {
    Ok(redirect(&params.case.link()))
}

pub(super) async fn cases_starting_with(caller: &Caller, typed: &str) -> Result<Vec<CaseSummary>> {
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
