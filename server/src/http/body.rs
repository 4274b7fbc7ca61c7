//! Reading a body that must be held whole, such as JSON, within the memory that all such bodies share.

use std::{
    io::{Read, Seek, Write},
    sync::Arc,
};

use axum::extract::Request;
use casestore_core::{Actor, Error, Result, content::ByteStream};
use futures::TryStreamExt;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::{App, pool::Permit};

/// A body that is no larger needs no room, since the places bound how many there are.
const SMALL_BYTES: usize = 8 * 1024;

/// The room that one request's bodies have taken. It lasts as long as any clone.
#[derive(Clone)]
pub(crate) struct BodyRoom(Arc<Taken>);

struct Taken {
    app: App,
    actor: Actor,
    permits: Mutex<Vec<Permit>>,
}

impl BodyRoom {
    pub fn new(app: &App, actor: Actor) -> Self {
        Self(Arc::new(Taken {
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

    /// A large body waits on the disk until it has all come, so that a slow sender holds no memory.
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
            let permit = self
                .0
                .app
                .admission()
                .admit_body(&self.0.actor, size)
                .await?;
            self.0.permits.lock().push(permit);
        }
        let mut whole = Vec::with_capacity(size);
        spool
            .rewind()
            .and_then(|()| spool.read_to_end(&mut whole))
            .map_err(failed)?;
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
