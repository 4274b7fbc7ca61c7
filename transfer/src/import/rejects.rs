//! The reject file: each bad row with its line and reason, in a form that imports once corrected.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use casestore_core::{Error, Result};

use super::{files::folder_of, identity::Relation, rows::Table};
use crate::{
    cells,
    manifest::{Column, Kind, Known, Row, attribute_heading},
};

const OWN_COLUMNS: [Known; 4] = [Known::Line, Known::Reason, Known::Occurrence, Known::Rest];

pub(super) struct Rejects {
    table: Arc<Table>,
    /// Each kept column's number and heading.
    columns: Vec<(usize, String)>,
    /// Made at the first bad row.
    file: Option<(PathBuf, csv::Writer<File>)>,
}

fn failed(cause: impl Into<io::Error>) -> Error {
    Error::io(
        "cannot write the reject file (name another with --rejects)",
        &cause.into(),
    )
}

impl Rejects {
    pub fn new(table: Arc<Table>) -> Self {
        let kind = table.manifest.kind;
        let heading = |(index, column): (usize, &Column)| match column {
            Column::Known(known) if !OWN_COLUMNS.contains(known) && *known != Known::RowKind => {
                Some((index, kind.heading(*known).to_owned()))
            }
            Column::Attribute { name, .. } => Some((index, attribute_heading(name, kind))),
            _ => None,
        };
        Self {
            columns: table
                .headings
                .columns
                .iter()
                .enumerate()
                .filter_map(heading)
                .collect(),
            table,
            file: None,
        }
    }

    /// Beside the manifest if that can be written, and never over an earlier one that someone may be correcting.
    fn create(&self) -> io::Result<(PathBuf, File)> {
        let manifest = &self.table.manifest.path;
        if let Some(path) = &self.table.import.rejects {
            if path.canonicalize().ok() == Some(manifest.canonicalize()?) {
                return Err(io::Error::other("it is the manifest itself"));
            }
            return Ok((path.clone(), File::create(path)?));
        }
        let stem = manifest.file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.split(".rejects").next().unwrap_or_default();
        let create_in = |folder: &Path| {
            let mut path = folder.join(format!("{stem}.rejects.csv"));
            let mut number = 1;
            while path.symlink_metadata().is_ok() {
                number += 1;
                path = folder.join(format!("{stem}.rejects-{number}.csv"));
            }
            File::create_new(&path).map(|file| (path, file))
        };

        let is_writable = !fs::metadata(folder_of(manifest))?.permissions().readonly();
        if is_writable
            && let Some(folder) = manifest.parent()
            && let Ok(created) = create_in(folder)
        {
            return Ok(created);
        }
        create_in(Path::new(""))
    }

    pub fn is_kept(&self) -> bool {
        !self.table.import.dry_run || self.table.import.rejects.is_some()
    }

    pub fn add(&mut self, row: &Row, relation: &Relation, reason: &str) -> Result<()> {
        if !self.is_kept() {
            return Ok(());
        }
        let record = self.record(row, relation, reason);
        let (path, mut writer) = match self.file.take() {
            Some(file) => file,
            None => self.start_file()?,
        };
        writer.write_record(record).map_err(failed)?;
        self.file = Some((path, writer));
        Ok(())
    }

    /// The row's cells, and then those of [`OWN_COLUMNS`].
    fn record(&self, row: &Row, relation: &Relation, reason: &str) -> Vec<String> {
        let Table {
            headings, formats, ..
        } = self.table.as_ref();
        let cell = |index: usize| {
            let (_, cell) = row.cells.iter().find(|(column, _)| *column == index)?;
            Some(match &headings.columns[index] {
                Column::Known(known) => self.known_cell(row, *known)?,
                _ => cells::of_value(&formats.value(index, cell)),
            })
        };

        let unheaded = row.cells.iter().filter(|(index, _)| {
            headings
                .columns
                .get(*index)
                .is_none_or(|column| *column == Column::Unnamed)
        });
        let rest = headings
            .text(row, Known::Rest)
            .into_iter()
            .chain(unheaded.map(|(_, cell)| cell.text()))
            .collect::<Vec<_>>()
            .join(" | ");
        let own = [
            row.line.to_string(),
            cells::inert(reason),
            relation.occurrence.to_string(),
            cells::inert(&rest),
        ];
        self.columns
            .iter()
            .map(|(index, _)| cell(*index).unwrap_or_default())
            .chain(self.row_kind().map(|_| "case".to_owned()))
            .chain(own)
            .collect()
    }

    /// A date is written in full, since the few that are rejected could be read in another order.
    fn known_cell(&self, row: &Row, known: Known) -> Option<String> {
        let Table {
            headings, formats, ..
        } = self.table.as_ref();
        if known.is_date()
            && let Ok(Some(date)) = formats.date(headings, row, known)
        {
            return Some(date.to_string());
        }
        match headings.list(row, known) {
            Some(items) if matches!(known, Known::Groups | Known::Hold) => {
                serde_json::to_string(&items).ok()
            }
            _ => headings.text(row, known).map(cells::inert),
        }
    }

    /// Marks a file of cases, so that it is not imported as documents.
    fn row_kind(&self) -> Option<Known> {
        (self.table.manifest.kind == Kind::Cases).then_some(Known::RowKind)
    }

    /// Creates the file, and writes its header.
    fn start_file(&self) -> Result<(PathBuf, csv::Writer<File>)> {
        let (path, file) = self.create().map_err(failed)?;
        let mut writer = cells::writer(file).map_err(failed)?;
        let headings = self
            .columns
            .iter()
            .map(|(_, heading)| heading.as_str())
            .chain(
                self.row_kind()
                    .into_iter()
                    .chain(OWN_COLUMNS)
                    .map(|known| self.table.manifest.kind.heading(known)),
            );
        writer.write_record(headings).map_err(failed)?;
        Ok((path, writer))
    }

    pub fn finish(self) -> Result<Option<PathBuf>> {
        let Some((path, mut writer)) = self.file else {
            return Ok(None);
        };
        writer.flush().map_err(failed)?;
        Ok(Some(path))
    }
}
