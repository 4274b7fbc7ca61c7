//! A table whose rows wait on the disk until every attribute's column is known.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufReader, BufWriter, Seek, Write},
};

use casestore_core::{Attributes, Error, Hold, ImportedHold, Result};
use serde::Serialize;

use crate::{
    cells,
    manifest::{Kind, Known, attribute_heading},
};

pub(super) struct SpooledTable {
    kind: Kind,
    columns: &'static [Known],
    attributes: BTreeSet<String>,
    rows: BufWriter<File>,
}

pub(super) fn failed(cause: impl Into<io::Error>) -> Error {
    Error::io("cannot write the export's manifest", &cause.into())
}

/// A list as JSON, or no cell if it is empty.
pub(super) fn list_cell(items: &[impl Serialize]) -> Result<Option<String>> {
    (!items.is_empty())
        .then(|| serde_json::to_string(items))
        .transpose()
        .map_err(failed)
}

pub(super) fn holds_cell(holds: &[Hold]) -> Result<Option<String>> {
    list_cell(&holds.iter().map(ImportedHold::from).collect::<Vec<_>>())
}

impl SpooledTable {
    pub fn new(kind: Kind, columns: &'static [Known]) -> Result<Self> {
        Ok(Self {
            kind,
            columns,
            attributes: BTreeSet::new(),
            rows: BufWriter::new(tempfile::tempfile().map_err(failed)?),
        })
    }

    /// `known` has a cell for each of the table's columns.
    pub fn add(&mut self, known: &[Option<String>], attributes: &Attributes) -> Result<()> {
        self.attributes.extend(attributes.keys().cloned());
        serde_json::to_writer(&mut self.rows, &(known, attributes)).map_err(failed)
    }

    /// Writes it as CSV.
    pub fn write(self, to: impl Write) -> Result<()> {
        let mut rows = self
            .rows
            .into_inner()
            .map_err(|cause| failed(cause.into_error()))?;
        rows.rewind().map_err(failed)?;
        let mut table = cells::writer(to).map_err(failed)?;
        let known = self
            .columns
            .iter()
            .map(|known| self.kind.heading(*known).to_owned());
        let attributes = self
            .attributes
            .iter()
            .map(|name| attribute_heading(name, self.kind));
        table
            .write_record(known.chain(attributes))
            .map_err(failed)?;

        for row in serde_json::Deserializer::from_reader(BufReader::new(rows)).into_iter() {
            let (known, values): (Vec<Option<String>>, Attributes) = row.map_err(failed)?;
            let known = known.iter().map(|text| text.as_deref().map(cells::inert));
            let attributes = self
                .attributes
                .iter()
                .map(|name| values.get(name).map(cells::of_value));
            let record = known.chain(attributes).map(Option::unwrap_or_default);
            table.write_record(record).map_err(failed)?;
        }
        table.flush().map_err(failed)
    }
}
