//! Dumping the repository for a backup, and restoring one.

use axum::{
    body::Body,
    extract::Request,
    http::{StatusCode, header},
    response::IntoResponse,
};
use casestore_core::{Backup, CaseIds, DumpLine, DumpedRecord, Error, Result, Role};
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::content::Binary,
    http::{
        body::{incoming, read_large_json},
        extract::{Caller, InBody, InPath},
        problem::Answer,
        routes::Routes,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(dump), Policy::admin(Class::Read))
        .api(routes!(get_object), Policy::admin(Class::Read))
        .api(routes!(record_backup), Policy::admin(Class::Write))
        .api(routes!(begin_restore), Policy::admin(Class::Write))
        .api(routes!(finish_restore), Policy::admin(Class::Write))
        .api(routes!(restore_object), Policy::admin(Class::Write))
        .api(routes!(restore_records), Policy::admin(Class::Batch))
}

#[expect(clippy::disallowed_methods, reason = "these are the backup routes")]
fn backup(caller: &Caller) -> &Backup {
    caller.repository.backup()
}

/// Stream every record for a backup, as JSON Lines
#[utoipa::path(get, path = "/v1/backup/records", tag = "backup", responses((status = OK, body = Binary, content_type = "application/x-ndjson")))]
async fn dump(caller: Caller) -> Answer {
    let chunks = backup(&caller).dump(&caller.actor).await?;
    let json = chunks
        .map(|lines| json_lines(lines?))
        .inspect_err(|error| tracing::error!(%error, "a backup was cut off"));
    let body = Body::from_stream(json);
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

fn json_lines(lines: Vec<DumpLine>) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    for line in lines {
        serde_json::to_writer(&mut json, &line)
            .map_err(|cause| Error::internal("cannot encode a record").caused_by(&cause))?;
        json.push(b'\n');
    }
    Ok(json)
}

/// Fetch an object that a backup's records name
#[utoipa::path(get, path = "/v1/backup/objects/{object}", tag = "backup", params(("object" = String, Path)),
    responses((status = OK, body = Binary, content_type = "application/octet-stream")))]
async fn get_object(caller: Caller, InPath(object): InPath<String>) -> Answer {
    let bytes = backup(&caller).object(&caller.actor, &object).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, Body::from_stream(bytes)).into_response())
}

/// Note that a backup has been completed
///
/// The status and the metrics give its age.
#[utoipa::path(post, path = "/v1/backup/completed", tag = "backup", responses((status = NO_CONTENT)))]
async fn record_backup(caller: Caller) -> Answer<StatusCode> {
    backup(&caller).record_completion(&caller.actor).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRestore {
    /// Tells this backup from any other.
    backup: String,
    #[schema(value_type = String, pattern = "^(ignore-case|exact)$", example = "ignore-case")]
    case_ids: CaseIds,
}

/// Begin a restore into an empty repository, or carry one on
#[utoipa::path(post, path = "/v1/restore", tag = "backup", request_body = NewRestore, responses((status = NO_CONTENT)))]
async fn begin_restore(caller: Caller, new: Answer<InBody<NewRestore>>) -> Answer<StatusCode> {
    caller.actor.require(Role::Admin)?;
    let InBody(new) = new?;
    backup(&caller)
        .begin_restore(&caller.actor, &new.backup, new.case_ids)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Mark the restore as finished
#[utoipa::path(delete, path = "/v1/restore", tag = "backup", responses((status = NO_CONTENT)))]
async fn finish_restore(caller: Caller) -> Answer<StatusCode> {
    backup(&caller).finish_restore(&caller.actor).await?;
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
    let body = incoming(request.into_body().into_data_stream());
    backup(&caller)
        .restore_object(&caller.actor, &object, body)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Records {
    /// Each is the `record` of one line of `GET /v1/backup/records`, unchanged.
    #[schema(value_type = Vec<Object>, example = json!([{
        "keyspace": "cases",
        "partition": "636c6d2d323032342d30303031",
        "sort": "63",
        "format": 1,
        "value": r#"{"case":"CLM-2024-0001","title":null,"attributes":{},"groups":[],"status":"open","closed_at":null,"holds":[],"retain_until":null,"retain_after_close":null,"revision":1,"created_at":"2024-03-14T09:30:00Z"}"#
    }]))]
    records: Vec<DumpedRecord>,
}

/// Restore some records
#[utoipa::path(post, path = "/v1/restore/records", tag = "backup", request_body = Records, responses((status = NO_CONTENT)))]
async fn restore_records(caller: Caller, request: Request) -> Answer<StatusCode> {
    caller.actor.require(Role::Admin)?;
    let Records { records } = read_large_json(request).await?;
    backup(&caller)
        .restore_records(&caller.actor, records)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
