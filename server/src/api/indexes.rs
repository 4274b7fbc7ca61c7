//! Managing search indexes.

use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode};
use casestore_core::{Actor, Error, Role};
use casestore_crawler::CrawlStatus;
use casestore_search::{DeadLetterList, Definition, EntryExplanation, IndexStatus};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody, InPath, InQuery},
        params::{CasePath, DocumentPath, Paging},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(init), Policy::admin(Class::Write))
        .api(routes!(list_indexes), Policy::admin(Class::Read))
        .api(routes!(wait_for_indexes), Policy::writer(Class::Search))
        .api(routes!(get_index), Policy::admin(Class::Read))
        .api(routes!(add_index), Policy::admin(Class::Write))
        .api(routes!(drop_index), Policy::admin(Class::Write))
        .api(routes!(pause_index), Policy::admin(Class::Write))
        .api(routes!(resume_index), Policy::admin(Class::Write))
        .api(routes!(rebuild_index), Policy::admin(Class::Write))
        .api(routes!(verify_index), Policy::admin(Class::Write))
        .api(routes!(list_dead_letters), Policy::admin(Class::Read))
        .api(routes!(retry_dead_letters), Policy::admin(Class::Write))
        .api(routes!(reindex_case), Policy::admin(Class::Write))
        .api(routes!(why), Policy::admin(Class::Read))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct IndexPath {
    #[param(example = "default")]
    name: String,
}

#[derive(Serialize, ToSchema)]
struct IndexList {
    indexes: Vec<IndexStatus>,
}

#[derive(Serialize, ToSchema)]
struct Queued {
    /// How many documents were queued.
    queued: u64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Standings)]
struct EntryExplanations {
    indexes: Vec<EntryExplanation>,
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
    let (indexes, _) = app.indexes().status().await?;
    let index = indexes.into_iter().find(|index| index.name == name);
    let index = index.ok_or_else(|| {
        Error::not_found(format!(
            "there is no index named {name:?}; GET /v1/indexes lists them"
        ))
    })?;
    Ok(Json(index))
}

/// Checks the role, and adds the default index if there is no index at all.
async fn prepare_for_admin(app: &App, actor: &Actor) -> Answer<()> {
    actor.require(Role::Admin)?;
    Ok(app.indexes().ensure_default().await?)
}

/// Prepare the search engine
///
/// It adds the first index if there is none, and starts a rebuild of any that is lost. Safe to repeat.
#[utoipa::path(post, path = "/v1/init", tag = "operations", responses((status = NO_CONTENT)))]
async fn init(State(app): State<App>, Caller { actor, .. }: Caller) -> Answer<StatusCode> {
    actor.require(Role::Admin)?;
    app.indexes().prepare().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List indexes
#[utoipa::path(get, path = "/v1/indexes", tag = "indexes", responses((status = OK, body = IndexList)))]
async fn list_indexes(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
) -> Answer<Json<IndexList>> {
    prepare_for_admin(&app, &actor).await?;
    let (indexes, _) = app.indexes().status().await?;
    Ok(Json(IndexList { indexes }))
}

/// Wait until all earlier changes are searchable
///
/// It answers 409 if an index is paused.
#[utoipa::path(post, path = "/v1/wait", tag = "indexes", params(OneIndex), responses((status = NO_CONTENT)))]
async fn wait_for_indexes(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InQuery(query): InQuery<OneIndex>,
) -> Answer<StatusCode> {
    actor.require(Role::Writer)?;
    app.start_indexing().await?;
    app.indexes().wait(query.index.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Show an index
#[utoipa::path(get, path = "/v1/indexes/{name}", tag = "indexes", params(IndexPath), responses((status = OK, body = IndexStatus)))]
async fn get_index(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<IndexStatus>> {
    prepare_for_admin(&app, &actor).await?;
    describe(&app, &path.name).await
}

/// Add an index
///
/// The answer is the crawl that fills it.
#[utoipa::path(put, path = "/v1/indexes/{name}", tag = "indexes", params(IndexPath), request_body = Definition, responses((status = CREATED, body = CrawlStatus)))]
async fn add_index(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
    InBody(definition): InBody<Definition>,
) -> Answer<(StatusCode, Json<CrawlStatus>)> {
    prepare_for_admin(&app, &actor).await?;
    app.start_indexing().await?;
    let crawl = app
        .crawler()
        .add_index(&actor, &path.name, definition)
        .await?;
    Ok((StatusCode::CREATED, Json(crawl)))
}

/// Drop an index
///
/// If it was the last and search is on, `default` is built again.
#[utoipa::path(delete, path = "/v1/indexes/{name}", tag = "indexes", params(IndexPath), responses((status = NO_CONTENT)))]
async fn drop_index(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<StatusCode> {
    app.indexes().drop_index(&actor, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Pause an index
///
/// It still answers searches. Changes wait for it.
#[utoipa::path(post, path = "/v1/indexes/{name}/pause", tag = "indexes", params(IndexPath), responses((status = OK, body = IndexStatus)))]
async fn pause_index(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<IndexStatus>> {
    prepare_for_admin(&app, &actor).await?;
    app.indexes().set_paused(&actor, &path.name, true).await?;
    describe(&app, &path.name).await
}

/// Resume an index
#[utoipa::path(post, path = "/v1/indexes/{name}/resume", tag = "indexes", params(IndexPath), responses((status = OK, body = IndexStatus)))]
async fn resume_index(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<IndexStatus>> {
    prepare_for_admin(&app, &actor).await?;
    app.indexes().set_paused(&actor, &path.name, false).await?;
    describe(&app, &path.name).await
}

/// Rebuild an index
///
/// A new generation is filled while the old one serves. If a rebuild is under way, that is the answer.
#[utoipa::path(post, path = "/v1/indexes/{name}/rebuild", tag = "indexes", params(IndexPath), responses((status = ACCEPTED, body = CrawlStatus)))]
async fn rebuild_index(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<(StatusCode, Json<CrawlStatus>)> {
    actor.require(Role::Admin)?;
    app.start_indexing().await?;
    let crawl = app.crawler().rebuild(&actor, &path.name).await?;
    Ok((StatusCode::ACCEPTED, Json(crawl)))
}

/// Compare an index with the store
#[utoipa::path(post, path = "/v1/indexes/{name}/verify", tag = "indexes", params(IndexPath, Repair), request_body = Option<Repair>, responses((status = ACCEPTED, body = CrawlStatus)))]
async fn verify_index(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
    InQuery(query): InQuery<Repair>,
    InBody(body): InBody<Repair>,
) -> Answer<(StatusCode, Json<CrawlStatus>)> {
    actor.require(Role::Admin)?;
    app.start_indexing().await?;
    if app.options().workers_on_demand {
        app.indexes()
            .until_serving(&path.name, Duration::MAX)
            .await?;
    }
    let repair = query.repair || body.repair;
    let crawl = app.crawler().verify(&actor, &path.name, repair).await?;
    Ok((StatusCode::ACCEPTED, Json(crawl)))
}

/// List the documents that an index refused
#[utoipa::path(get, path = "/v1/indexes/{name}/set-aside", operation_id = "list_set_aside", tag = "indexes", params(IndexPath, Paging), responses((status = OK, body = DeadLetterList)))]
async fn list_dead_letters(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<DeadLetterList>> {
    prepare_for_admin(&app, &actor).await?;
    let dead_letters = app
        .indexes()
        .list_dead_letters(&actor, &path.name, paging.limit(), paging.cursor())
        .await?;
    Ok(Json(dead_letters))
}

/// Offer an index the documents that it refused again
#[utoipa::path(post, path = "/v1/indexes/{name}/retry", operation_id = "retry_set_aside", tag = "indexes", params(IndexPath), responses((status = OK, body = Queued)))]
async fn retry_dead_letters(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<IndexPath>,
) -> Answer<Json<Queued>> {
    prepare_for_admin(&app, &actor).await?;
    let queued = app.indexes().retry_dead_letters(&actor, &path.name).await?;
    Ok(Json(Queued { queued }))
}

/// Index one case afresh
#[utoipa::path(post, path = "/v1/cases/{case}/reindex", tag = "indexes", params(CasePath), responses((status = OK, body = Queued)))]
async fn reindex_case(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<CasePath>,
) -> Answer<Json<Queued>> {
    let queued = app.crawler().reindex_case(&actor, &path.case).await?;
    Ok(Json(Queued { queued }))
}

/// Say where a document stands in each index
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}/indexes", tag = "indexes", params(DocumentPath), responses((status = OK, body = EntryExplanations)))]
async fn why(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InPath(path): InPath<DocumentPath>,
) -> Answer<Json<EntryExplanations>> {
    prepare_for_admin(&app, &actor).await?;
    let indexes = app.indexes().why(&actor, &path.case, path.id).await?;
    Ok(Json(EntryExplanations { indexes }))
}
