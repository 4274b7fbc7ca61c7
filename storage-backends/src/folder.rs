//! Content as files in a folder.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    ops::Range,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use casestore_core::{
    Error, Result,
    content::{ByteStream, ContentStore, ObjectInfo, UNFINISHED, stream_of},
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use tempfile::NamedTempFile;
use tokio::task::{JoinHandle, spawn_blocking};

/// How much goes to or from the disk in one blocking call.
const BLOCK_BYTES: usize = 512 * 1024;
/// A file that is no larger is read in the call that opens it.
const SMALL_BYTES: usize = 64 * 1024;
/// The repository's, and one of 256 in that. A folder below them is one version's, and goes with its last file.
const SHARED_FOLDERS: usize = 2;
const REMEMBERED_FOLDERS: usize = 100_000;
/// Fewer files than this are not worth a wait for whatever else is being written to the disk.
#[cfg(target_os = "linux")]
const MIN_FILES_TO_SYNC_TOGETHER: usize = 16;

/// A [`ContentStore`] that keeps each object as a file under a folder.
#[derive(Clone)]
pub struct FolderStore(Arc<Folder>);

struct Folder {
    root: PathBuf,
    /// Whether others write here too, so that a symbolic link may lead anywhere.
    is_foreign: bool,
    /// Folders known to exist durably.
    durable_folders: Mutex<HashSet<PathBuf>>,
}

impl FolderStore {
    /// The folder is made when the first object is stored.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self::open(root.into(), false)
    }

    /// A content root: a folder of other people's files, out of which no symbolic link is followed.
    pub fn foreign(root: impl Into<PathBuf>) -> Self {
        Self::open(root.into(), true)
    }

    fn open(root: PathBuf, is_foreign: bool) -> Self {
        Self(Arc::new(Folder {
            root: std::path::absolute(&root).unwrap_or(root),
            is_foreign,
            durable_folders: Mutex::default(),
        }))
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        if !Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(Error::invalid(format!(
                "{name:?} leads out of the content folder"
            )));
        }
        Ok(self.0.root.join(name))
    }
}

impl Folder {
    /// Where a foreign file really lies, if that is inside the root.
    fn confine(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let real = path.canonicalize()?;
        let is_inside = real.starts_with(self.root.canonicalize()?);
        if is_inside && real.is_file() {
            Ok(Some(real))
        } else {
            Ok(None)
        }
    }

    /// Appends to the unfinished file, which is made on the first call and removed if dropped.
    fn append(
        &self,
        path: &Path,
        file: Option<NamedTempFile>,
        block: &[u8],
    ) -> io::Result<NamedTempFile> {
        let mut file = match file {
            Some(file) => file,
            None => self.begin_file(path.parent().unwrap_or(&self.root))?,
        };
        file.write_all(block)?;
        Ok(file)
    }

    fn begin_file(&self, folder: &Path) -> io::Result<NamedTempFile> {
        let begin = || {
            self.create_durably(folder)?;
            tempfile::Builder::new()
                .prefix(UNFINISHED)
                .tempfile_in(folder)
        };
        match begin() {
            // Its last file has been deleted since it was made, by this process or another.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                self.durable_folders.lock().remove(folder);
                begin()
            }
            begun => begun,
        }
    }

    /// Makes a folder, and syncs each one above it: a synced file in an unsynced folder can vanish.
    fn create_durably(&self, folder: &Path) -> io::Result<()> {
        if self.durable_folders.lock().contains(folder) {
            return Ok(());
        }
        fs::create_dir_all(folder)?;
        for parent in folder
            .ancestors()
            .take_while(|inner| inner.starts_with(&self.root))
            .filter_map(Path::parent)
        {
            File::open(parent)?.sync_all()?;
        }
        let mut known = self.durable_folders.lock();
        // Each version's page images have a folder, so there is no end to them.
        if known.len() >= REMEMBERED_FOLDERS {
            known.clear();
        }
        known.insert(folder.to_owned());
        Ok(())
    }

    /// Writes files and syncs their whole file system once. Returns false, with nothing written, on
    /// a file system or kernel where one sync is not enough.
    #[cfg(target_os = "linux")]
    fn write_together(&self, files: &[(PathBuf, Bytes)]) -> io::Result<bool> {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        const EXT4_XFS_AND_BTRFS: [u32; 3] = [0xEF53, 0x5846_5342, 0x9123_683E];
        self.create_durably(&self.root)?;
        // Opened first: `syncfs` reports only failures that happen after its descriptor was opened.
        let root = File::open(&self.root)?;
        let kind = rustix::fs::fstatfs(&root)?.f_type as u32;
        let device = root.metadata()?.dev();
        // Before Linux 5.8, `syncfs` reported no failures.
        let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        let version: Vec<u32> = release
            .split('.')
            .take(2)
            .map_while(|part| part.parse().ok())
            .collect();
        if !EXT4_XFS_AND_BTRFS.contains(&kind) || version < vec![5, 8] {
            return Ok(false);
        }

        for (path, bytes) in files {
            self.create_durably(path.parent().unwrap_or(&self.root))?;
            let mut file = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(path)?;
            file.write_all(bytes)?;
            // A folder inside may be another disk's.
            if file.metadata()?.dev() != device {
                file.sync_data()?;
                File::open(path.parent().unwrap_or(&self.root))?.sync_all()?;
            }
        }

        rustix::fs::syncfs(&root)?;
        // With no journal, ext4 writes some metadata after it has emptied the disk's cache.
        root.sync_all()?;
        Ok(true)
    }

    fn finish(&self, path: &Path, file: NamedTempFile) -> io::Result<()> {
        file.as_file().sync_data()?;
        file.persist(path)?;
        File::open(path.parent().unwrap_or(&self.root))?.sync_all()
    }
}

fn failed(action: &str, path: &Path) -> impl Fn(io::Error) -> Error + use<> {
    let action = format!("cannot {action} {}", path.display());
    move |cause| Error::io(&action, &cause)
}

/// `block` has room for `size` bytes.
fn read_block(file: &File, mut block: Vec<u8>, size: usize) -> io::Result<Bytes> {
    // In one call, and with no zeroing first, which the standard library does not offer.
    rustix::io::retry_on_intr(|| {
        rustix::io::read(file, rustix::buffer::spare_capacity(&mut block))
    })?;
    block.truncate(size);
    Ok(block.into())
}

/// Starts on the next block, which is then read while the last is being sent.
fn read_ahead(file: File, remaining: u64) -> Option<JoinHandle<(io::Result<Bytes>, File, u64)>> {
    if remaining == 0 {
        return None;
    }
    let size = remaining.min(BLOCK_BYTES as u64) as usize;
    // Made here: the allocator keeps megabytes for each thread that has ever made a large buffer.
    let block = Vec::with_capacity(size);
    Some(spawn_blocking(move || {
        (read_block(&file, block, size), file, remaining)
    }))
}

/// Removes a file and syncs its folder. A missing file is not an error.
fn remove_durably(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        removed => removed?,
    }
    match File::open(path.parent().unwrap_or(path)) {
        // Another removal has taken the folder with it.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        folder => folder?.sync_all(),
    }
}

/// Opens a file at the start of `range`, and says how many of the range's bytes it has.
fn open_range(path: &Path, range: Range<u64>) -> io::Result<(File, u64)> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(range.start))?;
    let remaining = file
        .metadata()?
        .len()
        .min(range.end)
        .saturating_sub(range.start);
    Ok((file, remaining))
}

#[async_trait]
impl ContentStore for FolderStore {
    async fn put(&self, name: &str, mut body: ByteStream<'_>) -> Result<()> {
        let path = self.path(name)?;
        let mut file = None;
        let mut ended = false;
        while !ended {
            // Copied, since even a one-byte chunk can keep a whole network buffer alive.
            let mut block = Vec::new();
            while block.len() < BLOCK_BYTES && !ended {
                let chunk = body.try_next().await?;
                ended = chunk.is_none();
                block.extend_from_slice(&chunk.unwrap_or_default());
            }
            let folder = self.0.clone();
            let target = path.clone();
            let open = file.take();
            let step = move || {
                let file = folder.append(&target, open, &block)?;
                if ended {
                    folder.finish(&target, file).map(|()| None)
                } else {
                    Ok(Some(file))
                }
            };
            file = spawn_blocking(step)
                .await?
                .map_err(failed("write", &path))?;
        }
        Ok(())
    }

    #[cfg(target_os = "linux")]
    async fn put_new(&self, objects: Vec<(String, Bytes)>) -> Result<()> {
        if objects.len() >= MIN_FILES_TO_SYNC_TOGETHER {
            let files = objects
                .iter()
                .map(|(name, bytes)| Ok((self.path(name)?, bytes.clone())))
                .collect::<Result<Vec<_>>>()?;
            let folder = self.0.clone();
            let is_written = spawn_blocking(move || folder.write_together(&files))
                .await?
                .map_err(failed("write to", &self.0.root))?;
            if is_written {
                return Ok(());
            }
        }
        casestore_core::content::put_each(self, objects).await
    }

    async fn get(
        &self,
        name: &str,
        range: Option<Range<u64>>,
    ) -> Result<Option<ByteStream<'static>>> {
        let mut path = self.path(name)?;
        let folder = self.0.clone();
        let failed = Arc::new(failed("read", &path));
        if folder.is_foreign {
            path = match spawn_blocking(move || folder.confine(&path)).await? {
                Ok(Some(real)) => real,
                Ok(None) => {
                    return Err(Error::invalid(format!(
                        "{name:?} is not a file, or leads out of the root"
                    )));
                }
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(cause) => {
                    return Err(
                        Error::invalid(format!("{name:?} cannot be read")).caused_by(&cause)
                    );
                }
            };
        }

        let open = move || {
            let (file, remaining) = open_range(&path, range.unwrap_or(0..u64::MAX))?;
            let whole = if remaining <= SMALL_BYTES as u64 {
                let size = remaining as usize;
                Some(read_block(&file, Vec::with_capacity(size.max(1)), size)?)
            } else {
                None
            };
            io::Result::Ok((whole, file, remaining))
        };
        let (whole, file, remaining) = match spawn_blocking(open).await? {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(&*failed)?,
        };
        if let Some(whole) = whole {
            return Ok(Some(stream_of(whole)));
        }

        let blocks = stream::try_unfold(read_ahead(file, remaining), move |reading| {
            let failed = failed.clone();
            async move {
                let Some(reading) = reading else {
                    return Ok(None);
                };
                let (block, file, remaining) = reading.await?;
                let block = block.map_err(&*failed)?;
                let next = read_ahead(file, remaining - block.len() as u64);
                Ok((!block.is_empty()).then_some((block, next)))
            }
        });
        Ok(Some(blocks.boxed()))
    }

    async fn delete(&self, name: &str) -> Result<()> {
        let path = self.path(name)?;
        let failed = failed("remove", &path);
        let is_in_own_folder = name.matches('/').count() > SHARED_FOLDERS;
        let remove = move || {
            remove_durably(&path)?;
            if is_in_own_folder && let Some(folder) = path.parent() {
                // This fails, as it should, while the folder holds anything.
                let _ = fs::remove_dir(folder);
            }
            Ok(())
        };
        spawn_blocking(remove).await?.map_err(failed)
    }

    fn list(&self, prefix: &str) -> BoxStream<'static, Result<ObjectInfo>> {
        let root = self.0.root.clone();
        let start = self.0.root.join(prefix);
        let (sender, mut receiver) = tokio::sync::mpsc::channel(256);
        spawn_blocking(move || {
            for entry in walkdir::WalkDir::new(&start) {
                let described = entry
                    .map_err(io::Error::from)
                    .and_then(|entry| describe(&root, &entry));
                let found = match described {
                    Ok(Some(object)) => Ok(object),
                    Ok(None) => continue,
                    Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                    Err(cause) => Err(failed("list", &start)(cause)),
                };
                if sender.blocking_send(found).is_err() {
                    return;
                }
            }
        });
        stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
    }
}

fn describe(root: &Path, entry: &walkdir::DirEntry) -> io::Result<Option<ObjectInfo>> {
    if !entry.file_type().is_file() {
        return Ok(None);
    }
    let Some(name) = entry.path().strip_prefix(root).ok().and_then(Path::to_str) else {
        return Ok(None);
    };
    let metadata = entry.metadata()?;
    let modified_at = metadata.modified()?.try_into().map_err(io::Error::other)?;
    Ok(Some(ObjectInfo {
        name: name.to_owned(),
        size: metadata.len(),
        modified_at,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_versions_folder_goes_with_its_last_file_and_can_come_back() {
        let root = tempfile::tempdir().unwrap();
        let store = FolderStore::new(root.path());
        let folder = root.path().join("repository/ab/id.pages");
        let names = ["1", "2"].map(|page| format!("repository/ab/id.pages/{page}"));
        for _ in 0..2 {
            for name in &names {
                store.put(name, stream_of("page")).await.unwrap();
            }
            for name in &names {
                assert!(folder.exists());
                store.delete(name).await.unwrap();
            }
            assert!(!folder.exists());
        }
    }
}
