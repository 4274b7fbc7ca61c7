//! Streams content into the content store, measuring and hashing it on the way.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::{
    Content, DocumentId, Error, Record, Repository, Result,
    content::ByteStream,
    model::media_type,
    storage::{
        block_hashes::{BlockHasher, BlockHashes},
        rendition::Rendition,
    },
};

/// `gc` spares younger content for twice as long, so it never takes what is about to commit.
const COMMIT_WITHIN: Duration = Duration::from_secs(12 * 3600);

/// Content that is durable, and that no record names yet.
pub(crate) struct Upload {
    pub content: Content,
    /// `None` if it was only measured.
    pub object: Option<String>,
    /// Only large content has them. Checking its SHA-256 would take most of a download's time.
    pub blocks: Option<BlockHashes>,
    started_at: Timestamp,
}

impl Upload {
    /// Makes this the record's content, whose text is then still to be read.
    pub fn put_into(&self, record: &mut Record) {
        record.document.content = Some(self.content.clone());
        record.state.object = self.object.clone();
        record.state.blake3 = self
            .blocks
            .as_ref()
            .and_then(BlockHashes::root)
            .map(|hash| hash.to_string());
        record.state.text = None;
    }
}

impl Repository {
    pub(crate) fn new_object_name(&self, id: DocumentId) -> String {
        format!(
            "{:02x}/{id}.{}",
            id.folder(),
            self.environment().random_name()
        )
    }

    /// Reads `body` to its end, and stores it as `object` if that is given.
    pub(crate) async fn upload(
        &self,
        object: Option<String>,
        name: &str,
        declared: Option<&str>,
        body: ByteStream<'_>,
    ) -> Result<Upload> {
        let started_at = self.now();
        let mut hasher = Sha256::new();
        let mut blocks = BlockHasher::starting_at(0);
        let mut size = 0;
        let mut head = Vec::new();
        let measured = body.inspect_ok(|chunk| {
            hasher.update(chunk);
            blocks.update(chunk);
            size += chunk.len() as u64;
            let wanted = chunk.len().min(media_type::HEAD_BYTES - head.len());
            head.extend_from_slice(&chunk[..wanted]);
        });
        match &object {
            Some(object) => self.stores().objects.put(object, measured.boxed()).await?,
            None => measured.try_for_each(|_| async { Ok(()) }).await?,
        }

        let content = Content {
            size,
            media_type: media_type::choose(declared, name, &head),
            sha256: hex::encode(hasher.finalize()),
        };
        let upload = Upload {
            content,
            object,
            blocks: blocks.finish_if_large(),
            started_at,
        };
        self.store_block_hashes(&upload).await?;
        Ok(upload)
    }

    pub(crate) async fn store_block_hashes(&self, upload: &Upload) -> Result<()> {
        match (&upload.blocks, &upload.object) {
            (Some(blocks), Some(object)) => blocks.store(&self.stores().objects, object).await,
            _ => Ok(()),
        }
    }

    pub(crate) fn check_fresh(&self, upload: &Upload) -> Result<()> {
        if self.environment().since(upload.started_at) > COMMIT_WITHIN {
            return Err(Error::invalid(
                "the upload took longer than the 12 hours allowed; send it again",
            ));
        }
        Ok(())
    }

    /// Only for an upload that certainly did not commit. If this fails, `gc` finds the object.
    pub(crate) async fn abandon(&self, upload: Option<&Upload>) {
        let Some(Upload {
            object: Some(object),
            blocks,
            ..
        }) = upload
        else {
            return;
        };
        let mut unused = vec![object.clone()];
        if blocks.is_some() {
            unused.push(Rendition::BlockHashes.object(object));
        }
        for object in unused {
            if let Err(error) = self.stores().objects.delete(&object).await {
                tracing::warn!(%error, object, "cannot remove unused content");
            }
        }
    }
}
