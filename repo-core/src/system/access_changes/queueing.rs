//! Ending pending access changes: queue their documents for the indexes, and remove each once it shows.

use futures::future::join_all;
use serde::de::IgnoredAny;

use super::pending::{AccessScope, PendingAccessChange};
use crate::{
    AccessChanges, Result, Row,
    storage::tables::{ACCESS_CHANGES, RUNNING_MERGES},
    system::index_source::REINDEX_PAGE,
};

/// One step queues about this many documents, so that changes which are all queued need not wait for the rest.
const DOCUMENTS_A_STEP: usize = 2000;
/// The commits of these share their syncs.
const CHANGES_AT_ONCE: usize = 64;

/// Access changes that can be removed once all that is now in the outbox is visible in every index.
pub struct QueuedAccessChanges(Vec<Row<PendingAccessChange>>);

impl QueuedAccessChanges {
    /// Whether there is nothing to remove.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What one step did for one change.
#[derive(Default)]
struct Progress {
    /// The change, if all its documents are now queued.
    queued: Option<Row<PendingAccessChange>>,
    /// How many documents it queued, or 1 if it only looked.
    work: usize,
    has_more: bool,
}

impl AccessChanges {
    /// Queues for the indexes, a step at a time, the documents of each pending change. The flag says
    /// whether there is more of that to do. With no index, nothing need be queued.
    pub async fn queue_documents(
        &self,
        has_index: impl AsyncFnOnce() -> Result<bool>,
    ) -> Result<(QueuedAccessChanges, bool)> {
        let rows = self.pending().await?;
        // A restore brings the changes back before their documents.
        if rows.is_empty() || self.stores.is_restoring().await? {
            return Ok((QueuedAccessChanges(Vec::new()), false));
        }
        // Asked after the read: an index that is added any later is crawled after these changes.
        let has_index = has_index().await?;
        let (mut queued, waiting): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| {
            (row.value.is_queued || !has_index)
                && !matches!(row.value.scope, AccessScope::Merge { .. })
        });

        let mut has_more = false;
        let mut work = 0;
        let mut failure = None;
        for chunk in waiting.chunks(CHANGES_AT_ONCE) {
            if work >= DOCUMENTS_A_STEP {
                has_more = true;
                break;
            }
            // The cases of a chunk share a page, so that a step stays short however large they are.
            let page = REINDEX_PAGE / chunk.len();
            for outcome in join_all(chunk.iter().map(|row| self.advance(row, page))).await {
                match outcome {
                    Ok(progress) => {
                        work += progress.work;
                        has_more |= progress.has_more;
                        queued.extend(progress.queued);
                    }
                    // One change's fault must not keep the others pending.
                    Err(error) => failure = Some(error),
                }
            }
        }
        match failure {
            Some(error) if queued.is_empty() && !has_more => Err(error),
            _ => Ok((QueuedAccessChanges(queued), has_more)),
        }
    }

    /// Leaves any that a later change has made pending again.
    pub async fn remove(&self, changes: QueuedAccessChanges) -> Result<()> {
        let commits = changes
            .0
            .iter()
            .map(|row| vec![ACCESS_CHANGES.remove(row)])
            .collect();
        for outcome in self.stores.kv.commit_many(commits).await {
            let _rejected_if_pending_again = outcome?;
        }
        Ok(())
    }

    async fn advance(&self, row: &Row<PendingAccessChange>, page: usize) -> Result<Progress> {
        let mut change = row.value.clone();
        let mut writes = Vec::new();
        let mut work = 1;
        change.is_queued = match &mut change.scope {
            AccessScope::Merge { case, .. } => {
                let merge = self
                    .control
                    .row::<IgnoredAny>(&RUNNING_MERGES, case.as_str())
                    .await?;
                if merge.is_some() {
                    return Ok(Progress::default());
                }
                // A read can show the change before the job that it came with. A condition cannot be misled so.
                writes.push(RUNNING_MERGES.absent(case.as_str()));
                true
            }
            AccessScope::Document { case, id } => {
                self.source.reindex(case, *id, 0).await?;
                true
            }
            AccessScope::Case {
                case,
                revision,
                cursor,
            } => {
                if !self.source.case_has_reached(case, *revision).await? {
                    return Ok(Progress::default());
                }
                let (count, next) = self.source.reindex_page(case, cursor.take(), page).await?;
                work += count;
                *cursor = next;
                cursor.is_none()
            }
        };

        writes.push(ACCESS_CHANGES.replace(&row.name, Some(row), &change)?);
        let mut progress = Progress {
            queued: None,
            work,
            has_more: !change.is_queued,
        };
        if self.control.commit(writes).await? && change.is_queued {
            progress.queued = Some(Row::written(&row.name, change)?);
        }
        Ok(progress)
    }
}
