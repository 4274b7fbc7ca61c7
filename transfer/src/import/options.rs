//! The options of an import.

use std::path::PathBuf;

use casestore_core::{Attributes, CaseId, LinkedFile};

use crate::{ManifestOptions, manifest::Kind};

/// What to import, and how. Start with [`Import::new`], set any options, and call [`Import::run`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Import {
    /// A manifest or a folder.
    pub path: PathBuf,
    /// Puts everything in this case.
    pub case: Option<CaseId>,
    /// Given to every document that has none of that name.
    pub attributes: Attributes,
    /// How to read a manifest.
    pub manifest: ManifestOptions,
    /// Where a manifest's files lie. By default, beside it.
    pub root: Option<PathBuf>,
    /// What stands for the root in a manifest's paths, such as `D:\Export`.
    pub strip_prefix: Option<String>,
    /// The content root, and any folder in it, that is the same place as the import's root.
    pub link: Option<String>,
    /// Where rejected rows go. By default, a new file beside the manifest.
    pub rejects: Option<PathBuf>,
    /// Reports what would happen, and stores nothing.
    pub dry_run: bool,
    /// The manifest lists cases, and not documents.
    pub cases: bool,
    /// Reads the headings `groups`, `retain_until`, `hold`, `comment`, `modified_at` and `modified_by` as such.
    pub governance: bool,
    /// The heading of a column of paths to ready-made text.
    pub text_file: Option<String>,
    /// Moves a document whose external ID has turned up under another case, instead of storing it again.
    pub move_documents: bool,
    /// With `move_documents`, moves a retained document too, and its retention goes along. This needs an admin.
    pub refile: bool,
}

impl Import {
    /// An import of a manifest or a folder, with the default options.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self { cases: true, .. } => Kind::Cases,
            Self {
                governance: true, ..
            } => Kind::GovernedDocuments,
            _ => Kind::Documents,
        }
    }

    /// Points an item at a file under the linked root.
    pub(super) fn linked(&self, relative: &str) -> Option<LinkedFile> {
        let link = self.link.as_deref()?.trim_end_matches('/');
        Some(match link.split_once('/') {
            Some((root, folder)) => LinkedFile::new(root, format!("{folder}/{relative}")),
            None => LinkedFile::new(link, relative),
        })
    }
}
