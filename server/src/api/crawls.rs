//! Following and steering a crawl.

use axum::{Json, extract::State};
use casestore_crawler::CrawlStatus;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InPath},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(get_crawl), Policy::admin(Class::Read))
        .api(routes!(pause_crawl), Policy::admin(Class::Write))
        .api(routes!(resume_crawl), Policy::admin(Class::Write))
        .api(routes!(cancel_crawl), Policy::admin(Class::Write))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct CrawlPath {
    crawl: String,
}

/// Show a crawl's progress
#[utoipa::path(get, path = "/v1/crawls/{crawl}", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn get_crawl(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    let crawl = app.crawler().crawl(&actor, &path.crawl).await?;
    Ok(Json(crawl))
}

/// Pause a crawl
#[utoipa::path(post, path = "/v1/crawls/{crawl}/pause", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn pause_crawl(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    let crawl = app.crawler().set_paused(&actor, &path.crawl, true).await?;
    Ok(Json(crawl))
}

/// Resume a crawl
#[utoipa::path(post, path = "/v1/crawls/{crawl}/resume", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn resume_crawl(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    let crawl = app.crawler().set_paused(&actor, &path.crawl, false).await?;
    app.start_indexing().await?;
    Ok(Json(crawl))
}

/// Cancel a crawl
#[utoipa::path(post, path = "/v1/crawls/{crawl}/cancel", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn cancel_crawl(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    let crawl = app.crawler().cancel(&actor, &path.crawl).await?;
    Ok(Json(crawl))
}
