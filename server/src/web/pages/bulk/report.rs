//! A bulk job's page: how far it has come, and what became of each document.

use askama::Template;
use axum::extract::State;
use casestore_core::{BulkOutcome, BulkReport, Job, JobState};
use serde::Deserialize;

use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        problem::Answer,
    },
    state::App,
    web::{
        forms::outcome,
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::render,
            show::{self, ShowCount, ShowTime},
        },
    },
};

const PAGE_SIZE: usize = 100;

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    frame: Frame,
    job: Job,
    report: BulkReport,
    /// Whether the report leaves out what went well.
    only_problems: bool,
    /// The page that it was started from.
    back: Link,
    here: Link,
    is_first: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ReportParams {
    back: String,
    cursor: Option<String>,
}

impl ReportParams {
    fn here(&self, job: &str) -> Link {
        Link::job(job).with("back", &self.back)
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    frame: Frame,
    InPath(id): InPath<String>,
    InQuery(params): InQuery<ReportParams>,
) -> Answer {
    let job = app.runtime().jobs().job(&actor, &id).await?;
    let only_problems = job.refused + job.unsearched > 0;
    let cursor = params.cursor.as_deref();
    let report = repository
        .bulk_report(&actor, &id, only_problems, PAGE_SIZE, cursor)
        .await?;
    render(&JobPage {
        frame,
        job,
        report,
        only_problems,
        back: Link::local(&params.back).unwrap_or_else(|| Link::to("/")),
        here: params.here(&id),
        is_first: cursor.is_none(),
    })
}

pub(crate) async fn cancel(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(id): InPath<String>,
    InQuery(params): InQuery<ReportParams>,
) -> Answer {
    let notice = app
        .runtime()
        .jobs()
        .cancel(&actor, &id)
        .await
        .map(|job| match job.state {
            JobState::Cancelled => "the job is stopped, and what it had done stays done",
            _ => "the job had already ended",
        });
    Ok(outcome::succeeded(&params.here(&id), notice?))
}
