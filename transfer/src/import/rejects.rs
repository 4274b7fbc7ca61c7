//! The reject file: each bad row with its line and reason, in a form that imports once corrected.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use casestore_core::{Error, Result};

use super::{folder_of, identity::Standing, rows::Table};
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
        let heading = |(place, column): (usize, &Column)| match column {
            Column::Known(known) if !OWN_COLUMNS.contains(known) => {
                Some((place, known.heading().to_owned()))
            }
            Column::Attribute { name, .. } => Some((place, attribute_heading(name))),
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
            let names = (1..).map(|number| {
                folder.join(if number == 1 {
                    format!("{stem}.rejects.csv")
                } else {
                    format!("{stem}.rejects-{number}.csv")
                })
            });
            let path = names
                .into_iter()
                .find(|path| path.symlink_metadata().is_err())
                .unwrap_or_default();
            File::create_new(&path).map(|file| (path, file))
        };
        let is_writable = !fs::metadata(folder_of(manifest))?.permissions().readonly();
        is_writable
            .then(|| create_in(manifest.parent()?).ok())
            .flatten()
            .map_or_else(|| create_in(Path::new("")), Ok)
    }

    pub fn is_kept(&self) -> bool {
        !self.table.import.dry_run || self.table.import.rejects.is_some()
    }

    pub fn add(&mut self, row: &Row, standing: &Standing, reason: &str) -> Result<()> {
        let Table {
            headings,
            conventions,
            ..
        } = self.table.as_ref();
        if !self.is_kept() {
            return Ok(());
        }
        let cell = |place: usize| {
            let (_, cell) = row.cells.iter().find(|(column, _)| *column == place)?;
            Some(match &headings.columns[place] {
                Column::Known(known) => {
                    let text = headings.text(row, *known)?;
                    let date = (*known == Known::CreatedAt)
                        .then(|| conventions.created_at(place, text).ok())
                        .flatten();
                    date.map_or_else(|| cells::inert(text), |date| date.to_string())
                }
                _ => cells::of_value(&conventions.value(place, cell)),
            })
        };
        let strays = row.cells.iter().filter(|(place, _)| {
            headings
                .columns
                .get(*place)
                .is_none_or(|column| *column == Column::Unnamed)
        });
        let rest = headings
            .text(row, Known::Rest)
            .into_iter()
            .chain(strays.map(|(_, cell)| cell.text()))
            .collect::<Vec<_>>()
            .join(" | ");
        let own = [
            row.line.to_string(),
            cells::inert(reason),
            standing.occurrence.to_string(),
            cells::inert(&rest),
        ];
        let record: Vec<_> = self
            .columns
            .iter()
            .map(|(place, _)| cell(*place).unwrap_or_default())
            .chain(own)
            .collect();

        let (path, mut writer) = match self.file.take() {
            Some(file) => file,
            None => {
                let (path, file) = self.create().map_err(failed)?;
                let mut writer = cells::writer(file).map_err(failed)?;
                writer
                    .write_record(
                        self.columns
                            .iter()
                            .map(|(_, heading)| heading.as_str())
                            .chain(OWN_COLUMNS.map(Known::heading)),
                    )
                    .map_err(failed)?;
                (path, writer)
            }
        };
        writer.write_record(record).map_err(failed)?;
        self.file = Some((path, writer));
        Ok(())
    }

    pub fn finish(self) -> Result<Option<PathBuf>> {
        self.file
            .map(|(path, mut writer)| writer.flush().map(|()| path).map_err(failed))
            .transpose()
    }
}
