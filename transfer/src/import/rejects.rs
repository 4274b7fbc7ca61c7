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
    manifest::{Column, Known, Row, attribute_heading},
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
        let heading = |(index, column): (usize, &Column)| match column {
            Column::Known(known) if !OWN_COLUMNS.contains(known) => {
                Some((index, known.heading().to_owned()))
            }
            Column::Attribute { name, .. } => Some((index, attribute_heading(name))),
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
                Column::Known(known) => {
                    let text = headings.text(row, *known)?;
                    if *known == Known::CreatedAt
                        && let Ok(date) = formats.created_at(index, text)
                    {
                        date.to_string()
                    } else {
                        cells::inert(text)
                    }
                }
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
            .chain(own)
            .collect()
    }

    /// Creates the file, and writes its header.
    fn start_file(&self) -> Result<(PathBuf, csv::Writer<File>)> {
        let (path, file) = self.create().map_err(failed)?;
        let mut writer = cells::writer(file).map_err(failed)?;
        let headings = self
            .columns
            .iter()
            .map(|(_, heading)| heading.as_str())
            .chain(OWN_COLUMNS.map(Known::heading));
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
