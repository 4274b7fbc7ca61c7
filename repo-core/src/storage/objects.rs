//! From the object that a record names to its bytes.
//!
//! A record says `SHARD/DOCUMENT-ID.RANDOM`. The repository's ID goes before that only here, so a
//! restore rewrites no record. A linked file has `|ROOT|PATH` after it, and owns nothing but its renditions.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};

use crate::{
    Error, Result,
    content::{ByteStream, ContentStore, LinkOptions, ObjectInfo},
    limits,
};

/// Where files already lie that records may link to. They are only ever read.
#[derive(Clone)]
pub struct ContentRoot {
    store: Arc<dyn ContentStore>,
    prefix: String,
}

impl ContentRoot {
    /// Only what lies under the folder `prefix` can be linked.
    pub fn new(store: Arc<dyn ContentStore>, prefix: &str) -> Self {
        Self {
            store,
            prefix: prefix
                .split('/')
                .filter(|part| !part.is_empty())
                .flat_map(|part| [part, "/"])
                .collect(),
        }
    }
}

pub(crate) struct Objects {
    pub store: Arc<dyn ContentStore>,
    pub repository: String,
    pub roots: BTreeMap<String, ContentRoot>,
}

pub(crate) fn own_name(object: &str) -> &str {
    object.split_once('|').map_or(object, |(own, _)| own)
}

/// The root and path of a linked file.
pub(crate) fn linked(object: &str) -> Option<(&str, &str)> {
    object.split_once('|')?.1.split_once('|')
}

impl Objects {
    fn locate(&self, object: &str) -> Result<(&dyn ContentStore, String)> {
        let Some((name, path)) = linked(object) else {
            return Ok((self.store.as_ref(), format!("{}/{object}", self.repository)));
        };
        let root = self.roots.get(name).ok_or_else(|| {
            Error::misconfigured(format!(
                "the content lies under the root {name:?}; add [roots.{name}] to the configuration"
            ))
        })?;
        Ok((root.store.as_ref(), format!("{}{path}", root.prefix)))
    }

    pub fn link_name(&self, own: &str, root: &str, path: &str) -> Result<String> {
        if !self.roots.contains_key(root) || root.contains('|') {
            return Err(Error::invalid(format!(
                "there is no content root {root:?}; add [roots.{root}] to the server's configuration"
            )));
        }
        limits::check_line("the linked path", path, limits::PATH_BYTES)?;
        if path
            .split(['/', '\\'])
            .any(|part| matches!(part, "" | "." | ".."))
        {
            return Err(Error::invalid(format!(
                "{path:?} is not a plain path inside the root; write it like folder/file.pdf"
            )));
        }
        Ok(format!("{own}|{root}|{path}"))
    }

    pub async fn put(&self, object: &str, body: ByteStream<'_>) -> Result<()> {
        self.store
            .put(&format!("{}/{}", self.repository, own_name(object)), body)
            .await
    }

    pub async fn put_new(&self, objects: Vec<(String, Bytes)>) -> Result<()> {
        let named = objects
            .into_iter()
            .map(|(object, bytes)| (format!("{}/{object}", self.repository), bytes));
        self.store.put_new(named.collect()).await
    }

    pub async fn get(
        &self,
        object: &str,
        range: Option<Range<u64>>,
    ) -> Result<Option<ByteStream<'static>>> {
        let (store, name) = self.locate(object)?;
        store.get(&name, range).await
    }

    pub async fn delete(&self, object: &str) -> Result<()> {
        match linked(object) {
            Some(_) => Ok(()),
            None => {
                self.store
                    .delete(&format!("{}/{object}", self.repository))
                    .await
            }
        }
    }

    pub async fn link(&self, object: &str, options: &LinkOptions) -> Result<Option<String>> {
        let (store, name) = self.locate(object)?;
        store.link(&name, options).await
    }

    /// This repository's own objects, by the names that records use. Those that a plain delete only hid come last.
    pub fn list(&self) -> BoxStream<'static, Result<ObjectInfo>> {
        self.list_under(&self.repository)
    }

    /// The same, for one of its folders.
    pub fn list_folder(&self, folder: &str) -> BoxStream<'static, Result<ObjectInfo>> {
        self.list_under(&format!("{}/{folder}", self.repository))
    }

    fn list_under(&self, prefix: &str) -> BoxStream<'static, Result<ObjectInfo>> {
        let skip = self.repository.len() + 1;
        let shorten = move |info: ObjectInfo| ObjectInfo {
            name: info.name.get(skip..).unwrap_or_default().to_owned(),
            ..info
        };
        self.store
            .list(prefix)
            .chain(self.store.list_hidden(prefix))
            .map_ok(shorten)
            .boxed()
    }
}
