//! One generation. Tantivy has no versions, so its single writer keeps entries from going backwards.

use std::{
    path::Path,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use casestore_core::{DocumentId, Error, ErrorKind, Result, query::Searchable};
use parking_lot::{FairMutex, Mutex};
use tantivy::{
    Directory, Index, IndexSettings, IndexWriter, SegmentMeta, TantivyError, Term,
    directory::{
        MmapDirectory,
        error::{OpenDirectoryError, OpenReadError, OpenWriteError},
    },
    index::SegmentId,
    indexer::{IndexWriterOptions, LogMergePolicy, NoMergePolicy, UserOperation},
};
use tokio::{sync::Semaphore, time::timeout};

use super::{
    collect,
    entries::Entries,
    queued::Queued,
    schema::{BrokenWords, Fields, TOKENIZER},
    written::Written,
};
use crate::engine::{Entry, Found, Held, Refusal, Request, SearchIndex};

const WRITER_THREAD_BYTES: usize = 96 * 1024 * 1024;
/// A rebuild writes larger segments than this, and merging them would add a third to its time.
/// It also bounds a merge's memory.
const MERGED_UP_TO: usize = 40_000;
const BULK_ENTRIES: usize = 250;
/// What may wait for Tantivy's threads. Its own queue counts items, whatever their size.
const QUEUED_BYTES: usize = 12 * 1024 * 1024;
const ENTRY_BYTES: usize = 512;
/// A thread that has failed makes no room, and only a write finds that out.
const ROOM_WAIT: Duration = Duration::from_secs(20);

/// Searches wait here, where one whose caller has hung up is dropped, and not for the threads that the store needs too.
static SEARCHES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * cores()));

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A handle. It stops writing once the writer has failed, because the failure lost its uncommitted
/// writes along with everyone's, and a later commit must not seem to cover them.
pub(super) struct TantivyIndex {
    shared: Arc<Shared>,
    failures_seen: u64,
}

struct Shared {
    index: Index,
    fields: Arc<Fields>,
    queue: Arc<Semaphore>,
    writer: FairMutex<Writer>,
    /// `None` until someone asks for the last commit.
    committed: Mutex<Option<Arc<Entries>>>,
    is_damaged: AtomicBool,
    failures: AtomicU64,
}

struct Writer {
    inner: Option<IndexWriter<Queued>>,
    written: Written,
}

fn failure(cause: TantivyError) -> Error {
    use std::io::ErrorKind::{InvalidData, UnexpectedEof};
    let is_garbled = |cause: &std::io::Error| matches!(cause.kind(), InvalidData | UnexpectedEof);
    match &cause {
        TantivyError::IoError(io_error)
        | TantivyError::OpenReadError(OpenReadError::IoError { io_error, .. })
            if !is_garbled(io_error) =>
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
        Shared::open(folder, create)
            .map(|shared| Self {
                shared: Arc::new(shared),
                failures_seen: 0,
            })
            .map_err(failure)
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
        if result
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::Damaged)
        {
            self.shared.is_damaged.store(true, Ordering::Relaxed);
        }
        result
    }
}

impl Shared {
    fn open(folder: &Path, create: bool) -> tantivy::Result<Self> {
        let (schema, fields) = Fields::build();
        let is_new = create && !folder.join("meta.json").exists();
        let index = if is_new {
            std::fs::create_dir_all(folder)?;
            Index::create(
                MmapDirectory::open(folder)?,
                schema.clone(),
                IndexSettings::default(),
            )?
        } else {
            Index::open_in_dir(folder)?
        };
        if index.schema() != schema {
            return Err(TantivyError::SchemaError(
                "it has the fields of another release".into(),
            ));
        }
        index
            .tokenizers()
            .register(TOKENIZER, BrokenWords::default());
        let committed = Mutex::new(Some(Arc::new(Entries::open(&index, fields.id)?)));
        let written = if is_new {
            Written::for_new_index()
        } else {
            Written::default()
        };
        let writer = FairMutex::new(Writer {
            inner: None,
            written,
        });
        Ok(Self {
            index,
            fields: fields.into(),
            queue: Semaphore::new(QUEUED_BYTES).into(),
            writer,
            committed,
            is_damaged: false.into(),
            failures: 0.into(),
        })
    }

    fn entries(&self) -> tantivy::Result<Arc<Entries>> {
        let mut committed = self.committed.lock();
        match &*committed {
            Some(entries) => Ok(entries.clone()),
            None => Ok(committed
                .insert(Arc::new(Entries::open(&self.index, self.fields.id)?))
                .clone()),
        }
    }

    /// Each thread adds a segment to every commit, so a trickle of changes gets only one.
    fn new_writer(&self, is_bulk: bool) -> tantivy::Result<IndexWriter<Queued>> {
        let threads = if is_bulk { cores().min(4) } else { 1 };
        let options = IndexWriterOptions::builder()
            .num_worker_threads(threads)
            .num_merge_threads(1)
            .memory_budget_per_thread(WRITER_THREAD_BYTES);
        let writer = self.index.writer_with_options(options.build())?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(MERGED_UP_TO);
        policy.set_del_docs_ratio_before_merge(0.5);
        writer.set_merge_policy(Box::new(policy));
        Ok(writer)
    }

    fn with_writer(
        &self,
        failures_seen: u64,
        is_bulk: bool,
        work: impl FnOnce(&mut IndexWriter<Queued>, &mut Written) -> tantivy::Result<()>,
    ) -> tantivy::Result<()> {
        let mut writer = self.writer.lock();
        if self.failures.load(Ordering::SeqCst) != failures_seen {
            return Err(TantivyError::SystemError(
                "an earlier failure lost uncommitted writes".into(),
            ));
        }
        let Writer { inner, written } = &mut *writer;
        let mut open = match inner.take() {
            Some(open) => open,
            None => {
                written.uncommitted.clear();
                self.reload(written)?;
                self.new_writer(is_bulk)?
            }
        };
        work(&mut open, written)
            .inspect_err(|_| _ = self.failures.fetch_add(1, Ordering::SeqCst))?;
        *inner = Some(open);
        Ok(())
    }

    fn commit(&self, failures_seen: u64) -> tantivy::Result<()> {
        self.with_writer(failures_seen, false, |writer, written| {
            if !written.uncommitted.is_empty() {
                writer.commit()?;
                // Tantivy renames its list of segments into place without syncing the folder, so a power cut could undo that.
                self.index.directory().sync_directory()?;
                self.reload(written)?;
                written.uncommitted = Default::default();
            }
            Ok(())
        })
    }

    /// Commits, lets the writer finish its merges, and does `work` before another can be opened.
    fn without_writer<T>(
        &self,
        failures_seen: u64,
        work: impl FnOnce(&mut Written) -> tantivy::Result<T>,
    ) -> tantivy::Result<T> {
        // The follower may write between these two steps.
        loop {
            self.commit(failures_seen)?;
            let mut writer = self.writer.lock();
            if writer.written.uncommitted.is_empty() {
                writer
                    .inner
                    .take()
                    .map_or(Ok(()), IndexWriter::wait_merging_threads)?;
                return work(&mut writer.written);
            }
        }
    }

    /// Merging a segment with itself leaves its deleted entries out.
    fn rewrite(&self, segment: SegmentId, written: &Written) -> tantivy::Result<()> {
        let mut writer = self.new_writer(false)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        // An ordinary merge may have done it since.
        if self.index.searchable_segment_ids()?.contains(&segment) {
            writer.merge(&[segment]).wait()?;
        }
        writer.wait_merging_threads()?;
        self.remove_unlisted(written)
    }

    /// Removes the files of segments that are no longer listed.
    fn remove_unlisted(&self, written: &Written) -> tantivy::Result<()> {
        self.reload(written)?;
        self.new_writer(false)?.garbage_collect_files().wait()?;
        Ok(self.index.directory().sync_directory()?)
    }

    /// Nobody searches an index that is being filled, so its files are let go until a write needs them.
    fn reload(&self, written: &Written) -> tantivy::Result<()> {
        let entries = (!written.is_filling())
            .then(|| Entries::open(&self.index, self.fields.id))
            .transpose()?;
        *self.committed.lock() = entries.map(Arc::new);
        Ok(())
    }
}

#[async_trait]
impl SearchIndex for TantivyIndex {
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        let failures_seen = self.failures_seen;
        let is_bulk = entries.len() >= BULK_ENTRIES;
        let size = |entry: &Entry| ENTRY_BYTES + entry.body.as_ref().map_or(0, Searchable::size);
        let bytes = entries.iter().map(size).sum::<usize>().min(QUEUED_BYTES);
        let room = timeout(
            ROOM_WAIT,
            self.shared.queue.clone().acquire_many_owned(bytes as u32),
        )
        .await;
        let room = Arc::new(room.ok().and_then(Result::ok));
        let write = move |shared: &Shared| {
            shared.with_writer(failures_seen, is_bulk, |writer, written| {
                let mut operations = Vec::with_capacity(entries.len());
                for entry in entries {
                    let Entry { id, sequence, .. } = entry;
                    let held = match (written.meet(id), written.uncommitted.get(&id)) {
                        (_, Some(held)) => Some(*held),
                        (true, None) => shared.entries()?.sequence(id)?,
                        (false, None) => None,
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
                        _room: room.clone(),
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
        let turn = SEARCHES.acquire().await;
        self.blocking(move |shared| {
            let _turn = turn;
            collect::search(&*shared.entries()?, &shared.fields, &request)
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
            // One at a time, so that the follower gets its turns.
            for segment in with_deletes {
                shared.without_writer(failures_seen, |written| shared.rewrite(segment, written))?;
            }
            Ok(())
        })
        .await
    }
}
