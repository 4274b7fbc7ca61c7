//! A worker's temporary folder, where other programs may leave copies of a document.

use std::{
    fs::{self, File},
    io,
    path::Path,
    time::Duration,
};

use tempfile::TempDir;

const PREFIX: &str = "casestore-worker-";
const LOCKED_WITHIN: Duration = Duration::from_secs(60);

/// It is removed when this is dropped, or by the worker if the server is killed, or else by the next to start.
pub(crate) struct Scratch {
    folder: TempDir,
    /// Shows that the server which made it is alive.
    _lock: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let folder = TempDir::with_prefix(PREFIX)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn is_scratch(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// For a worker whose server has gone. The sandbox lets it empty the folder, but not remove it.
pub(crate) fn remove_own() {
    let folder = std::env::temp_dir();
    if is_scratch(&folder) {
        let _ = fs::remove_dir_all(folder);
    }
}

/// Removes what is left when a server and its workers are killed together.
pub(crate) fn remove_abandoned() {
    let Ok(entries) = fs::read_dir(std::env::temp_dir()) else {
        return;
    };
    for entry in entries.flatten() {
        let folder = entry.path();
        if !is_scratch(&folder) {
            continue;
        }
        // An empty one that is new may be about to be locked.
        let age = entry
            .metadata()
            .and_then(|it| it.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        let is_old = age.is_some_and(|age| age > LOCKED_WITHIN);
        let has_files = fs::read_dir(&folder).is_ok_and(|mut files| files.next().is_some());
        if (has_files || is_old) && File::open(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
