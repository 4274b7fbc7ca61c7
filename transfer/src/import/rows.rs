//! A manifest as a source of documents. It is read twice: to infer formats, and to send its rows.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufWriter, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
};

use casestore_core::{Attributes, CaseId, CaseIds, CaseKey, Error, Result};

use super::{
    files::{Listings, Root, composed, folder_of},
    identity::{Identity, Relations, RelationsBuilder},
    options::Import,
    task::Emit,
};
use crate::manifest::{Column, ColumnFormats, Headings, Kind, Known, Manifest, Row, TableStats};

pub(super) struct Table {
    pub import: Import,
    pub manifest: Manifest,
    pub headings: Headings,
    pub formats: ColumnFormats,
    pub root: Root,
    pub case_ids: CaseIds,
    /// Cases whose own rows were rejected. Their documents would start them without their groups.
    pub rejected_cases: HashSet<CaseKey>,
    relations: Relations,
}

/// Rows that are not their document's first version, waiting on the disk for their round.
pub(super) struct LaterVersions {
    file: File,
    /// Round, offset and length, with the next to go last.
    rows: Vec<(u32, u64, u32)>,
}

impl LaterVersions {
    pub fn has_more(&self) -> bool {
        !self.rows.is_empty()
    }
}

fn spool_failed(cause: impl Into<std::io::Error>) -> Error {
    Error::io(
        "cannot keep later versions in a temporary file",
        &cause.into(),
    )
}

pub(super) fn case_of<'a>(
    import: &'a Import,
    headings: &Headings,
    row: &'a Row,
) -> Option<&'a str> {
    import
        .case
        .as_ref()
        .map(CaseId::as_str)
        .or_else(|| headings.text(row, Known::Case))
}

/// What tells a row with no external ID from the others in its case.
pub(super) fn import_key(root: &Root, headings: &Headings, row: &Row) -> String {
    let text = |known| headings.text(row, known);
    match (text(Known::Id), text(Known::File)) {
        (Some(id), _) => format!("\nid\n{id}"),
        (None, Some(file)) => composed(root.relative(file).as_deref().unwrap_or(file)),
        (None, None) => composed(&format!(
            "\n{}\n{}",
            text(Known::Folder).unwrap_or_default().replace('\\', "/"),
            text(Known::Name).unwrap_or_default()
        )),
    }
}

impl Table {
    /// The first pass: learns each column's format, and which rows are the same document.
    pub fn scan(import: Import, path: PathBuf, case_ids: CaseIds) -> Result<Self> {
        let manifest = Manifest {
            path,
            options: import.manifest.clone(),
            has_case: import.case.is_some(),
            kind: import.kind(),
            text_file: import.text_file.clone(),
        };
        let metadata = std::fs::metadata(&manifest.path).map_err(|cause| {
            Error::io(
                format_args!("cannot read {}", manifest.path.display()),
                &cause,
            )
        })?;
        if !metadata.is_file() {
            return Err(
                manifest.invalid("a manifest is read twice, so it must be a file; save it as one")
            );
        }
        let root = Root::new(
            import.root.as_deref().unwrap_or(folder_of(&manifest.path)),
            import.strip_prefix.as_deref(),
        )?;

        let mut stats = TableStats::default();
        let mut relations = RelationsBuilder::default();
        let headings = manifest.read(&mut |headings, row| {
            let line = u32::try_from(row.line)
                .map_err(|_| manifest.invalid("it has more than four billion lines; split it"))?;
            if headings.is_repeated_in(&row) {
                return Ok(true);
            }
            // The cells of a misaligned row say nothing about their columns.
            if row.fault.is_none()
                && row
                    .cells
                    .iter()
                    .all(|(index, _)| *index < headings.columns.len())
            {
                stats.add(headings, &row);
            }
            let Some(case) = case_of(&import, headings, &row)
                .and_then(|case| Some(case_ids.key(&case.parse().ok()?)))
            else {
                return Ok(true);
            };
            if import.cases {
                relations.add_external(Identity::of(&case), Default::default(), line);
            } else if let Some(id) = headings.text(&row, Known::ExternalId) {
                let version = headings.text(&row, Known::Version).map(str::parse);
                // A row whose version does not parse is rejected in the second pass.
                if let Ok(version) = version.transpose() {
                    let identity = Identity::of(&(case, id));
                    relations.add_external(identity, version.unwrap_or_default(), line);
                }
            } else {
                let identity = Identity::of(&(case, import_key(&root, headings, &row)));
                relations.add_unnamed(identity, line);
            }
            Ok(true)
        })?;
        Ok(Self {
            formats: stats.infer_formats(&manifest, &headings)?,
            relations: relations.finish(),
            import,
            manifest,
            headings,
            root,
            case_ids,
            rejected_cases: HashSet::new(),
        })
    }

    /// Whether some row has this external ID in this case.
    pub fn lists(&self, case: &CaseKey, external_id: &str) -> bool {
        self.relations
            .has_external(Identity::of(&(case, external_id)))
    }

    pub fn attributes(&self, row: &Row) -> Attributes {
        let mut attributes = self.import.attributes.clone();
        for (index, cell) in &row.cells {
            if let Some(Column::Attribute { name, .. }) = self.headings.columns.get(*index) {
                attributes.insert(name.clone(), self.formats.value(*index, cell));
            }
        }
        attributes
    }

    /// The attributes that the rows speak for. A rule's heading is one, since an import without `--governance` made it so.
    pub fn attribute_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (column, heading) in self.headings.columns.iter().zip(&self.headings.written) {
            match column {
                Column::Attribute { name, .. } => names.push(name.clone()),
                Column::Known(known) if self.was_attribute(*known, heading) => {
                    names.push(heading.trim().to_owned())
                }
                _ => {}
            }
        }
        names
    }

    fn was_attribute(&self, known: Known, heading: &str) -> bool {
        let is_rule =
            self.manifest.kind == Kind::GovernedDocuments && Kind::needs_governance(heading);
        is_rule || (known == Known::TextFile && self.manifest.text_file.is_some())
    }

    /// The second pass: emits each document's first version, and spools the later ones.
    pub fn first_versions(&self, emit: Emit<'_>) -> Result<LaterVersions> {
        let mut spool = BufWriter::new(tempfile::tempfile().map_err(spool_failed)?);
        let mut rows = Vec::new();
        let mut offset = 0;
        let mut listings = Listings::default();
        self.manifest.read(&mut |_, row| {
            let relation = self.relations.of(row.line);
            if relation.round == 0 {
                return Ok(emit(self.task(row, relation, &mut listings)));
            }
            let json = serde_json::to_vec(&row).map_err(spool_failed)?;
            rows.push((relation.round, offset, json.len() as u32));
            offset += json.len() as u64;
            spool.write_all(&json).map_err(spool_failed)?;
            Ok(true)
        })?;
        rows.sort_unstable_by(|a, b| b.cmp(a));
        Ok(LaterVersions {
            file: spool
                .into_inner()
                .map_err(|cause| spool_failed(cause.into_error()))?,
            rows,
        })
    }

    /// Emits one round of later versions.
    pub fn next_versions(
        &self,
        mut later: LaterVersions,
        rejected_histories: &HashSet<Identity>,
        emit: Emit<'_>,
    ) -> Result<LaterVersions> {
        let round = later.rows.last().map(|(round, ..)| *round);
        let mut listings = Listings::default();
        while let Some((_, offset, length)) = later.rows.pop_if(|(next, ..)| Some(*next) == round) {
            let mut json = vec![0; length as usize];
            later
                .file
                .read_exact_at(&mut json, offset)
                .map_err(spool_failed)?;
            let row: Row = serde_json::from_slice(&json).map_err(spool_failed)?;
            let relation = self.relations.of(row.line);
            let mut task = self.task(row, relation, &mut listings);
            if task.outcome.is_none()
                && relation
                    .history
                    .is_some_and(|history| rejected_histories.contains(&history))
            {
                task.reject("an earlier version of this document was rejected; correct that, and import them together");
            }
            if !emit(task) {
                break;
            }
        }
        Ok(later)
    }
}
