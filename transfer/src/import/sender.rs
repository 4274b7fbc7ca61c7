//! What all the batches of one import share.

use std::sync::Arc;

use casestore_core::{Batch, BatchItem, BatchResults, CaseIds, Error, ItemResult, Result};
use tokio::sync::OnceCell;

use super::{
    destination::{Destination, Payload},
    options::Import,
    rows::Table,
};

pub(super) struct Sender<'a> {
    pub destination: &'a dyn Destination,
    pub import: &'a Import,
    pub case_ids: CaseIds,
    /// A batch with no items.
    pub template: Batch,
    /// `None` for a folder.
    pub table: Option<Arc<Table>>,
    /// Whether the destination had documents before, so that a new row's external ID may be under another case.
    pub is_delta: bool,
    /// Set once its index has taken the changes from before the import. That is asked for at the first new row.
    pub caught_up: OnceCell<()>,
    /// Why external IDs are no longer looked for under other cases.
    pub lookup_failure: OnceCell<Error>,
}

/// A destination owes one result for each item.
pub(super) fn one_each(results: BatchResults, items: usize) -> Result<Vec<ItemResult>> {
    if results.results.len() != items {
        return Err(Error::internal("the server did not answer for every item"));
    }
    Ok(results.results)
}

impl Sender<'_> {
    pub async fn send_batch(&self, batch: &Batch, files: Vec<Payload>) -> Result<Vec<ItemResult>> {
        if batch.items.is_empty() {
            return Ok(Vec::new());
        }
        one_each(
            self.destination.send(batch, files).await?,
            batch.items.len(),
        )
    }

    /// What the destination would make of these items, without their content.
    pub async fn probe(&self, items: impl Iterator<Item = &BatchItem>) -> Result<Vec<ItemResult>> {
        let mut probe = self.template.clone();
        probe.dry_run = true;
        for item in items {
            let mut item = item.clone();
            item.file = false;
            item.sha256 = None;
            item.link = None;
            probe.items.push(item);
        }
        self.send_batch(&probe, Vec::new()).await
    }
}
