//! Long work that goes on in the background, such as a merge.

use axum::{Json, extract::State};
use casestore_core::{Job, JobList};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InPath, InQuery},
        params::Paging,
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_jobs), Policy::admin(Class::Read))
        .api(routes!(cancel_job), Policy::admin(Class::Write))
}

/// List jobs
///
/// Those under way come first, and then the last finished job on each subject.
#[utoipa::path(get, path = "/v1/jobs", tag = "jobs", params(Paging), responses((status = OK, body = JobList)))]
async fn list_jobs(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<JobList>> {
    let jobs = app.runtime().jobs();
    let page = jobs.list(&actor, paging.limit(), paging.cursor()).await?;
    Ok(Json(page))
}

/// Cancel a job
///
/// What it has done stays done. A job that has ended is given as it is.
#[utoipa::path(delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)), responses((status = OK, body = Job)))]
async fn cancel_job(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(id): InPath<String>,
) -> Answer<Json<Job>> {
    let job = app.runtime().jobs().cancel(&actor, &id).await?;
    Ok(Json(job))
}
