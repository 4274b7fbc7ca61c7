//! Merges the documents' newest files into the level below them while little is being written. A listing looks
//! into each of those files, which with three of them takes a third longer.

use std::{
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

use casestore_core::{Error, Result, kv::Keyspace};

use super::database::{Database, failure};

/// Most commands have ended by then, and so start no compaction.
const TICK: Duration = Duration::from_secs(1);
/// About 600 new documents a second, which fill a file in minutes.
const QUIET_WRITES: u64 = 5000;

/// How many files of level 0 start a compaction.
const WHEN_QUIET: &str = "1";
/// RocksDB's default. With fewer, an import would spend its time rewriting the level below.
const WHEN_BUSY: &str = "4";

pub(super) struct IdleCompaction {
    /// The thread ends when this is dropped.
    running: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl IdleCompaction {
    pub fn start(database: Arc<Database>) -> Result<Self> {
        let (running, stopped) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("idle-compaction".into())
            .spawn(move || run(&database, &stopped))
            .map_err(|cause| Error::io("cannot start a thread", &cause))?;
        Ok(Self {
            running: Some(running),
            thread: Some(thread),
        })
    }
}

impl Drop for IdleCompaction {
    fn drop(&mut self) {
        self.running = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn run(database: &Database, stopped: &mpsc::Receiver<()>) {
    let mut trigger = WHEN_BUSY;
    let mut writes_before = database.db.latest_sequence_number();
    while stopped.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
        let writes = database.db.latest_sequence_number();
        let is_quiet = writes.saturating_sub(writes_before) < QUIET_WRITES;
        writes_before = writes;
        if let Err(error) = adjust(database, is_quiet, &mut trigger) {
            tracing::debug!(%error, "cannot change when the documents are compacted");
        }
    }
}

/// RocksDB writes a file for each change of its options, so they change only when that has an effect.
fn adjust(database: &Database, is_quiet: bool, trigger: &mut &str) -> Result<()> {
    let wanted = if is_quiet && newest_files(database)? > 0 {
        WHEN_QUIET
    } else {
        WHEN_BUSY
    };
    if std::mem::replace(trigger, wanted) == wanted {
        return Ok(());
    }
    let family = database.family(Keyspace::Documents)?;
    let option = [("level0_file_num_compaction_trigger", wanted)];
    database.db.set_options_cf(family, &option).map_err(failure)
}

fn newest_files(database: &Database) -> Result<u64> {
    let family = database.family(Keyspace::Documents)?;
    let files = database
        .db
        .property_int_value_cf(family, "rocksdb.num-files-at-level0");
    Ok(files.map_err(failure)?.unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_files_are_merged_only_once_it_is_quiet() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path(), 1 << 20).unwrap();
        let documents = database.family(Keyspace::Documents).unwrap();
        for value in ["first", "second"] {
            database
                .db
                .put_cf(documents, b"case\0\x01id", value)
                .unwrap();
            database.db.flush_cf(documents).unwrap();
        }
        let mut trigger = WHEN_BUSY;
        for (is_quiet, files_left) in [(false, 2), (true, 0)] {
            adjust(&database, is_quiet, &mut trigger).unwrap();
            database.db.wait_for_compact(&Default::default()).unwrap();
            assert_eq!(newest_files(&database).unwrap(), files_left);
        }
    }
}
