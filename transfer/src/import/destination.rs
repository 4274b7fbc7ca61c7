//! The receiving end of an import.

use async_trait::async_trait;
use casestore_core::{
    Batch, BatchResults, CaseBatch, CaseId, DocumentId, Error, KnownExternalId, Result,
};

use super::options::Import;

/// Where an import's documents go.
#[async_trait]
pub trait Destination: Send + Sync {
    /// Applies a batch, and returns a result for each item.
    ///
    /// `files` has one entry for each item that has `file` set.
    async fn send(&self, batch: &Batch, files: Vec<Payload>) -> Result<BatchResults>;

    /// Applies a batch of cases, and returns a result for each item.
    async fn send_cases(&self, _batch: &CaseBatch) -> Result<BatchResults> {
        Err(unsupported("take cases"))
    }

    /// The documents that have these external IDs, in any case. `None` if there is no need to ask, as when the
    /// destination has no documents. With `catch_up`, the answer allows for every earlier change.
    async fn find_external_ids(
        &self,
        _ids: &[String],
        _catch_up: bool,
    ) -> Result<Option<Vec<KnownExternalId>>> {
        Ok(None)
    }

    /// Moves a document to another case, by the ordinary rules. It heeds the import's `refile` and `dry_run`.
    async fn move_document(
        &self,
        _document: &KnownExternalId,
        _to: &CaseId,
        _import: &Import,
    ) -> Result<()> {
        Err(unsupported("move documents"))
    }

    /// Supplies the text of a document's content, which must still have the hash `sha256` if that is given.
    async fn supply_text(
        &self,
        _case: &CaseId,
        _id: DocumentId,
        _sha256: Option<&str>,
        _text: String,
    ) -> Result<()> {
        Err(unsupported("take ready-made text"))
    }
}

fn unsupported(what: &str) -> Error {
    Error::misconfigured(format!(
        "this destination cannot {what}; import into another"
    ))
}

/// The content of one item of a batch.
pub enum Payload {
    /// A small file, already read.
    Bytes(Vec<u8>),
    /// A large file, to be streamed.
    File(std::fs::File),
}
