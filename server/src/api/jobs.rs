//! Long work that goes on in the background, such as a merge or a bulk change.

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
};
use casestore_core::{BulkReport, BulkRequest, Job, JobList, JobState};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        body::read_large_json,
        extract::{Caller, InPath, InQuery},
        params::{Paging, TimeZone},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_jobs), Policy::admin(Class::Read))
        .api(routes!(start_job), Policy::writer(Class::Write))
        .api(routes!(get_job), Policy::writer(Class::Read))
        .api(routes!(get_job_report), Policy::writer(Class::Read))
        .api(routes!(cancel_job), Policy::writer(Class::Write))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WhichItems {
    /// Only the documents that were refused, or whose text could not be searched.
    #[serde(default)]
    only_problems: bool,
}

/// Edit, move, delete or hold many documents, or release a matter's holds
///
/// A job checks each document's current record, and passes it through the same rules as a single change.
#[utoipa::path(post, path = "/v1/jobs", tag = "jobs", params(TimeZone), request_body = BulkRequest, responses((status = ACCEPTED, body = Job)))]
async fn start_job(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    request: Request,
) -> Answer<(StatusCode, Json<Job>)> {
    let request: BulkRequest = read_large_json(request).await?;
    // First, so that no job is left waiting that its caller believes to have failed.
    app.start_workers().await?;
    let job = repository.begin_bulk(&actor, &request).await?;
    Ok((StatusCode::ACCEPTED, Json(job)))
}

/// Show how far a job has come
///
/// A writer sees only the bulk jobs that they started.
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)), responses((status = OK, body = Job)))]
async fn get_job(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(id): InPath<String>,
) -> Answer<Json<Job>> {
    let job = app.runtime().jobs().job(&actor, &id).await?;
    if job.state == JobState::Running {
        app.start_workers().await?;
    }
    Ok(Json(job))
}

/// Page through what a bulk job did to each document
///
/// It is kept for 30 days after the job has ended.
#[utoipa::path(get, path = "/v1/jobs/{id}/report", tag = "jobs", params(("id" = String, Path), WhichItems, Paging), responses((status = OK, body = BulkReport)))]
async fn get_job_report(
    Caller { actor, repository }: Caller,
    InPath(id): InPath<String>,
    InQuery(which): InQuery<WhichItems>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<BulkReport>> {
    let report = repository
        .bulk_report(
            &actor,
            &id,
            which.only_problems,
            paging.limit(),
            paging.cursor(),
        )
        .await?;
    Ok(Json(report))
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
/// What it has done stays done. A job that has ended is given as it is. A writer may cancel only a bulk job of their own.
#[utoipa::path(delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)), responses((status = OK, body = Job)))]
async fn cancel_job(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(id): InPath<String>,
) -> Answer<Json<Job>> {
    let job = app.runtime().jobs().cancel(&actor, &id).await?;
    Ok(Json(job))
}
