//! The indexes, the crawls and the workers, kept up to date while the page is open.

use askama::Template;
use axum::{Extension, extract::State};
use casestore_core::{Actor, Result, Role};
use casestore_crawler::{CrawlKind, CrawlState, CrawlStatus, Starvation, Status};
use casestore_search::{DeadLetter, IndexState};

use super::charts::{self, Chart};
use crate::{
    http::{extract::Caller, problem::Answer},
    state::App,
    web::{
        forms::{
            outcome,
            posted::{PostedForm, unknown_action},
        },
        render::{
            frame::Frame,
            link::Link,
            response::render,
            show::{self, ShowCount, ShowTime},
        },
    },
};

const DEAD_LETTERS_SHOWN: usize = 20;
const FINISHED_CRAWLS_SHOWN: usize = 5;

#[derive(Template)]
#[template(path = "admin/operations.html")]
struct OperationsPage {
    frame: Frame,
    status: Status,
    running: Vec<CrawlStatus>,
    finished: Vec<CrawlStatus>,
    charts: [Chart; 3],
    /// The name of each index that has refused documents, with the first of them.
    dead_letters: Vec<(String, Vec<DeadLetter>)>,
}

pub(crate) async fn show(State(app): State<App>, caller: Caller, frame: Frame) -> Answer {
    let mut status = app.runtime().status(&caller.actor).await?;

    let mut dead_letters = Vec::new();
    for index in &status.indexes {
        if index.set_aside > 0 {
            let list = app
                .indexes()
                .list_dead_letters(&caller.actor, &index.name, DEAD_LETTERS_SHOWN, None)
                .await?;
            dead_letters.push((index.name.clone(), list.documents));
        }
    }

    let mut running = Vec::new();
    let mut finished = Vec::new();
    for crawl_status in std::mem::take(&mut status.crawls) {
        if crawl_status.crawl.state.is_over() {
            finished.push(crawl_status);
        } else {
            running.push(crawl_status);
        }
    }
    // The oldest first, so that a new one moves no button.
    running.reverse();
    finished.truncate(FINISHED_CRAWLS_SHOWN);

    render(&OperationsPage {
        frame,
        status,
        running,
        finished,
        charts: charts::charts(&app.crawler().readings()),
        dead_letters,
    })
}

pub(crate) async fn act(
    State(app): State<App>,
    caller: Caller,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    caller.actor.require(Role::Admin)?;
    let message = perform(&app, &caller.actor, &form).await?;
    Ok(outcome::succeeded(&Link::to("/operations"), message))
}

/// Asking for a crawl gives the one that there is.
fn unless_paused(status: &CrawlStatus, message: &'static str) -> &'static str {
    match status.crawl.state {
        CrawlState::Paused => {
            "nothing new has begun, since that work is already there and paused. Resume it, or cancel it first"
        }
        _ => message,
    }
}

/// Does what the form asks, and returns the notice to show.
async fn perform(app: &App, actor: &Actor, form: &PostedForm) -> Result<&'static str> {
    let index = form.get("index");
    let crawl = form.get("crawl");
    match form.action() {
        "rebuild" => {
            let status = app.crawler().rebuild(actor, index).await?;
            Ok(unless_paused(
                &status,
                "the rebuild is under way, and search goes on meanwhile",
            ))
        }
        "verify" => {
            let status = app.crawler().verify(actor, index, false).await?;
            Ok(unless_paused(&status, "the comparison is under way"))
        }
        "repair" => {
            let status = app.crawler().verify(actor, index, true).await?;
            Ok(unless_paused(&status, "the repair is under way"))
        }
        "pause" => {
            app.indexes().set_paused(actor, index, true).await?;
            Ok("the index is paused, and changes wait for it")
        }
        "resume" => {
            app.indexes().set_paused(actor, index, false).await?;
            Ok("the index takes changes again")
        }
        "retry" => {
            app.indexes().retry_dead_letters(actor, index).await?;
            Ok("the documents are queued again")
        }
        "pause-crawl" => {
            app.crawler().set_paused(actor, crawl, true).await?;
            Ok("the crawl is paused")
        }
        "resume-crawl" => {
            app.crawler().set_paused(actor, crawl, false).await?;
            Ok("the crawl goes on")
        }
        "cancel-crawl" => {
            app.crawler().cancel(actor, crawl).await?;
            Ok("the crawl is cancelled")
        }
        _ => Err(unknown_action()),
    }
}
