//! Storing many documents or cases in one request.

use axum::{Json, extract::Request};
use casestore_core::{
    Batch, BatchIngest, BatchResults, CaseBatch, Error, Result, Role,
    content::{ByteStream, stream_of},
    limits,
};
use futures::{StreamExt, TryStreamExt};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::content::Binary,
    http::{
        body::{BodyBudget, read_large_json},
        extract::Caller,
        multipart::{Form, RequestBody},
        params::WriteOptions,
        problem::Answer,
        routes::Routes,
    },
};

/// Files up to this size are gathered in memory and stored together, to share their syncs.
const SMALL_BYTES: usize = 256 * 1024;
const GATHERED_BYTES: usize = 5 * 1024 * 1024;
const GATHERED_FILES: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(store_batch), Policy::writer(Class::Batch))
        .api(routes!(store_cases), Policy::writer(Class::Batch))
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "a batch is read as a stream; this describes it")]
struct BatchUpload {
    /// It must come first.
    batch: Batch,
    /// One part for each item that sets `file`, in their order.
    #[schema(nullable = false)]
    file: Option<Vec<Binary>>,
}

/// Store or update many documents
///
/// Each item commits by itself, and has its own result. One whose `external_id` or `import_key` is known applies only what has changed since it was last sent.
#[utoipa::path(post, path = "/v1/batch", tag = "documents", params(WriteOptions),
    request_body(content((Batch = "application/json"), (BatchUpload = "multipart/form-data"))),
    responses((status = OK, body = BatchResults)))]
async fn store_batch(
    Caller { actor, repository }: Caller,
    request: Request,
) -> Answer<Json<BatchResults>> {
    actor.require(Role::Writer)?;
    let budget = BodyBudget::of(&request)?;
    let ingest = match RequestBody::of(request)? {
        RequestBody::Plain(body) => {
            let batch = budget.read_json(body, limits::BATCH_BYTES).await?;
            repository.begin_batch(&actor, batch).await?
        }
        RequestBody::Multipart(mut form) => {
            let body = next_part(&mut form, "batch").await?;
            let batch = budget.read_json(body, limits::BATCH_BYTES).await?;
            let ingest = repository.begin_batch(&actor, batch).await?;
            receive_files(&ingest, &mut form).await?;
            ingest
        }
    };
    Ok(Json(ingest.commit().await))
}

/// Start or update many cases
///
/// Each item commits by itself, with its groups, holds and retention, and applies only what has changed since it was last sent.
#[utoipa::path(post, path = "/v1/batch/cases", tag = "cases", params(WriteOptions), request_body = CaseBatch, responses((status = OK, body = BatchResults)))]
async fn store_cases(
    Caller { actor, repository }: Caller,
    request: Request,
) -> Answer<Json<BatchResults>> {
    let batch: CaseBatch = read_large_json(request).await?;
    Ok(Json(repository.import_cases(&actor, &batch).await?))
}

fn out_of_place() -> Error {
    Error::invalid(
        "a multipart batch has the part `batch`, and then one `file` for each item that sets `file`",
    )
}

/// The content of the next part, which must have this name.
async fn next_part<'a>(form: &'a mut Form, name: &str) -> Result<ByteStream<'a>> {
    match form.next().await? {
        Some(part) if part.is(name) => Ok(part.body()),
        _ => Err(out_of_place()),
    }
}

async fn receive_files(ingest: &BatchIngest, form: &mut Form) -> Result<()> {
    let mut gathered = Vec::new();
    let mut gathered_bytes = 0;
    for number in 0..ingest.files() {
        let mut body = next_part(form, "file").await?;
        let mut start = Vec::new();
        while start.len() <= SMALL_BYTES
            && let Some(chunk) = body.try_next().await?
        {
            start.extend_from_slice(&chunk);
        }
        if start.len() > SMALL_BYTES {
            let whole = stream_of(start).chain(body).boxed();
            ingest.attach(number, whole).await;
            continue;
        }

        gathered_bytes += start.len();
        gathered.push((number, start.into()));
        if gathered_bytes >= GATHERED_BYTES || gathered.len() >= GATHERED_FILES {
            ingest.attach_many(std::mem::take(&mut gathered)).await;
            gathered_bytes = 0;
        }
    }
    ingest.attach_many(gathered).await;

    if form.next().await?.is_some() {
        return Err(out_of_place());
    }
    Ok(())
}
