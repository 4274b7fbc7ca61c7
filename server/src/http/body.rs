//! Reads a request's body: as a stream, or whole within the memory that all bodies share.

use std::{
    io::{Read, Seek, Write},
    sync::Arc,
    time::Duration,
};

use axum::extract::Request;
use bytes::Bytes;
use casestore_core::{Actor, Error, Result, content::ByteStream, limits};
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::{admission::pool::Permit, state::App};

/// Leaves room for white space and escapes around the largest metadata.
pub(crate) const JSON_BYTES: usize = 8 * limits::METADATA_BYTES;

/// A body that is no larger is not counted, since admission bounds how many there are.
const SMALL_BYTES: usize = 8 * 1024;

/// A body that sends nothing for this long is given up.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);

/// A request's bytes. A failure to receive them is the sender's to put right.
pub(crate) fn incoming<'a, E: std::error::Error + 'static>(
    body: impl Stream<Item = Result<Bytes, E>> + Send + 'a,
) -> ByteStream<'a> {
    let next = |mut body: BoxStream<'a, _>| async move {
        let chunk = tokio::time::timeout(STALL_TIMEOUT, body.try_next())
            .await
            .map_err(|_| Error::invalid("the upload stalled for a minute; send it again"))?;
        Ok(chunk?.map(|chunk| (chunk, body)))
    };
    stream::try_unfold(body.map_err(|cause| cut_off(&cause)).boxed(), next).boxed()
}

pub(super) fn cut_off(cause: &(dyn std::error::Error + 'static)) -> Error {
    Error::invalid("the upload was cut off or malformed, and nothing was stored (send it again)")
        .caused_by(cause)
}

/// The memory that one request's bodies have reserved. It is released with the last clone.
#[derive(Clone)]
pub(crate) struct BodyBudget(Arc<Reserved>);

struct Reserved {
    app: App,
    actor: Actor,
    permits: Mutex<Vec<Permit>>,
}

impl BodyBudget {
    pub fn new(app: &App, actor: Actor) -> Self {
        Self(Arc::new(Reserved {
            app: app.clone(),
            actor,
            permits: Mutex::default(),
        }))
    }

    pub fn of(request: &Request) -> Result<Self> {
        request
            .extensions()
            .get()
            .cloned()
            .ok_or_else(|| Error::internal("this request was not admitted with a body"))
    }

    /// A large body waits on disk until it has all come, so that a slow sender holds no memory.
    pub async fn read_whole(
        &self,
        mut body: ByteStream<'_>,
        what: &str,
        most_bytes: usize,
    ) -> Result<Vec<u8>> {
        let failed = |cause| Error::io("cannot use a temporary file", &cause);
        let mut spool = SpooledTempFile::new(most_bytes / 16);
        let mut size = 0;
        while let Some(chunk) = body.try_next().await? {
            size += chunk.len();
            if size > most_bytes {
                return Err(Error::too_large(format!(
                    "the {what} is longer than {most_bytes} bytes; store long text as content"
                )));
            }
            spool.write_all(&chunk).map_err(failed)?;
        }

        if size > SMALL_BYTES {
            let Reserved {
                app,
                actor,
                permits,
            } = &*self.0;
            let permit = app.admission().admit_body(actor, size).await?;
            permits.lock().push(permit);
        }

        let mut whole = Vec::with_capacity(size);
        spool.rewind().map_err(failed)?;
        spool.read_to_end(&mut whole).map_err(failed)?;
        Ok(whole)
    }

    pub async fn read_json<T: DeserializeOwned>(
        &self,
        body: ByteStream<'_>,
        most_bytes: usize,
    ) -> Result<T> {
        let json = self.read_whole(body, "JSON", most_bytes).await?;
        // Serde would also read a struct from a list.
        let json = match json.trim_ascii() {
            [] => b"{}",
            json @ [b'{', ..] => json,
            _ => return Err(Error::invalid("the body is not a JSON object; send one")),
        };
        serde_json::from_slice(json)
            .map_err(|cause| Error::invalid("the JSON cannot be used").caused_by(&cause))
    }
}

/// A body of JSON that may be as long as a batch.
pub(crate) async fn read_large_json<T: DeserializeOwned>(request: Request) -> Result<T> {
    let budget = BodyBudget::of(&request)?;
    let body = incoming(request.into_body().into_data_stream());
    budget.read_json(body, limits::BATCH_BYTES).await
}
