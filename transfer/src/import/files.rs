//! From a path as a manifest writes it to a file under the import's root.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use casestore_core::{Error, Result};
use icu_normalizer::ComposingNormalizerBorrowed;

/// How many names of folders' entries are kept, to find files whose spelling differs.
const MAX_CACHED_NAMES: usize = 500_000;

pub(super) fn composed(text: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc()
        .normalize(text)
        .into_owned()
}

pub(super) struct Root {
    path: PathBuf,
    prefixes: Vec<String>,
}

/// Names in a folder, by their spelling in lower case.
#[derive(Default)]
pub(super) struct Listings {
    folders: HashMap<PathBuf, HashMap<String, Vec<String>>>,
    names: usize,
}

fn outside(written: &str) -> Error {
    Error::invalid(format!(
        "the file {written:?} is outside the import's root; correct it, or say where files lie with --root and --strip-prefix"
    ))
}

impl Root {
    pub fn new(path: &Path, strip_prefix: Option<&str>) -> Result<Self> {
        let unusable = |cause| {
            Error::io(
                format_args!("cannot read files from {}", path.display()),
                &cause,
            )
        };
        let real = path.canonicalize().map_err(unusable)?;
        let absolute = std::path::absolute(path).map_err(unusable)?;
        let prefixes = [strip_prefix, real.to_str(), absolute.to_str()]
            .into_iter()
            .flatten();
        Ok(Self {
            prefixes: prefixes
                .map(|prefix| format!("{}/", prefix.replace('\\', "/").trim_end_matches('/')))
                .collect(),
            path: real,
        })
    }

    /// The path from the root, with `/` between its parts.
    pub fn relative(&self, written: &str) -> Result<String> {
        let path = written.replace('\\', "/");
        let under_prefix = self.prefixes.iter().find_map(|prefix| {
            let (start, rest) = path.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then_some(rest)
        });
        // One backslash at the start is not absolute: in a load file it means the top of the volume.
        let is_absolute = matches!(
            written.as_bytes(),
            [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'/' | b'\\', ..]
        );
        let path = match under_prefix {
            Some(rest) => rest,
            None if is_absolute => return Err(outside(written)),
            None => path.as_str(),
        };

        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => {
                    if parts.pop().is_none() {
                        return Err(outside(written));
                    }
                }
                part => parts.push(part),
            }
        }
        Ok(parts.join("/"))
    }

    /// The file, its size, and its path from the root as the disk spells it.
    pub fn find(&self, relative: &str, listings: &mut Listings) -> Result<(PathBuf, u64, String)> {
        let missing = || {
            Error::not_found(format!(
                "there is no file {relative:?} in {}; correct it, or name the folder with --root",
                self.path.display()
            ))
        };
        let (real, spelled) = match self.path.join(relative).canonicalize() {
            Ok(real) => (real, relative.to_owned()),
            Err(_) => {
                let mut spelled = PathBuf::new();
                for part in relative.split('/') {
                    let name = listings.spelling(&self.path.join(&spelled), part)?;
                    spelled.push(name.ok_or_else(missing)?);
                }
                let real = self
                    .path
                    .join(&spelled)
                    .canonicalize()
                    .map_err(|_| missing())?;
                (real, spelled.to_string_lossy().into_owned())
            }
        };

        if !real.starts_with(&self.path) {
            return Err(outside(relative));
        }
        match fs::metadata(&real) {
            Ok(metadata) if metadata.is_file() => Ok((real, metadata.len(), spelled)),
            _ => Err(Error::invalid(format!(
                "{relative:?} is not a regular file; name one"
            ))),
        }
    }
}

impl Listings {
    fn spelling(&mut self, folder: &Path, wanted: &str) -> Result<Option<String>> {
        if folder.join(wanted).exists() {
            return Ok(Some(wanted.to_owned()));
        }
        if !self.folders.contains_key(folder) {
            self.load(folder);
        }

        let wanted = composed(wanted);
        let candidates = self
            .folders
            .get(folder)
            .and_then(|names| names.get(&wanted.to_lowercase()));
        match candidates.map_or(&[][..], Vec::as_slice) {
            [] => Ok(None),
            [only] => Ok(Some(only.clone())),
            several => match several.iter().find(|name| composed(name) == wanted) {
                Some(name) => Ok(Some(name.clone())),
                None => Err(Error::invalid(format!(
                    "{wanted:?} could be any of {}; write it as the disk does",
                    several.join(", ")
                ))),
            },
        }
    }

    /// Reads a folder into the cache. One that cannot be read counts as empty.
    fn load(&mut self, folder: &Path) {
        if self.names > MAX_CACHED_NAMES {
            *self = Self::default();
        }
        let mut names = HashMap::<_, Vec<_>>::new();
        if let Ok(entries) = fs::read_dir(folder) {
            for name in entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()) {
                names
                    .entry(composed(&name).to_lowercase())
                    .or_default()
                    .push(name);
            }
        }
        self.names += names.len() + 1;
        self.folders.insert(folder.to_owned(), names);
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
