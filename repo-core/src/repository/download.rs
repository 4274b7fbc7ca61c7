//! Reading content back.

use std::ops::Range;

use super::proof::{Proof, checked};
use super::{Repository, fetch::CURRENT};
use crate::{
    Actor, CaseId, Content, Document, DocumentId, Error, Result,
    content::{ByteStream, LinkOptions},
};

/// Content that the caller has been found entitled to read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Download {
    pub document: Document,
    pub version: u64,
    pub content: Content,
    pub(super) object: String,
    pub(super) blake3: Option<String>,
}

/// The scheduler's name for the content store.
pub const CONTENT_SOURCE: &str = "content";

impl Download {
    /// The scheduler's name for where the bytes lie.
    pub fn source(&self) -> &str {
        super::objects::linked(&self.object).map_or(CONTENT_SOURCE, |(root, _)| root)
    }
}

impl Repository {
    /// The current version, or the one that is named.
    pub async fn download(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
        version: Option<u64>,
    ) -> Result<Download> {
        let record = self.load(actor, case, id, CURRENT).await?.record;
        if let Some(version) = version.filter(|version| *version != record.document.version) {
            return self.old_version(record.document, version).await;
        }
        record
            .download()
            .ok_or_else(|| Error::not_found(format!("document {id} is a record with no content")))
    }

    /// The bytes, or a range of them. The whole is checked against its hash, and a stream of
    /// damaged content fails before its last bytes.
    pub async fn read_content(
        &self,
        download: &Download,
        range: Option<Range<u64>>,
    ) -> Result<ByteStream<'static>> {
        let id = download.document.id;
        let damaged = move |how: &str| {
            Error::damaged(format!(
                "the content of document {id} {how}; restore it from a backup"
            ))
        };
        let body = self
            .shared
            .content
            .get(&download.object, range.clone())
            .await?
            .ok_or_else(|| damaged("is missing"))?;
        let length = range
            .as_ref()
            .map_or(download.content.size, |range| range.end - range.start);
        let proof = match &download.blake3 {
            _ if range.is_some() => Proof::Length,
            Some(expected) => Proof::Blake3(Box::default(), expected.clone()),
            None => Proof::sha256(&download.content),
        };
        Ok(checked(
            body,
            length,
            proof,
            damaged("is not what was stored"),
        ))
    }

    /// A short-lived URL for the content, if the content store can make one.
    pub async fn link(&self, download: &Download, options: &LinkOptions) -> Result<Option<String>> {
        self.shared.content.link(&download.object, options).await
    }
}
