use axum::{
    Json,
    body::Body,
    extract::{Request, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use casestore_core::{CaseIds, CheckPage, DumpLine, DumpedRecord, Error, Garbage, Role, limits};
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Routes, content::Binary};
use crate::{
    App,
    body::BodyRoom,
    extract::{Caller, InBody, InPath, InQuery, incoming},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(dump))
        .routes(routes!(get_object))
        .routes(routes!(begin_restore, finish_restore))
        .routes(routes!(restore_object))
        .routes(routes!(restore_records))
        .routes(routes!(check))
        .routes(routes!(collect_garbage))
}

/// Stream every record for a backup, as JSON Lines
#[utoipa::path(get, path = "/v1/backup/records", tag = "backup", responses((status = OK, body = Binary, content_type = "application/x-ndjson")))]
async fn dump(caller: Caller) -> Answer {
    let encode = |lines: Vec<DumpLine>| {
        let mut json = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut json, &line)
                .map_err(|cause| Error::internal("cannot encode a record").caused_by(&cause))?;
            json.push(b'\n');
        }
        Ok::<_, Error>(json)
    };
    let lines = caller
        .repository
        .dump(&caller.actor)
        .await?
        .map(move |lines| encode(lines?));
    let body = Body::from_stream(
        lines.inspect_err(|error| tracing::error!(%error, "a backup was cut off")),
    );
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

/// Fetch an object that a backup's records name
#[utoipa::path(get, path = "/v1/backup/objects/{object}", tag = "backup", params(("object" = String, Path)),
    responses((status = OK, body = Binary, content_type = "application/octet-stream")))]
async fn get_object(caller: Caller, InPath(object): InPath<String>) -> Answer {
    let body = Body::from_stream(
        caller
            .repository
            .dumped_object(&caller.actor, &object)
            .await?,
    );
    Ok((
        [
            (header::CONTENT_TYPE, "application/octet-stream"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ],
        body,
    )
        .into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRestore {
    /// Tells this backup from any other.
    backup: String,
    #[schema(value_type = String, pattern = "^(ignore-case|exact)$")]
    case_ids: CaseIds,
}

/// Begin a restore into an empty repository, or carry one on
#[utoipa::path(post, path = "/v1/restore", tag = "backup", request_body = NewRestore, responses((status = NO_CONTENT)))]
async fn begin_restore(caller: Caller, new: Answer<InBody<NewRestore>>) -> Answer<StatusCode> {
    caller.actor.require(Role::Admin)?;
    let InBody(new) = new?;
    caller
        .repository
        .begin_restore(&caller.actor, &new.backup, new.case_ids)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Mark the restore as finished
#[utoipa::path(delete, path = "/v1/restore", tag = "backup", responses((status = NO_CONTENT)))]
async fn finish_restore(caller: Caller) -> Answer<StatusCode> {
    caller.repository.finish_restore(&caller.actor).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Restore an object
#[utoipa::path(put, path = "/v1/restore/objects/{object}", tag = "backup", params(("object" = String, Path)),
    request_body(content = Binary, content_type = "application/octet-stream"), responses((status = NO_CONTENT)))]
async fn restore_object(
    caller: Caller,
    InPath(object): InPath<String>,
    request: Request,
) -> Answer<StatusCode> {
    caller
        .repository
        .restore_object(
            &caller.actor,
            &object,
            incoming(request.into_body().into_data_stream()),
        )
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Records {
    #[schema(value_type = Vec<Object>)]
    records: Vec<DumpedRecord>,
}

/// Restore some records
#[utoipa::path(post, path = "/v1/restore/records", tag = "backup", request_body = Records, responses((status = NO_CONTENT)))]
async fn restore_records(caller: Caller, request: Request) -> Answer<StatusCode> {
    caller.actor.require(Role::Admin)?;
    let room = BodyRoom::of(&request)?;
    let Records { records } = room
        .read_json(
            incoming(request.into_body().into_data_stream()),
            limits::BATCH_BYTES,
        )
        .await?;
    caller
        .repository
        .restore_records(&caller.actor, records)
        .await?;
    Ok(StatusCode::NO_CONTENT)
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
async fn check(caller: Caller, InQuery(options): InQuery<CheckOptions>) -> Answer<Json<CheckPage>> {
    Ok(Json(
        caller
            .repository
            .check(&caller.actor, options.hashes, options.cursor.as_deref())
            .await?,
    ))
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
    caller: Caller,
    InQuery(options): InQuery<DryRun>,
) -> Answer<Json<Garbage>> {
    caller.actor.require(Role::Admin)?;
    // An index forgets a purged document only once the follower has told it.
    if !options.dry_run
        && app.indexes().engine().is_ok()
        && !app.indexes().generations().await?.is_empty()
    {
        app.start_workers().await?;
    }
    Ok(Json(
        app.indexes()
            .collect_garbage(&caller.actor, options.dry_run)
            .await?,
    ))
}
