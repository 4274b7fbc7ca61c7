//! Validates one row of a manifest, and turns it into a task.

use casestore_core::{Error, Result, Scalar};

use super::{
    files::{Listings, composed},
    identity::Relation,
    rows::{Table, case_of, import_key},
    task::{Origin, Outcome, Task},
};
use crate::manifest::{Column, Known, Row};

impl Table {
    pub fn task(&self, row: Row, mut relation: Relation, listings: &mut Listings) -> Task {
        if let Some(occurrence) = self
            .headings
            .text(&row, Known::Occurrence)
            .and_then(|text| text.parse().ok())
        {
            relation.occurrence = occurrence;
        }
        let mut task = Task::new(Origin::File(String::new()));
        if self.headings.is_repeated_in(&row) {
            task.outcome = Some(Outcome::Skipped("it repeats the header"));
        } else if let Err(error) = self.describe(&row, relation, listings, &mut task) {
            task.reject(error);
        }
        Task {
            origin: Origin::Row { row, relation },
            ..task
        }
    }

    fn check(&self, row: &Row, relation: Relation) -> Result<()> {
        let text = |known| self.headings.text(row, known);
        let is_anonymous = [Known::File, Known::Name, Known::ExternalId]
            .into_iter()
            .all(|known| text(known).is_none());
        let is_total = |case: &str| {
            ["total", "totals", "grand total", "subtotal", "sum"]
                .contains(&case.trim_end_matches(':').to_lowercase().as_str())
        };
        let unheaded = row.cells.iter().find(|(index, _)| {
            self.headings
                .columns
                .get(*index)
                .is_none_or(|column| *column == Column::Unnamed)
        });
        let is_bare = row.cells.len() == 1 && self.headings.columns.len() > 1;

        let reason = if let Some(fault) = &row.fault {
            fault.clone()
        } else if let Some((index, _)) = unheaded {
            format!(
                "column {} has a value and no heading; name the column, or quote any cell that holds the separator",
                index + 1
            )
        } else if let Some(line) = relation.duplicates {
            format!(
                "line {line} has the same external ID and version; number the versions, or remove one row"
            )
        } else if text(Known::Rest).is_some() {
            format!(
                "{} still has text; move it to its columns",
                Known::Rest.heading()
            )
        } else if is_anonymous && (is_bare || text(Known::Case).is_some_and(is_total)) {
            "it has no file, name or external ID, and looks like a note or a total; name it or remove it".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::invalid(reason))
    }

    fn describe(
        &self,
        row: &Row,
        relation: Relation,
        listings: &mut Listings,
        task: &mut Task,
    ) -> Result<()> {
        self.check(row, relation)?;
        let text = |known| self.headings.text(row, known);
        let owned = |known| text(known).map(str::to_owned);

        let item = &mut task.item;
        let relative = text(Known::File)
            .map(|file| self.root.relative(file))
            .transpose()?;
        if let Some(relative) = &relative {
            match self.root.find(relative, listings) {
                Ok((path, size, spelled)) => {
                    item.link = self.import.linked(&spelled);
                    task.size = size;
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
        item.sha256 = owned(Known::Sha256).filter(|_| relative.is_some());
        item.media_type = owned(Known::MediaType);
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
        document.external_id = owned(Known::ExternalId);
        document.created_by = owned(Known::CreatedBy);
        if let Some((index, _)) = self.headings.cell(row, Known::CreatedAt)
            && let Some(written) = text(Known::CreatedAt)
        {
            document.created_at = Some(self.formats.created_at(index, written)?);
        }
        if let Some(groups) = text(Known::Groups) {
            document.groups = serde_json::from_str(groups)
                .map_err(|_| Error::invalid("write the groups like [\"legal\"]"))?;
        }

        document.attributes = self.import.attributes.clone();
        for (index, cell) in &row.cells {
            if let Some(Column::Attribute { name, .. }) = self.headings.columns.get(*index) {
                document
                    .attributes
                    .insert(name.clone(), self.formats.value(*index, cell));
            }
        }

        if document.external_id.is_some() {
            item.version = text(Known::Version).map(str::parse).transpose()?;
        } else {
            let suffix = if relation.occurrence > 0 {
                format!("\n{}", relation.occurrence)
            } else {
                String::new()
            };
            document.import_key = Some(import_key(&self.root, &self.headings, row) + &suffix);
            // With nothing to tie versions together, the number is kept as a fact about the row.
            if let Some(version) = text(Known::Version) {
                document
                    .attributes
                    .insert("version".to_owned(), Scalar::typed(version).into());
            }
        }
        Ok(())
    }
}
