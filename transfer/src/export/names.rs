//! Paths that any file system takes, and that never collide on one.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use casestore_core::shown::is_direction_control;
use icu_normalizer::ComposingNormalizerBorrowed;

const NAME_BYTES: usize = 120;
const FOLDER_BYTES: usize = 60;
const MAX_DEPTH: usize = 8;
const WINDOWS_DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

#[derive(Default)]
pub(super) struct Names {
    /// Keyed by a hash of the case-folded path. A collision only gives one path a needless number.
    taken: HashMap<u64, Taken>,
    hasher: RandomState,
}

#[derive(Default)]
struct Taken {
    is_folder: bool,
    /// How many numbered variants of it have been tried.
    variants: u32,
}

/// A name's stem and extension.
fn safe(name: &str, max_bytes: usize) -> (String, String) {
    let is_forbidden = |c: char| {
        c.is_control()
            || "<>:\"/\\|?*".contains(c)
            || matches!(c, '\u{200B}'..='\u{200F}')
            || is_direction_control(c)
    };
    let name = ComposingNormalizerBorrowed::new_nfc()
        .normalize(name)
        .replace(is_forbidden, "_");
    let name = name.trim_matches([' ', '.']);
    let dot = name.rfind('.').filter(|dot| name.len() - dot <= 12);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let stem = stem[..stem.floor_char_boundary(max_bytes)].trim_end_matches([' ', '.']);

    let first = stem
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_end()
        .to_lowercase();
    let is_port = (first.starts_with("com") || first.starts_with("lpt"))
        && first.chars().count() == 4
        && first.ends_with(char::is_numeric);
    let prefix = if stem.is_empty() || is_port || WINDOWS_DEVICES.contains(&first.as_str()) {
        "_"
    } else {
        ""
    };
    (format!("{prefix}{stem}"), extension.to_owned())
}

impl Names {
    pub fn path(&mut self, case: &str, folder: Option<&str>, name: &str) -> String {
        let folders = [case]
            .into_iter()
            .chain(folder.into_iter().flat_map(|folder| folder.split('/')))
            .take(MAX_DEPTH);
        let mut parent = "files".to_owned();
        for folder in folders {
            parent = self.reserve(&parent, safe(folder, FOLDER_BYTES), true);
        }
        self.reserve(&parent, safe(name, NAME_BYTES), false)
    }

    fn reserve(
        &mut self,
        parent: &str,
        (stem, extension): (String, String),
        is_folder: bool,
    ) -> String {
        let key = |path: &str| self.hasher.hash_one(path.to_uppercase().to_lowercase());
        let plain = format!("{parent}/{stem}{extension}");
        let first = key(&plain);
        let mut path = plain;
        let mut variants = match self.taken.get(&first) {
            Some(taken) if !is_folder => taken.variants,
            _ => 0,
        };
        while self
            .taken
            .get(&key(&path))
            .is_some_and(|taken| !(is_folder && taken.is_folder))
        {
            variants += 1;
            path = format!("{parent}/{stem} ({}){extension}", variants + 1);
        }
        self.taken.entry(key(&path)).or_default().is_folder = is_folder;
        self.taken
            .entry(first)
            .and_modify(|taken| taken.variants = taken.variants.max(variants));
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_safe_and_never_collide() {
        let mut names = Names::default();
        let cases = [
            (None, "a.pdf", "a.pdf"),
            (None, "A.PDF", "A (2).PDF"),
            (None, "a (2).pdf", "a (2) (2).pdf"),
            (Some("a.pdf"), "x", "a (3).pdf/x"),
            (Some("a.pdf"), "y", "a (3).pdf/y"),
            (Some("../.."), "..", "_/_/_"),
            (None, "CON.txt", "_CON.txt"),
            (None, "c:\\x?.txt ", "c__x_.txt"),
        ];
        for (folder, name, expected) in cases {
            assert_eq!(
                names.path("24/CV", folder, name),
                format!("files/24_CV/{expected}")
            );
        }
        assert!(names.path("c", None, &"é".repeat(500)).len() < 200);
    }
}
