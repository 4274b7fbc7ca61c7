//! The first page: one box that opens a case or searches, and the list of cases.

use askama::Template;
use axum::{Json, extract::State};
use casestore_core::{CaseId, CaseList, CaseStatus, CaseSummary, Result, limits};
use serde::Deserialize;

use super::{
    link::Link,
    page::{self, Frame},
    show::{Linked, ShowTime},
};
use crate::{
    App,
    api::CasePath,
    extract::{Caller, InQuery},
    problem::Answer,
};

const PAGE: usize = 30;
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
pub(super) struct Typed {
    q: String,
    cursor: Option<String>,
}

pub(super) async fn cases_like(caller: &Caller, typed: &str) -> Result<Vec<CaseSummary>> {
    if typed.trim().is_empty() || typed.len() > limits::CASE_ID_BYTES {
        return Ok(Vec::new());
    }
    Ok(caller
        .repository
        .list_cases(&caller.actor, typed.trim(), SUGGESTIONS, None)
        .await?
        .cases)
}

pub(super) async fn show(
    State(app): State<App>,
    caller: Caller,
    mut frame: Frame,
    InQuery(typed): InQuery<Typed>,
) -> Answer {
    let repository = &caller.repository;
    let can_search = app.indexes().engine().is_ok();
    let named = typed
        .q
        .parse::<CaseId>()
        .ok()
        .map(|case| repository.case_key(&case));
    if let Some(found) = cases_like(&caller, &typed.q)
        .await?
        .first()
        .filter(|found| Some(repository.case_key(&found.case)) == named)
    {
        return Ok(page::redirect(&found.case.link()));
    }
    frame.query = typed.q.trim().to_owned();
    if can_search && !frame.query.is_empty() {
        return Ok(page::redirect(&Link::to("/search").with("q", &frame.query)));
    }
    let list = repository
        .list_cases(&caller.actor, &frame.query, PAGE, typed.cursor.as_deref())
        .await?;
    page::render(&HomePage {
        frame,
        can_search,
        list,
        is_first: typed.cursor.is_none(),
    })
}

pub(super) async fn suggest(
    caller: Caller,
    InQuery(typed): InQuery<Typed>,
) -> Answer<Json<Vec<CaseSummary>>> {
    Ok(Json(cases_like(&caller, &typed.q).await?))
}

pub(super) async fn open(InQuery(wanted): InQuery<CasePath>) -> Answer {
    Ok(page::redirect(&wanted.case.link()))
}
