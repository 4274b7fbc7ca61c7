//! One generation. Tantivy has no versions, so its single writer keeps entries from going backwards.

use std::{
    path::Path,
    sync::{Arc, LazyLock, atomic::Ordering},
    time::Duration,
};

use async_trait::async_trait;
use casestore_core::{
    DocumentId, Error, ErrorKind, Result,
    query::{Filter, Searchable},
};
use tantivy::{
    SegmentMeta, TantivyError, Term,
    directory::error::{OpenDirectoryError, OpenReadError, OpenWriteError},
    index::SegmentId,
    indexer::UserOperation,
};
use tokio::{sync::Semaphore, time::timeout};

use super::{
    collect,
    queued::Queued,
    report,
    shared::{QUEUED_BYTES, Shared, cores},
};
use crate::engine::{Entry, Found, Held, Refusal, Request, SearchIndex, Totals};

const BULK_ENTRIES: usize = 250;
const ENTRY_BYTES: usize = 512;
/// A failed indexing thread never drains the queue, and only a write detects the failure.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(20);

/// Limits concurrent searches. One that waits here can be cancelled, and takes no blocking thread
/// from the store.
static SEARCHES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * cores()));

/// A handle. It stops writing once the writer has failed, because the failure lost its uncommitted
/// writes along with everyone's, and a later commit must not seem to cover them.
pub(super) struct TantivyIndex {
    shared: Arc<Shared>,
    failures_seen: u64,
}

fn failure(cause: TantivyError) -> Error {
    use std::io::ErrorKind::{InvalidData, UnexpectedEof};
    let is_corrupt = |cause: &std::io::Error| matches!(cause.kind(), InvalidData | UnexpectedEof);
    match &cause {
        TantivyError::IoError(io_error)
        | TantivyError::OpenReadError(OpenReadError::IoError { io_error, .. })
            if !is_corrupt(io_error) =>
        {
            Error::io("cannot use the index", io_error)
        }
        TantivyError::OpenWriteError(OpenWriteError::IoError { io_error, .. }) => {
            Error::io("cannot write the index", io_error)
        }
        TantivyError::IoError(_)
        | TantivyError::OpenReadError(_)
        | TantivyError::OpenDirectoryError(OpenDirectoryError::DoesNotExist(_))
        | TantivyError::DataCorruption(_)
        | TantivyError::IncompatibleIndex(_)
        | TantivyError::SchemaError(_)
        | TantivyError::DeserializeError(_) => {
            Error::damaged("the index is missing or damaged, and will be rebuilt").caused_by(&cause)
        }
        _ => Error::internal("the index failed").caused_by(&cause),
    }
}

impl TantivyIndex {
    pub fn open(folder: &Path, create: bool) -> Result<Self> {
        let shared = Shared::open(folder, create).map_err(failure)?;
        Ok(Self {
            shared: Arc::new(shared),
            failures_seen: 0,
        })
    }

    pub fn handle(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            failures_seen: self.shared.failures.load(Ordering::SeqCst),
        }
    }

    pub fn is_damaged(&self) -> bool {
        self.shared.is_damaged.load(Ordering::Relaxed)
    }

    /// Lets the writer finish its merges, and closes it. The next write starts one with threads of its own.
    pub async fn close_writer(&self) -> Result<()> {
        let failures_seen = self.handle().failures_seen;
        self.blocking(move |shared| {
            shared.without_writer(failures_seen, |written| {
                written.end_filling();
                shared.reload(written)
            })
        })
        .await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> tantivy::Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.shared.clone();
        let result = match tokio::task::spawn_blocking(move || work(&shared)).await {
            // Tantivy trusts its files, and panics on some kinds of damage.
            Err(cause) if cause.is_panic() => {
                Err(Error::damaged("the index is damaged, and will be rebuilt").caused_by(&cause))
            }
            joined => joined?.map_err(failure),
        };
        if let Err(error) = &result
            && error.kind() == ErrorKind::Damaged
        {
            self.shared.is_damaged.store(true, Ordering::Relaxed);
        }
        result
    }
}

#[async_trait]
impl SearchIndex for TantivyIndex {
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        let failures_seen = self.failures_seen;
        let is_bulk = entries.len() >= BULK_ENTRIES;
        let size = |entry: &Entry| ENTRY_BYTES + entry.body.as_ref().map_or(0, Searchable::size);
        let bytes = entries.iter().map(size).sum::<usize>().min(QUEUED_BYTES);
        let permit = timeout(
            QUEUE_TIMEOUT,
            self.shared.queue.clone().acquire_many_owned(bytes as u32),
        )
        .await;
        let permit = Arc::new(permit.ok().and_then(Result::ok));

        let write = move |shared: &Shared| {
            shared.with_writer(failures_seen, is_bulk, |writer, written| {
                let mut operations = Vec::with_capacity(entries.len());
                for entry in entries {
                    let Entry { id, sequence, .. } = entry;
                    let may_be_indexed = written.record(id);
                    let held = match written.uncommitted.get(&id) {
                        Some(held) => Some(*held),
                        None if may_be_indexed => shared.entries()?.sequence(id)?,
                        None => None,
                    };
                    match held {
                        Some(held) if held >= sequence => continue,
                        Some(_) => operations.push(UserOperation::Delete(Term::from_field_bytes(
                            shared.fields.id,
                            id.as_bytes(),
                        ))),
                        None => {}
                    }
                    operations.push(UserOperation::Add(Queued {
                        entry,
                        fields: shared.fields.clone(),
                        _permit: permit.clone(),
                    }));
                    written.uncommitted.insert(id, sequence);
                }
                writer.run(operations).map(drop)
            })
        };
        self.blocking(write).await.map(|()| Vec::new())
    }

    async fn commit(&self) -> Result<()> {
        let failures_seen = self.failures_seen;
        self.blocking(move |shared| shared.commit(failures_seen))
            .await
    }

    async fn search(&self, request: &Request) -> Result<Found> {
        let request = request.clone();
        let permit = SEARCHES.acquire().await;
        self.blocking(move |shared| {
            let _permit = permit;
            collect::search(&*shared.entries()?, &shared.fields, &request)
        })
        .await
    }

    async fn add_up(&self, filter: &Filter, mut totals: Totals) -> Result<Totals> {
        let filter = filter.clone();
        let permit = SEARCHES.acquire().await;
        self.blocking(move |shared| {
            let _permit = permit;
            report::add_up(&*shared.entries()?, &shared.fields, &filter, &mut totals)?;
            Ok(totals)
        })
        .await
    }

    async fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>> {
        let ids = ids.to_vec();
        self.blocking(move |shared| shared.entries()?.held(&ids))
            .await
    }

    async fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>> {
        self.blocking(move |shared| shared.entries()?.scan(after, limit))
            .await
    }

    async fn erase_deleted(&self) -> Result<()> {
        let failures_seen = self.failures_seen;
        self.blocking(move |shared| {
            let with_deletes: Vec<SegmentId> = shared.without_writer(failures_seen, |written| {
                shared.remove_unlisted(written)?;
                let segments = shared.index.searchable_segment_metas()?;
                Ok(segments
                    .iter()
                    .filter(|segment| segment.has_deletes())
                    .map(SegmentMeta::id)
                    .collect())
            })?;
            // One at a time, so that the follower can write in between.
            for segment in with_deletes {
                shared.without_writer(failures_seen, |written| shared.rewrite(segment, written))?;
            }
            Ok(())
        })
        .await
    }
}
