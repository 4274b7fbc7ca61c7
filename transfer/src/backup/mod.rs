//! A backup: a folder of records and content that no back end has a part in. docs/backup.md describes it.

mod making;
mod restoring;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use async_trait::async_trait;
use casestore_core::{CaseIds, DumpedRecord, Error, Result, content::ByteStream};
use futures::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

pub use self::making::back_up;

const FORMAT: u32 = 1;
const DESCRIPTION: &str = "backup.json";
const CONTENT: &str = "content";
const AT_ONCE: usize = 16;

/// Each index's definition, by name, as the API has it.
pub type IndexDefinitions = BTreeMap<String, serde_json::Value>;

/// A repository, as a backup reads it and a restore fills it.
#[async_trait]
pub trait Vault: Send + Sync {
    /// [`casestore_core::DumpLine`]s as JSON Lines.
    async fn dump(&self) -> Result<ByteStream<'static>>;
    async fn object(&self, name: &str) -> Result<ByteStream<'static>>;
    async fn indexes(&self) -> Result<IndexDefinitions>;
    async fn begin_restore(&self, backup: &str, case_ids: CaseIds) -> Result<()>;
    async fn restore_object(&self, name: &str, file: File) -> Result<()>;
    async fn restore_records(&self, records: &[DumpedRecord]) -> Result<()>;
    async fn finish_restore(&self, indexes: &IndexDefinitions) -> Result<()>;
}

/// `backup.json`. It is replaced last and whole, so it always names a finished backup.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Description {
    format: u32,
    repository: String,
    case_ids: CaseIds,
    taken_at: Timestamp,
    is_snapshot: bool,
    indexes: IndexDefinitions,
    records: Part,
    objects: Part,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Part {
    file: String,
    sha256: String,
}

/// A line of the list of objects.
#[derive(Serialize, Deserialize)]
struct Object {
    object: String,
    #[serde(flatten)]
    part: Part,
    size: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct BackupSummary {
    pub records: u64,
    /// Content and extracted text.
    pub objects: u64,
    pub bytes: u64,
    pub objects_copied: u64,
    pub bytes_copied: u64,
    pub is_snapshot: bool,
    /// Content that the repository itself lacks or has damaged.
    pub missing: Vec<String>,
}

/// A finished backup.
pub struct Backup {
    folder: PathBuf,
    description: Description,
}

impl Backup {
    pub fn open(folder: &Path) -> Result<Self> {
        let json = fs::read(folder.join(DESCRIPTION)).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::invalid(format!(
                "{} has no {DESCRIPTION}, so it is not a backup, or is an unfinished or damaged one",
                folder.display()
            )),
            _ => unusable(&folder.join(DESCRIPTION))(cause),
        })?;
        let unreadable = |cause| damaged(DESCRIPTION, format_args!("cannot be read ({cause})"));
        match serde_json::from_slice::<serde_json::Value>(&json).map_err(unreadable)?["format"]
            .as_u64()
        {
            Some(format) if format > FORMAT.into() => Err(Error::misconfigured(format!(
                "the backup has format {format}, and this casestore reads up to format {FORMAT}; upgrade casestore"
            ))),
            _ => Ok(Self {
                folder: folder.to_owned(),
                description: serde_json::from_slice(&json).map_err(unreadable)?,
            }),
        }
    }

    /// What the repository that takes it must be created with.
    pub fn case_ids(&self) -> CaseIds {
        self.description.case_ids
    }
}

fn damaged(file: &str, how: impl std::fmt::Display) -> Error {
    Error::damaged(format!(
        "the backup is damaged: {file} {how}; use another backup"
    ))
}

fn unusable(path: &Path) -> impl Fn(io::Error) -> Error + use<> {
    let action = format!("cannot use {}", path.display());
    move |cause| Error::io(&action, &cause)
}

/// A name that a server or a backup gave must not lead out of the folder.
fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    let is_plain = Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    is_plain
        .then(|| folder.join(name))
        .ok_or_else(|| damaged(name, "lies outside it"))
}

fn lines<T: serde::de::DeserializeOwned>(
    path: &Path,
) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
    let failed = unusable(path);
    let name = path.display().to_string();
    let lines = BufReader::new(File::open(path).map_err(&failed)?).lines();
    Ok(lines.map(move |line| {
        serde_json::from_str(&line.map_err(&failed)?)
            .map_err(|cause| damaged(&name, format_args!("cannot be read ({cause})")))
    }))
}

pub(crate) fn sha256_of(file: impl Read) -> io::Result<String> {
    let mut file = BufReader::with_capacity(256 * 1024, file);
    let mut hasher = Sha256::new();
    loop {
        let length = file.fill_buf().inspect(|bytes| hasher.update(bytes))?.len();
        if length == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        file.consume(length);
    }
}

/// Writes a file whole and durably, or not at all, and gives its size and hash.
pub(crate) async fn save(
    mut body: ByteStream<'_>,
    path: &Path,
    expected: Option<&str>,
) -> Result<(u64, String)> {
    let failed = unusable(path);
    let folder = path.parent().unwrap_or(path);
    tokio::fs::create_dir_all(folder).await.map_err(&failed)?;
    let usual_mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let (file, unfinished) = tempfile::Builder::new()
        .permissions(usual_mode)
        .tempfile_in(folder)
        .map_err(&failed)?
        .into_parts();
    let mut file = tokio::fs::File::from_std(file);
    let mut hasher = Sha256::new();
    let mut size = 0;
    while let Some(chunk) = body.try_next().await? {
        hasher.update(&chunk);
        size += chunk.len() as u64;
        file.write_all(&chunk).await.map_err(&failed)?;
    }
    let sha256 = hex::encode(hasher.finalize());
    if expected.is_some_and(|expected| expected != sha256) {
        return Err(Error::damaged("its content is not what was stored"));
    }
    file.flush()
        .await
        .and(file.sync_data().await)
        .map_err(&failed)?;
    unfinished
        .persist(path)
        .map_err(|cause| failed(cause.error))?;
    Ok((size, sha256))
}
