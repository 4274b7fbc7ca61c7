use axum::{Json, extract::State, http::StatusCode};
use casestore_core::{Error, Role};
use casestore_crawler::{CrawlStatus, Status};
use casestore_search::{Definition, IndexStatus, SetAsideList, StandingIn};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{CasePath, DocumentPath, Paging, Routes};
use crate::{
    App,
    extract::{Caller, InBody, InPath, InQuery},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(status))
        .routes(routes!(init))
        .routes(routes!(list_indexes))
        .routes(routes!(wait_for_indexes))
        .routes(routes!(get_index, add_index, drop_index))
        .routes(routes!(pause_index))
        .routes(routes!(resume_index))
        .routes(routes!(rebuild_index))
        .routes(routes!(verify_index))
        .routes(routes!(list_set_aside))
        .routes(routes!(retry_set_aside))
        .routes(routes!(reindex_case))
        .routes(routes!(why))
        .routes(routes!(get_crawl))
        .routes(routes!(pause_crawl))
        .routes(routes!(resume_crawl))
        .routes(routes!(cancel_crawl))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct IndexPath {
    #[param(example = "default")]
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct CrawlPath {
    crawl: String,
}

#[derive(Serialize, ToSchema)]
struct IndexList {
    indexes: Vec<IndexStatus>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Queued {
    /// How many documents were queued.
    pub queued: u64,
}

#[derive(Serialize, ToSchema)]
struct Standings {
    indexes: Vec<StandingIn>,
}

#[derive(Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Repair {
    /// Also mend what differs.
    #[serde(default)]
    repair: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OneIndex {
    /// Without it, every index.
    index: Option<String>,
}

async fn describe(app: &App, name: &str) -> Answer<Json<IndexStatus>> {
    let index = app
        .indexes()
        .status()
        .await?
        .0
        .into_iter()
        .find(|index| index.name == name);
    Ok(Json(index.ok_or_else(|| {
        Error::not_found(format!(
            "there is no index named {name:?}; GET /v1/indexes lists them"
        ))
    })?))
}

/// Checks the role, and makes the first index if this process is the first to be asked about one.
async fn admin(app: &App, caller: &Caller) -> Answer<()> {
    caller.actor.require(Role::Admin)?;
    Ok(app.indexes().ensure_default().await?)
}

/// Indexes, crawls and workers
#[utoipa::path(get, path = "/v1/status", tag = "operations", responses((status = OK, body = Status)))]
async fn status(State(app): State<App>, caller: Caller) -> Answer<Json<Status>> {
    Ok(Json(app.workers().status(&caller.actor).await?))
}

/// Prepare the search engine
///
/// It adds the first index if there is none, and starts a rebuild of any that is lost. Safe to repeat.
#[utoipa::path(post, path = "/v1/init", tag = "operations", responses((status = NO_CONTENT)))]
async fn init(State(app): State<App>, caller: Caller) -> Answer<StatusCode> {
    caller.actor.require(Role::Admin)?;
    app.indexes().prepare().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List indexes
#[utoipa::path(get, path = "/v1/indexes", tag = "indexes", responses((status = OK, body = IndexList)))]
async fn list_indexes(State(app): State<App>, caller: Caller) -> Answer<Json<IndexList>> {
    admin(&app, &caller).await?;
    Ok(Json(IndexList {
        indexes: app.indexes().status().await?.0,
    }))
}

/// Wait until all earlier changes are searchable
///
/// It answers 409 if an index is paused.
#[utoipa::path(post, path = "/v1/wait", tag = "indexes", params(OneIndex), responses((status = NO_CONTENT)))]
async fn wait_for_indexes(
    State(app): State<App>,
    caller: Caller,
    InQuery(query): InQuery<OneIndex>,
) -> Answer<StatusCode> {
    caller.actor.require(Role::Writer)?;
    app.need_workers().await?;
    app.indexes().wait(query.index.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Show an index
#[utoipa::path(get, path = "/v1/indexes/{name}", tag = "indexes", params(IndexPath), responses((status = OK, body = IndexStatus)))]
async fn get_index(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<IndexStatus>> {
    admin(&app, &caller).await?;
    describe(&app, &path.name).await
}

/// Add an index
///
/// The answer is the crawl that fills it.
#[utoipa::path(put, path = "/v1/indexes/{name}", tag = "indexes", params(IndexPath), request_body = Definition, responses((status = CREATED, body = CrawlStatus)))]
async fn add_index(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
    InBody(definition): InBody<Definition>,
) -> Answer<(StatusCode, Json<CrawlStatus>)> {
    admin(&app, &caller).await?;
    app.need_workers().await?;
    let crawl = app
        .crawler()
        .add_index(&caller.actor, &path.name, definition)
        .await?;
    Ok((StatusCode::CREATED, Json(crawl)))
}

/// Drop an index
#[utoipa::path(delete, path = "/v1/indexes/{name}", tag = "indexes", params(IndexPath), responses((status = NO_CONTENT)))]
async fn drop_index(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<StatusCode> {
    app.indexes().drop_index(&caller.actor, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Pause an index
///
/// It still answers searches. Changes wait for it.
#[utoipa::path(post, path = "/v1/indexes/{name}/pause", tag = "indexes", params(IndexPath), responses((status = OK, body = IndexStatus)))]
async fn pause_index(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<IndexStatus>> {
    admin(&app, &caller).await?;
    app.indexes()
        .set_paused(&caller.actor, &path.name, true)
        .await?;
    describe(&app, &path.name).await
}

/// Resume an index
#[utoipa::path(post, path = "/v1/indexes/{name}/resume", tag = "indexes", params(IndexPath), responses((status = OK, body = IndexStatus)))]
async fn resume_index(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<IndexStatus>> {
    admin(&app, &caller).await?;
    app.indexes()
        .set_paused(&caller.actor, &path.name, false)
        .await?;
    describe(&app, &path.name).await
}

/// Rebuild an index
///
/// A new generation is filled while the old one serves. If a rebuild is under way, that is the answer.
#[utoipa::path(post, path = "/v1/indexes/{name}/rebuild", tag = "indexes", params(IndexPath), responses((status = ACCEPTED, body = CrawlStatus)))]
async fn rebuild_index(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<(StatusCode, Json<CrawlStatus>)> {
    caller.actor.require(Role::Admin)?;
    app.need_workers().await?;
    let crawl = app.crawler().rebuild(&caller.actor, &path.name).await?;
    Ok((StatusCode::ACCEPTED, Json(crawl)))
}

/// Compare an index with the store
#[utoipa::path(post, path = "/v1/indexes/{name}/verify", tag = "indexes", params(IndexPath, Repair), request_body = Option<Repair>, responses((status = ACCEPTED, body = CrawlStatus)))]
async fn verify_index(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
    InQuery(query): InQuery<Repair>,
    InBody(body): InBody<Repair>,
) -> Answer<(StatusCode, Json<CrawlStatus>)> {
    caller.actor.require(Role::Admin)?;
    app.need_workers().await?;
    if app.options().workers_on_demand {
        app.indexes()
            .until_serving(&path.name, std::time::Duration::MAX)
            .await?;
    }
    Ok((
        StatusCode::ACCEPTED,
        Json(
            app.crawler()
                .verify(&caller.actor, &path.name, query.repair || body.repair)
                .await?,
        ),
    ))
}

/// List the documents that an index refused
#[utoipa::path(get, path = "/v1/indexes/{name}/set-aside", tag = "indexes", params(IndexPath, Paging), responses((status = OK, body = SetAsideList)))]
async fn list_set_aside(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<SetAsideList>> {
    admin(&app, &caller).await?;
    Ok(Json(
        app.indexes()
            .list_set_aside(
                &caller.actor,
                &path.name,
                paging.limit(),
                paging.cursor.as_deref(),
            )
            .await?,
    ))
}

/// Offer an index the documents that it refused again
#[utoipa::path(post, path = "/v1/indexes/{name}/retry", tag = "indexes", params(IndexPath), responses((status = OK, body = Queued)))]
async fn retry_set_aside(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<Queued>> {
    admin(&app, &caller).await?;
    Ok(Json(Queued {
        queued: app
            .indexes()
            .retry_set_aside(&caller.actor, &path.name)
            .await?,
    }))
}

/// Index one case afresh
#[utoipa::path(post, path = "/v1/cases/{case}/reindex", tag = "indexes", params(CasePath), responses((status = OK, body = Queued)))]
async fn reindex_case(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<CasePath>,
) -> Answer<Json<Queued>> {
    Ok(Json(Queued {
        queued: app
            .crawler()
            .reindex_case(&caller.actor, &path.case)
            .await?,
    }))
}

/// Say where a document stands in each index
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/indexes", tag = "indexes", params(DocumentPath), responses((status = OK, body = Standings)))]
async fn why(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
) -> Answer<Json<Standings>> {
    admin(&app, &caller).await?;
    Ok(Json(Standings {
        indexes: app
            .indexes()
            .why(&caller.actor, &path.case, path.id)
            .await?,
    }))
}

/// Show a crawl's progress
#[utoipa::path(get, path = "/v1/crawls/{crawl}", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn get_crawl(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    Ok(Json(app.crawler().crawl(&caller.actor, &path.crawl).await?))
}

/// Pause a crawl
#[utoipa::path(post, path = "/v1/crawls/{crawl}/pause", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn pause_crawl(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    Ok(Json(
        app.crawler()
            .set_paused(&caller.actor, &path.crawl, true)
            .await?,
    ))
}

/// Resume a crawl
#[utoipa::path(post, path = "/v1/crawls/{crawl}/resume", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn resume_crawl(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    let crawl = app
        .crawler()
        .set_paused(&caller.actor, &path.crawl, false)
        .await?;
    app.need_workers().await?;
    Ok(Json(crawl))
}

/// Cancel a crawl
#[utoipa::path(post, path = "/v1/crawls/{crawl}/cancel", tag = "crawls", params(CrawlPath), responses((status = OK, body = CrawlStatus)))]
async fn cancel_crawl(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<CrawlPath>,
) -> Answer<Json<CrawlStatus>> {
    Ok(Json(
        app.crawler().cancel(&caller.actor, &path.crawl).await?,
    ))
}
