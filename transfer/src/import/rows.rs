//! A manifest as a source of documents. It is read once to be understood, and again to be sent.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufWriter, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
};

use casestore_core::{CaseId, CaseIds, Error, Result, Scalar};

use super::{
    Import, Offer, Origin, Task, Verdict,
    files::{Listings, Root, composed},
    folder_of,
    identity::{Census, Identity, Standing, Standings},
};
use crate::manifest::{Column, Conventions, Evidence, Headings, Known, Manifest, Row};

pub(super) struct Table {
    pub import: Import,
    pub manifest: Manifest,
    pub headings: Headings,
    pub conventions: Conventions,
    root: Root,
    standings: Standings,
}

/// Rows that are not their document's first version, waiting on the disk for their round.
pub(super) struct Later {
    file: File,
    /// Round, offset and length, with the next to go last.
    rows: Vec<(u32, u64, u32)>,
}

impl Later {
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

fn case_of<'a>(import: &'a Import, headings: &Headings, row: &'a Row) -> Option<&'a str> {
    import
        .case
        .as_ref()
        .map(CaseId::as_str)
        .or_else(|| headings.text(row, Known::Case))
}

/// What tells a row with no external ID from the others in its case.
fn description(root: &Root, headings: &Headings, row: &Row) -> String {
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
    pub fn survey(import: Import, path: PathBuf, case_ids: CaseIds) -> Result<Self> {
        let manifest = Manifest {
            path,
            options: import.manifest.clone(),
            has_case: import.case.is_some(),
        };
        std::fs::metadata(&manifest.path)
            .map_err(|cause| {
                Error::io(
                    format_args!("cannot read {}", manifest.path.display()),
                    &cause,
                )
            })?
            .is_file()
            .then_some(())
            .ok_or_else(|| {
                manifest.refusal("a manifest is read twice, so it must be a file; save it as one")
            })?;
        let root = Root::new(
            import.root.as_deref().unwrap_or(folder_of(&manifest.path)),
            import.strip_prefix.as_deref(),
        )?;
        let mut evidence = Evidence::default();
        let mut census = Census::default();
        let headings = manifest.read(&mut |headings, row| {
            let line = u32::try_from(row.line)
                .map_err(|_| manifest.refusal("it has more than four billion lines; split it"))?;
            if headings.is_repeated_in(&row) {
                return Ok(true);
            }
            // The cells of a row that has slipped say nothing about their columns.
            if row.fault.is_none()
                && row
                    .cells
                    .iter()
                    .all(|(place, _)| *place < headings.columns.len())
            {
                evidence.add(headings, &row);
            }
            let Some(case) = case_of(&import, headings, &row)
                .and_then(|case| Some(case_ids.key(&case.parse().ok()?)))
            else {
                return Ok(true);
            };
            match (
                headings.text(&row, Known::ExternalId),
                headings
                    .text(&row, Known::Version)
                    .map(str::parse)
                    .transpose(),
            ) {
                (Some(id), Ok(version)) => census.add_external(
                    Identity::of(&(case, id)),
                    version.unwrap_or_default(),
                    line,
                ),
                (Some(_), Err(_)) => {}
                (None, _) => census.add_unnamed(
                    Identity::of(&(case, description(&root, headings, &row))),
                    line,
                ),
            }
            Ok(true)
        })?;
        Ok(Self {
            conventions: evidence.settle(&manifest, &headings)?,
            standings: census.finish(),
            import,
            manifest,
            headings,
            root,
        })
    }

    pub fn attribute_names(&self) -> Vec<String> {
        self.headings
            .columns
            .iter()
            .filter_map(|column| {
                if let Column::Attribute { name, .. } = column {
                    Some(name.clone())
                } else {
                    None
                }
            })
            .collect()
    }

    pub fn first_versions(&self, offer: Offer<'_>) -> Result<Later> {
        let mut spool = BufWriter::new(tempfile::tempfile().map_err(spool_failed)?);
        let mut rows = Vec::new();
        let mut offset = 0;
        let mut listings = Listings::default();
        self.manifest.read(&mut |_, row| {
            let standing = self.standings.of(row.line);
            if standing.round == 0 {
                return Ok(offer(self.task(row, standing, &mut listings)));
            }
            let json = serde_json::to_vec(&row).map_err(spool_failed)?;
            rows.push((standing.round, offset, json.len() as u32));
            offset += json.len() as u64;
            spool.write_all(&json).map(|()| true).map_err(spool_failed)
        })?;
        rows.sort_unstable_by(|a, b| b.cmp(a));
        Ok(Later {
            file: spool
                .into_inner()
                .map_err(|cause| spool_failed(cause.into_error()))?,
            rows,
        })
    }

    pub fn next_versions(
        &self,
        mut later: Later,
        broken: &HashSet<Identity>,
        offer: Offer<'_>,
    ) -> Result<Later> {
        let round = later.rows.last().map(|(round, ..)| *round);
        let mut listings = Listings::default();
        while let Some((_, offset, length)) = later.rows.pop_if(|(next, ..)| Some(*next) == round) {
            let mut json = vec![0; length as usize];
            later
                .file
                .read_exact_at(&mut json, offset)
                .map_err(spool_failed)?;
            let row: Row = serde_json::from_slice(&json).map_err(spool_failed)?;
            let standing = self.standings.of(row.line);
            let mut task = self.task(row, standing, &mut listings);
            if task.verdict.is_none()
                && standing
                    .history
                    .is_some_and(|history| broken.contains(&history))
            {
                task.reject("an earlier version of this document was rejected; correct that, and import them together");
            }
            if !offer(task) {
                break;
            }
        }
        Ok(later)
    }

    fn task(&self, row: Row, mut standing: Standing, listings: &mut Listings) -> Task {
        if let Some(occurrence) = self
            .headings
            .text(&row, Known::Occurrence)
            .and_then(|text| text.parse().ok())
        {
            standing.occurrence = occurrence;
        }
        let mut task = Task::new(Origin::File(String::new()));
        match self.headings.is_repeated_in(&row) {
            true => task.verdict = Some(Verdict::Skipped("it repeats the header")),
            false => self
                .describe(&row, standing, listings, &mut task)
                .unwrap_or_else(|error| task.reject(error)),
        }
        Task {
            origin: Origin::Row { row, standing },
            ..task
        }
    }

    fn check(&self, row: &Row, standing: Standing) -> Result<()> {
        let text = |known| self.headings.text(row, known);
        let is_anonymous = [Known::File, Known::Name, Known::ExternalId]
            .into_iter()
            .all(|known| text(known).is_none());
        let is_total = |case: &str| {
            ["total", "totals", "grand total", "subtotal", "sum"]
                .contains(&case.trim_end_matches(':').to_lowercase().as_str())
        };
        let stray = row.cells.iter().find(|(place, _)| {
            self.headings
                .columns
                .get(*place)
                .is_none_or(|column| *column == Column::Unnamed)
        });
        let is_bare = row.cells.len() == 1 && self.headings.columns.len() > 1;
        Err(Error::invalid(match (&row.fault, stray, standing.duplicates) {
            (Some(fault), ..) => fault.clone(),
            (_, Some((place, _)), _) => format!(
                "column {} has a value and no heading; name the column, or quote any cell that holds the separator",
                place + 1
            ),
            (.., Some(line)) => {
                format!("line {line} has the same external ID and version; number the versions, or remove one row")
            }
            _ if text(Known::Rest).is_some() => {
                format!("{} still has text; move it to its columns", Known::Rest.heading())
            }
            _ if is_anonymous && (is_bare || text(Known::Case).is_some_and(is_total)) => {
                "it has no file, name or external ID, and looks like a note or a total; name it or remove it".to_owned()
            }
            _ => return Ok(()),
        }))
    }

    fn describe(
        &self,
        row: &Row,
        standing: Standing,
        listings: &mut Listings,
        task: &mut Task,
    ) -> Result<()> {
        self.check(row, standing)?;
        let text = |known| self.headings.text(row, known);
        let owned = |known| text(known).map(str::to_owned);
        let item = &mut task.item;
        let relative = text(Known::File)
            .map(|file| self.root.relative(file))
            .transpose()?;
        if let Some(relative) = &relative {
            match self.root.find(relative, listings) {
                Ok((path, size, spelled)) => {
                    (item.link, task.size) = (self.import.linked(&spelled), size);
                    task.file = item.link.is_none().then_some(path);
                }
                // Only the server need be able to see a linked file.
                Err(_) if self.import.link.is_some() => item.link = self.import.linked(relative),
                Err(error) => return Err(error),
            }
        }
        item.case = case_of(&self.import, &self.headings, row)
            .ok_or_else(|| Error::invalid("the case is empty; give one"))?
            .to_owned();
        (item.sha256, item.media_type) = (
            owned(Known::Sha256).filter(|_| relative.is_some()),
            owned(Known::MediaType),
        );
        item.exported_id = text(Known::Id).map(str::parse).transpose()?;

        let document = &mut item.document;
        let file_name = || relative.as_deref()?.rsplit('/').next().map(composed);
        document.name = Some(
            owned(Known::Name)
                .or_else(file_name)
                .or_else(|| owned(Known::ExternalId))
                .unwrap_or_else(|| "untitled".to_owned()),
        );
        document.folder = text(Known::Folder).map(|folder| {
            if self.headings.has(Known::Id) {
                folder.to_owned()
            } else {
                folder.replace('\\', "/")
            }
        });
        (document.external_id, document.created_by) =
            (owned(Known::ExternalId), owned(Known::CreatedBy));
        if let Some(((place, _), written)) = self
            .headings
            .cell(row, Known::CreatedAt)
            .zip(text(Known::CreatedAt))
        {
            document.created_at = Some(self.conventions.created_at(place, written)?);
        }
        if let Some(groups) = text(Known::Groups) {
            document.groups = serde_json::from_str(groups)
                .map_err(|_| Error::invalid("write the groups like [\"legal\"]"))?;
        }
        document.attributes = self.import.attributes.clone();
        for (place, cell) in &row.cells {
            if let Some(Column::Attribute { name, .. }) = self.headings.columns.get(*place) {
                document
                    .attributes
                    .insert(name.clone(), self.conventions.value(*place, cell));
            }
        }
        if document.external_id.is_some() {
            item.version = text(Known::Version).map(str::parse).transpose()?;
        } else {
            let again = if standing.occurrence > 0 {
                format!("\n{}", standing.occurrence)
            } else {
                String::new()
            };
            document.import_key = Some(description(&self.root, &self.headings, row) + &again);
            // With nothing to tie versions together, the number is kept as a fact about the row.
            document.attributes.extend(
                text(Known::Version)
                    .map(|version| ("version".to_owned(), Scalar::typed(version).into())),
            );
        }
        Ok(())
    }
}
