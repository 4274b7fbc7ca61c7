//! The repository's status, its consistency check, and garbage collection.

use axum::{Json, extract::State};
use casestore_core::{CheckPage, Garbage, Role};
use casestore_crawler::Status;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InQuery},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(status), Policy::admin(Class::Read))
        .api(routes!(check), Policy::admin(Class::Read))
        .api(routes!(collect_garbage), Policy::admin(Class::Write))
}

/// Indexes, crawls and workers
#[utoipa::path(get, path = "/v1/status", tag = "operations", responses((status = OK, body = Status)))]
async fn status(State(app): State<App>, Caller { actor, .. }: Caller) -> Answer<Json<Status>> {
    let status = app.runtime().status(&actor).await?;
    Ok(Json(status))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CheckOptions {
    /// Also read all content, and compare its hash.
    #[serde(default)]
    hashes: bool,
    cursor: Option<String>,
}

/// Check that each version's content is there and each record agrees with its history, a page at a time
#[utoipa::path(get, path = "/v1/check", tag = "backup", params(CheckOptions), responses((status = OK, body = CheckPage)))]
async fn check(
    Caller { actor, repository }: Caller,
    InQuery(options): InQuery<CheckOptions>,
) -> Answer<Json<CheckPage>> {
    let page = repository
        .check(&actor, options.hashes, options.cursor.as_deref())
        .await?;
    Ok(Json(page))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DryRun {
    #[serde(default)]
    dry_run: bool,
}

/// Remove content that no record names and that is a day old, and every trace of purged documents
#[utoipa::path(post, path = "/v1/gc", tag = "backup", params(DryRun), responses((status = OK, body = Garbage)))]
async fn collect_garbage(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InQuery(options): InQuery<DryRun>,
) -> Answer<Json<Garbage>> {
    actor.require(Role::Admin)?;
    // An index forgets a purged document only once the follower has told it.
    if !options.dry_run
        && app.indexes().engine().is_ok()
        && !app.indexes().generations().await?.is_empty()
    {
        app.start_workers().await?;
    }
    let garbage = app
        .runtime()
        .collect_garbage(&actor, options.dry_run)
        .await?;
    Ok(Json(garbage))
}
