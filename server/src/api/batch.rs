use axum::{Json, extract::Request};
use casestore_core::{Batch, BatchResults, Error, Intake, Result, Role, limits};
use futures::{StreamExt, TryStreamExt};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Routes, content::Binary};
use crate::{
    body::BodyRoom,
    extract::{Caller, WriteOptions},
    form::Form,
    problem::Answer,
};

/// Files up to this size are gathered in memory and stored together, so that they share their syncs.
const SMALL_BYTES: usize = 256 * 1024;
const GATHERED_BYTES: usize = 5 * 1024 * 1024;
const GATHERED_FILES: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(store_batch))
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
    let room = BodyRoom::of(&request)?;
    let intake = match Form::of(request)? {
        Err(body) => {
            repository
                .begin_batch(&actor, room.read_json(body, limits::BATCH_BYTES).await?)
                .await?
        }
        Ok(mut form) => {
            let first = form
                .next()
                .await?
                .filter(|part| part.is("batch"))
                .ok_or_else(out_of_place)?;
            let intake = repository
                .begin_batch(
                    &actor,
                    room.read_json(first.body(), limits::BATCH_BYTES).await?,
                )
                .await?;
            receive_files(&intake, &mut form).await?;
            intake
        }
    };
    Ok(Json(intake.commit().await))
}

fn out_of_place() -> Error {
    Error::invalid(
        "a multipart batch has the part `batch`, and then one `file` for each item that sets `file`",
    )
}

async fn receive_files(intake: &Intake, form: &mut Form) -> Result<()> {
    let mut gathered = Vec::new();
    let mut gathered_bytes = 0;
    for number in 0..intake.files() {
        let mut body = form
            .next()
            .await?
            .filter(|part| part.is("file"))
            .ok_or_else(out_of_place)?
            .body();
        let mut start = Vec::new();
        while start.len() <= SMALL_BYTES
            && let Some(chunk) = body.try_next().await?
        {
            start.extend_from_slice(&chunk);
        }
        if start.len() > SMALL_BYTES {
            intake
                .attach(
                    number,
                    casestore_core::content::stream_of(start)
                        .chain(body)
                        .boxed(),
                )
                .await;
            continue;
        }
        gathered_bytes += start.len();
        gathered.push((number, start.into()));
        if gathered_bytes >= GATHERED_BYTES || gathered.len() >= GATHERED_FILES {
            intake.attach_many(std::mem::take(&mut gathered)).await;
            gathered_bytes = 0;
        }
    }
    intake.attach_many(gathered).await;
    form.next().await?.map_or(Ok(()), |_| Err(out_of_place()))
}
