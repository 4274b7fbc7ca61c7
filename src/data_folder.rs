//! The data folder: who holds it, and the socket by which other commands reach them.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{ErrorKind, Write},
    os::{fd::AsRawFd, unix::fs::DirBuilderExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};

/// A socket's address holds 108 bytes.
const SOCKET_PATH_BYTES: usize = 100;

pub struct DataFolder {
    root: PathBuf,
    /// Only its owner may enter it, and whoever can reach the socket inside is the admin.
    run: PathBuf,
    run_handle: File,
    scratch: Option<TempDir>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Server,
    Command,
}

impl DataFolder {
    /// Whether casestore has ever used this folder.
    pub fn exists(root: &Path) -> bool {
        ["run", "store"].iter().any(|part| root.join(part).exists())
    }

    pub fn open(root: &Path) -> Result<Self> {
        let run = root.join("run");
        let opened = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&run)
            .and_then(|()| File::open(&run));
        let run_handle = opened.with_context(|| {
            format!(
                "cannot use {} as the data folder; choose another with --data",
                root.display()
            )
        })?;
        Ok(Self {
            root: root.to_owned(),
            run,
            run_handle,
            scratch: None,
        })
    }

    /// A folder that goes when this is dropped, for a process that needs only a socket.
    pub fn scratch() -> Result<Self> {
        let scratch =
            TempDir::with_prefix("casestore-").context("cannot make a temporary folder")?;
        let mut folder = Self::open(scratch.path())?;
        folder.scratch = Some(scratch);
        Ok(folder)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn socket(&self) -> PathBuf {
        let socket = self.run.join("socket");
        if socket.as_os_str().len() <= SOCKET_PATH_BYTES {
            socket
        } else {
            format!("/proc/self/fd/{}/socket", self.run_handle.as_raw_fd()).into()
        }
    }

    fn file(&self, name: &str) -> Result<File> {
        let path = self.run.join(name);
        File::options()
            .create(true)
            .append(true)
            .open(&path)
            .with_context(|| format!("cannot open {}", path.display()))
    }

    /// Takes the folder for the rest of this process's life and opens its socket, or says what kind of process has it.
    pub fn try_hold(&self, holder: Holder) -> Result<Result<UnixListener, Holder>> {
        let mut lock = self.file("lock")?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                // Only a server writes its process ID to the lock file.
                let current = if lock.metadata()?.len() > 0 {
                    Holder::Server
                } else {
                    Holder::Command
                };
                return Ok(Err(current));
            }
            locked => locked.context("cannot lock the data folder")?,
        }
        lock.set_len(0)?;
        if holder == Holder::Server {
            writeln!(lock, "{}", std::process::id())?;
        }
        // The store closes only as the runtime ends, and the next process must not start before that.
        std::mem::forget(lock);

        match fs::remove_file(self.socket()) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            removed => removed.context("cannot remove an old socket")?,
        }
        let listener =
            UnixListener::bind(self.socket()).context("cannot open a socket in the data folder")?;
        Ok(Ok(listener))
    }

    /// If some process is serving the folder, returns a shared lock. A command that is serving
    /// does not exit while another process holds one.
    pub async fn try_visit(&self) -> Result<Option<File>> {
        let guests = self.file("guests")?;
        if guests.try_lock_shared().is_ok() && UnixStream::connect(self.socket()).await.is_ok() {
            Ok(Some(guests))
        } else {
            Ok(None)
        }
    }

    /// Waits for the locks of [`Self::try_visit`] to be released, and allows no more until the
    /// result is dropped.
    pub async fn see_guests_out(&self) -> Result<File> {
        let guests = self.file("guests")?;
        Ok(tokio::task::spawn_blocking(move || guests.lock().map(|()| guests)).await??)
    }

    /// Tells this folder from every other, whatever its path.
    pub fn identity(&self) -> Result<String> {
        let mut file = self.file("identity")?;
        if file.metadata()?.len() == 0 {
            let name = casestore_core::Environment::system().random_name();
            file.write_all(name.as_bytes())?;
        }
        Ok(fs::read_to_string(self.run.join("identity"))?)
    }
}
