//! Reading content back.

use std::ops::Range;

use crate::{
    AccessKind, Action, Actor, AuditEvent, CaseId, Content, Document, DocumentId, Error, Record,
    Repository, Result,
    content::{ByteStream, LinkOptions},
    storage::{
        block_hashes::{BlockHasher, BlockHashes, LARGE_BYTES, blocks_around},
        checksum::{Checksum, checked, part_of},
        lifecycle::CURRENT,
        objects::linked,
    },
};

/// Content that the caller has been found entitled to read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Download {
    /// The document as it is now, whichever version is read.
    pub document: Document,
    /// The version that is read.
    pub version: u64,
    /// That version's size, type and hash.
    pub content: Content,
    pub(crate) object: String,
    pub(crate) blake3: Option<String>,
}

/// The scheduler's name for the content store.
pub const CONTENT_SOURCE: &str = "content";

impl Download {
    /// The scheduler's name for where the bytes lie.
    pub fn source(&self) -> &str {
        linked(&self.object).map_or(CONTENT_SOURCE, |(root, _)| root)
    }

    fn checksum(&self) -> Checksum {
        match &self.blake3 {
            Some(expected) => Checksum::Blake3(Box::default(), expected.clone()),
            None => Checksum::sha256(&self.content),
        }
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
        if let Some(version) = version
            && version != record.document.version
        {
            return self.old_version(record.document, version).await;
        }
        record
            .download()
            .ok_or_else(|| Error::not_found(format!("document {id} is a record with no content")))
    }

    /// The bytes, or a range of them. They are checked against their hash, and a stream of damaged content
    /// fails before its last bytes.
    pub async fn read_content(
        &self,
        download: &Download,
        range: Option<Range<u64>>,
    ) -> Result<ByteStream<'static>> {
        let Some(range) = range else {
            return self.read_checked(download, None, download.checksum()).await;
        };
        let size = download.content.size;
        if range.end > size || range.is_empty() {
            return Err(Error::invalid(format!(
                "the content has {size} bytes; ask for a range inside them"
            )));
        }
        if size < LARGE_BYTES {
            let whole = self.read_checked(download, None, download.checksum());
            return Ok(part_of(whole.await?, range));
        }

        let mut hashes = None;
        if let Some(blake3) = &download.blake3 {
            let objects = &self.stores().objects;
            hashes = BlockHashes::read(objects, &download.object, size, blake3).await?;
        }
        let Some(hashes) = hashes else {
            return self
                .read_checked(download, Some(range), Checksum::Length)
                .await;
        };
        let blocks = blocks_around(&range, size);
        let part = range.start - blocks.start..range.end - blocks.start;
        let checksum = Checksum::Blocks(BlockHasher::starting_at(blocks.start), hashes.of(&blocks));
        let body = self.read_checked(download, Some(blocks), checksum).await?;
        Ok(part_of(body, part))
    }

    async fn read_checked(
        &self,
        download: &Download,
        range: Option<Range<u64>>,
        checksum: Checksum,
    ) -> Result<ByteStream<'static>> {
        let id = download.document.id;
        let damaged = |how: &str| {
            Error::damaged(format!(
                "the content of document {id} {how}; restore it from a backup"
            ))
        };
        let length = range
            .as_ref()
            .map_or(download.content.size, |range| range.end - range.start);
        let body = self.stores().objects.get(&download.object, range).await?;
        let body = body.ok_or_else(|| damaged("is missing"))?;
        Ok(checked(
            body,
            length,
            checksum,
            damaged("is not what was stored"),
        ))
    }

    /// A short-lived URL for the content, if the content store can make one.
    pub async fn link(&self, download: &Download, options: &LinkOptions) -> Result<Option<String>> {
        self.stores().objects.link(&download.object, options).await
    }

    async fn old_version(&self, document: Document, version: u64) -> Result<Download> {
        // A version is never made by a revision lower than its own number.
        let entry = self
            .history()
            .find(document.id, version.saturating_sub(1), |entry| {
                entry.version >= version
            })
            .await?;
        let stored_version = entry
            .filter(|entry| entry.version == version)
            .and_then(|entry| entry.new_version);
        let stored_version = stored_version.ok_or_else(|| {
            Error::not_found(format!(
                "document {} has no content at version {version}; list its versions",
                document.id
            ))
        })?;
        Ok(Download {
            document,
            version,
            content: stored_version.content,
            object: stored_version.object,
            blake3: stored_version.blake3,
        })
    }

    /// Adds a download to the audit trails. Call it before handing out content or a link.
    pub async fn record_download(&self, actor: &Actor, download: &Download) -> Result<()> {
        self.record_access(actor, download, AccessKind::Download)
            .await
    }

    /// The same, for content that may only be shown.
    pub async fn record_access(
        &self,
        actor: &Actor,
        download: &Download,
        access: AccessKind,
    ) -> Result<()> {
        let document = &download.document;
        let event = AuditEvent {
            document: Some(document.id),
            version: Some(download.version),
            access: Some(access),
            ..AuditEvent::new(self.now(), &actor.name, Action::Downloaded, &document.case)
        };
        self.stores().record(event).await
    }
}

impl Record {
    /// The current content, for the filters. It checks nobody's right to read it.
    pub fn download(&self) -> Option<Download> {
        Some(Download {
            version: self.document.version,
            content: self.document.content.clone()?,
            object: self.state.object.clone()?,
            blake3: self.state.blake3.clone(),
            document: self.document.clone(),
        })
    }
}
