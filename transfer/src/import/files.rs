//! From a path as a manifest writes it to a file under the import's root.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use casestore_core::{Error, Result};
use icu_normalizer::ComposingNormalizerBorrowed;

/// How many names of folders' entries are kept, to find files whose spelling differs.
const NAMES_KEPT: usize = 500_000;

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
        let inside = self.prefixes.iter().find_map(|prefix| {
            path.split_at_checked(prefix.len())
                .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        });
        let path = match (inside, written.as_bytes()) {
            (Some((_, rest)), _) => rest,
            (None, [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'/' | b'\\', ..]) => {
                return Err(outside(written));
            }
            // In a load file, one backslash at the start means the top of the volume.
            (None, _) => &path,
        };
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or_else(|| outside(written))?),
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
                    spelled.push(
                        listings
                            .spelling(&self.path.join(&spelled), part)?
                            .ok_or_else(missing)?,
                    );
                }
                (
                    self.path
                        .join(&spelled)
                        .canonicalize()
                        .map_err(|_| missing())?,
                    spelled.to_string_lossy().into_owned(),
                )
            }
        };
        match fs::metadata(&real) {
            _ if !real.starts_with(&self.path) => Err(outside(relative)),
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
            if self.names > NAMES_KEPT {
                *self = Self::default();
            }
            let mut names = HashMap::<_, Vec<_>>::new();
            for name in fs::read_dir(folder)
                .into_iter()
                .flatten()
                .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            {
                names
                    .entry(composed(&name).to_lowercase())
                    .or_default()
                    .push(name);
            }
            self.names += names.len() + 1;
            self.folders.insert(folder.to_owned(), names);
        }
        let wanted = composed(wanted);
        match self
            .folders
            .get(folder)
            .and_then(|names| names.get(&wanted.to_lowercase()))
            .map_or(&[][..], Vec::as_slice)
        {
            [] => Ok(None),
            [only] => Ok(Some(only.clone())),
            several => {
                let doubt = || {
                    Error::invalid(format!(
                        "{wanted:?} could be any of {}; write it as the disk does",
                        several.join(", ")
                    ))
                };
                several
                    .iter()
                    .find(|name| composed(name) == wanted)
                    .cloned()
                    .ok_or_else(doubt)
                    .map(Some)
            }
        }
    }
}
