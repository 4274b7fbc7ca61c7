//! For admins: the indexes, the crawls and the workers, kept up to date while the page is open.

use askama::Template;
use axum::{Extension, extract::State};
use casestore_core::{Result, Role};
use casestore_crawler::{CrawlKind, CrawlState, CrawlStatus, Starvation, Status};
use casestore_search::{IndexState, SetAside};

use super::{
    charts::{self, Chart},
    link::Link,
    page::{self, Frame},
    session::Posted,
    show::{self, ShowCount, ShowTime},
};
use crate::{App, extract::Caller, problem::Answer};

const SET_ASIDE_SHOWN: usize = 20;
const FINISHED_SHOWN: usize = 5;

#[derive(Template)]
#[template(path = "operations.html")]
struct OperationsPage {
    frame: Frame,
    status: Status,
    running: Vec<CrawlStatus>,
    finished: Vec<CrawlStatus>,
    charts: [Chart; 3],
    set_aside: Vec<(String, Vec<SetAside>)>,
}

pub(super) async fn show(State(app): State<App>, caller: Caller, frame: Frame) -> Answer {
    let mut status = app.workers().status(&caller.actor).await?;
    let mut set_aside = Vec::new();
    for index in status.indexes.iter().filter(|index| index.set_aside > 0) {
        let list = app
            .indexes()
            .list_set_aside(&caller.actor, &index.name, SET_ASIDE_SHOWN, None)
            .await?;
        set_aside.push((index.name.clone(), list.documents));
    }
    let (mut finished, running): (Vec<_>, Vec<_>) = std::mem::take(&mut status.crawls)
        .into_iter()
        .partition(|status| status.crawl.state.is_over());
    finished.truncate(FINISHED_SHOWN);
    page::render(&OperationsPage {
        frame,
        status,
        running,
        finished,
        charts: charts::charts(&app.crawler().readings()),
        set_aside,
    })
}

pub(super) async fn act(
    State(app): State<App>,
    caller: Caller,
    Extension(posted): Extension<Posted>,
) -> Answer {
    caller.actor.require(Role::Admin)?;
    let here = Link::to("/operations");
    page::conclude(
        &here,
        perform(&app, &caller, &posted)
            .await
            .map(|done| (here.clone(), done.to_owned())),
    )
}

async fn perform(
    app: &App,
    Caller { actor, .. }: &Caller,
    posted: &Posted,
) -> Result<&'static str> {
    let index = posted.get("index");
    let crawl = posted.get("crawl");
    match posted.get("action") {
        "rebuild" => app
            .crawler()
            .rebuild(actor, index)
            .await
            .map(|_| "the rebuild has begun, and search goes on meanwhile"),
        "verify" => app
            .crawler()
            .verify(actor, index, false)
            .await
            .map(|_| "the comparison has begun"),
        "repair" => app
            .crawler()
            .verify(actor, index, true)
            .await
            .map(|_| "the repair has begun"),
        "pause" => app
            .indexes()
            .set_paused(actor, index, true)
            .await
            .map(|()| "the index is paused, and changes wait for it"),
        "resume" => app
            .indexes()
            .set_paused(actor, index, false)
            .await
            .map(|()| "the index takes changes again"),
        "retry" => app
            .indexes()
            .retry_set_aside(actor, index)
            .await
            .map(|_| "the documents are queued again"),
        "pause-crawl" => app
            .crawler()
            .set_paused(actor, crawl, true)
            .await
            .map(|_| "the crawl is paused"),
        "resume-crawl" => app
            .crawler()
            .set_paused(actor, crawl, false)
            .await
            .map(|_| "the crawl goes on"),
        "cancel-crawl" => app
            .crawler()
            .cancel(actor, crawl)
            .await
            .map(|_| "the crawl is cancelled"),
        _ => Err(posted.unknown()),
    }
}
