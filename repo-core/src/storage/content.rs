//! The content store: immutable objects, streamed in and out.

use std::{ops::Range, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};
use jiff::Timestamp;

use crate::Result;

/// Content in chunks, so that a large file is never all in memory.
pub type ByteStream<'a> = BoxStream<'a, Result<Bytes>>;

/// Begins the name of what a crash can leave of an object, which `gc` removes.
pub const UNFINISHED: &str = "unfinished-";

/// A stream of bytes that are already in memory.
pub fn stream_of(bytes: impl Into<Bytes>) -> ByteStream<'static> {
    futures::stream::iter([Ok(bytes.into())]).boxed()
}

/// An object, as a listing of the store shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectInfo {
    /// Its whole name, as [`ContentStore::get`] takes it.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// When it was written. Garbage collection spares young objects.
    pub modified_at: Timestamp,
}

/// What a download link should answer with, and for how long.
#[derive(Clone, Debug)]
pub struct LinkOptions {
    /// How long the link works.
    pub valid_for: Duration,
    /// The `Content-Type` of the answer.
    pub media_type: String,
    /// The `Content-Disposition` of the answer.
    pub disposition: String,
}

/// Names are made by the repository, from ASCII letters, digits, `-`, `.` and `/`.
#[async_trait]
pub trait ContentStore: Send + Sync {
    /// Stores a whole object durably, or nothing. An error from `body` is returned as it is.
    async fn put(&self, name: &str, body: ByteStream<'_>) -> Result<()>;

    /// Stores objects durably under names that were never used. A failure or a crash may leave parts of them.
    async fn put_new(&self, objects: Vec<(String, Bytes)>) -> Result<()> {
        put_each(self, objects).await
    }

    /// Reads an object or a non-empty range of it. `None` means that it does not exist; a failure
    /// to find out is an error, and a conflict means that this one object cannot be read as it is stored.
    async fn get(
        &self,
        name: &str,
        range: Option<Range<u64>>,
    ) -> Result<Option<ByteStream<'static>>>;

    /// Erases the object, with any older versions. It succeeds if the object is already gone, and a
    /// conflict means that the store refuses to erase this one.
    async fn delete(&self, name: &str) -> Result<()>;

    /// Every object under the folder `prefix`, in no particular order.
    fn list(&self, prefix: &str) -> BoxStream<'static, Result<ObjectInfo>>;

    /// Objects under `prefix` that look deleted, and of which the store still holds a version.
    fn list_hidden(&self, _prefix: &str) -> BoxStream<'static, Result<ObjectInfo>> {
        futures::stream::empty().boxed()
    }

    /// A URL that serves the object with no other credential, if this store can make one.
    async fn link(&self, _name: &str, _options: &LinkOptions) -> Result<Option<String>> {
        Ok(None)
    }
}

/// [`ContentStore::put_new`], for a store that gains nothing by taking objects together.
pub async fn put_each(
    store: &(impl ContentStore + ?Sized),
    objects: Vec<(String, Bytes)>,
) -> Result<()> {
    let mut puts = Vec::new();
    for (name, bytes) in &objects {
        puts.push(store.put(name, stream_of(bytes.clone())));
    }
    futures::future::join_all(puts).await.into_iter().collect()
}
