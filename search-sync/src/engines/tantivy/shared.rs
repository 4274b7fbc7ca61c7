//! What all handles on a generation share: its single writer, and the reader of its last commit.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use parking_lot::{FairMutex, Mutex};
use tantivy::{
    Directory, Index, IndexSettings, IndexWriter, TantivyError,
    directory::MmapDirectory,
    index::SegmentId,
    indexer::{IndexWriterOptions, LogMergePolicy, NoMergePolicy},
};
use tokio::sync::Semaphore;

use super::{
    entries::Entries,
    queued::Queued,
    report,
    schema::{Fields, PresplitTokenizer, TOKENIZER},
    written::Written,
};

const WRITER_THREAD_BYTES: usize = 96 * 1024 * 1024;
/// A rebuild writes larger segments than this, and merging them would add a third to its time.
/// It also bounds a merge's memory.
const MAX_DOCS_BEFORE_MERGE: usize = 40_000;
/// Twice the usual. Nobody searches yet, so a merge only keeps the segments of long texts from piling up.
const SEGMENTS_MERGED_WHILE_FILLING: usize = 16;
/// How much may be queued for Tantivy's threads. Its own queue counts items, whatever their size.
pub(super) const QUEUED_BYTES: usize = 12 * 1024 * 1024;

pub(super) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub(super) struct Shared {
    pub index: Index,
    directory: MmapDirectory,
    pub fields: Arc<Fields>,
    pub queue: Arc<Semaphore>,
    writer: FairMutex<Writer>,
    /// `None` until someone asks for the last commit.
    committed: Mutex<Option<Arc<Entries>>>,
    pub is_damaged: AtomicBool,
    pub failures: AtomicU64,
    /// Chosen when the index opens, since the thread that starts a writer may be kept off a core.
    bulk_threads: usize,
}

struct Writer {
    inner: Option<IndexWriter<Queued>>,
    written: Written,
}

impl Shared {
    pub fn open(folder: &Path, create: bool) -> tantivy::Result<Self> {
        let (schema, fields) = Fields::build();
        let is_new = create && !folder.join("meta.json").exists();
        if is_new {
            std::fs::create_dir_all(folder)?;
        }
        let directory = MmapDirectory::open(folder)?;
        let index = if is_new {
            Index::create(directory.clone(), schema.clone(), IndexSettings::default())?
        } else {
            Index::open(directory.clone())?
        };
        if index.schema() != schema {
            return Err(TantivyError::SchemaError(
                "it has the fields of another release".into(),
            ));
        }
        index
            .tokenizers()
            .register(TOKENIZER, PresplitTokenizer::default());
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
            directory,
            fields: fields.into(),
            queue: Semaphore::new(QUEUED_BYTES).into(),
            writer,
            committed,
            is_damaged: false.into(),
            failures: 0.into(),
            bulk_threads: cores().min(4),
        })
    }

    pub fn entries(&self) -> tantivy::Result<Arc<Entries>> {
        let mut committed = self.committed.lock();
        if let Some(entries) = &*committed {
            return Ok(entries.clone());
        }
        let entries = Arc::new(Entries::open(&self.index, self.fields.id)?);
        *committed = Some(entries.clone());
        Ok(entries)
    }

    /// Each thread adds a segment to every commit, so a trickle of changes gets only one.
    fn new_writer(&self, is_bulk: bool, is_filling: bool) -> tantivy::Result<IndexWriter<Queued>> {
        let threads = if is_bulk { self.bulk_threads } else { 1 };
        let options = IndexWriterOptions::builder()
            .num_worker_threads(threads)
            .num_merge_threads(1)
            .memory_budget_per_thread(WRITER_THREAD_BYTES);
        let writer = self.index.writer_with_options(options.build())?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(MAX_DOCS_BEFORE_MERGE);
        policy.set_del_docs_ratio_before_merge(0.5);
        if is_filling {
            policy.set_min_num_segments(SEGMENTS_MERGED_WHILE_FILLING);
        }
        writer.set_merge_policy(Box::new(policy));
        Ok(writer)
    }

    /// Runs `work` on the writer, which is opened if need be. If `work` fails, the writer is dropped.
    pub fn with_writer(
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
                self.new_writer(is_bulk, written.is_filling())?
            }
        };
        if let Err(error) = work(&mut open, written) {
            self.failures.fetch_add(1, Ordering::SeqCst);
            return Err(error);
        }
        *inner = Some(open);
        Ok(())
    }

    pub fn commit(&self, failures_seen: u64) -> tantivy::Result<()> {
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
    pub fn without_writer<T>(
        &self,
        failures_seen: u64,
        work: impl FnOnce(&mut Written) -> tantivy::Result<T>,
    ) -> tantivy::Result<T> {
        // The follower may write between these two steps.
        loop {
            self.commit(failures_seen)?;
            let mut writer = self.writer.lock();
            if writer.written.uncommitted.is_empty() {
                if let Some(open) = writer.inner.take() {
                    open.wait_merging_threads()?;
                }
                return work(&mut writer.written);
            }
        }
    }

    /// Merging a segment with itself leaves its deleted entries out.
    pub fn rewrite(&self, segment: SegmentId, written: &Written) -> tantivy::Result<()> {
        let mut writer = self.new_writer(false, false)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        // An ordinary merge may have done it since.
        if self.index.searchable_segment_ids()?.contains(&segment) {
            writer.merge(&[segment]).wait()?;
        }
        writer.wait_merging_threads()?;
        self.remove_unlisted(written)
    }

    /// Removes the files of segments that are no longer listed.
    pub fn remove_unlisted(&self, written: &Written) -> tantivy::Result<()> {
        self.reload(written)?;
        self.new_writer(false, false)?
            .garbage_collect_files()
            .wait()?;
        Ok(self.index.directory().sync_directory()?)
    }

    /// Nobody searches an index that is being filled, so its reader stays closed until a write needs it.
    pub fn reload(&self, written: &Written) -> tantivy::Result<()> {
        let entries = if written.is_filling() {
            None
        } else {
            Some(Arc::new(Entries::open(&self.index, self.fields.id)?))
        };
        self.replace_entries(entries);
        // Tantivy remembers every file that it has mapped, until it is asked about them.
        self.directory.get_cache_info();
        Ok(())
    }

    fn replace_entries(&self, entries: Option<Arc<Entries>>) {
        let live = entries
            .as_ref()
            .map(|entries| entries.segment_ids())
            .unwrap_or_default();
        let replaced = std::mem::replace(&mut *self.committed.lock(), entries);
        if let Some(replaced) = replaced {
            let mut gone = replaced.segment_ids();
            gone.retain(|segment| !live.contains(segment));
            report::forget_segments(&gone);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.replace_entries(None);
    }
}
