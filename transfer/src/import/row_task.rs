//! Validates one row of a manifest, and turns it into a task.

use casestore_core::{BatchItem, Error, Governance, Result, Scalar};

use super::{
    files::{Listings, composed},
    identity::Relation,
    rows::{Table, case_of, import_key},
    task::{Origin, Outcome, Task},
    texts,
};
use crate::manifest::{Cell, Column, Known, Row, groups_in, holds_in, is_scientific};

/// A workbook keeps this many digits of a number, and has zeros for the rest.
const WORKBOOK_DIGITS: usize = 15;

const GOVERNANCE: [Known; 6] = [
    Known::RetainUntil,
    Known::RetainAfterClose,
    Known::Hold,
    Known::Comment,
    Known::ModifiedAt,
    Known::ModifiedBy,
];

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
        } else if let Err(error) = self.fill(&row, relation, listings, &mut task) {
            task.reject(error);
        }
        Task {
            origin: Origin::Row { row, relation },
            ..task
        }
    }

    fn fill(
        &self,
        row: &Row,
        relation: Relation,
        listings: &mut Listings,
        task: &mut Task,
    ) -> Result<()> {
        if self.import.cases {
            // Even a row that is rejected must say which case it was.
            task.case.get_or_insert_default().case = self
                .headings
                .text(row, Known::Case)
                .unwrap_or_default()
                .to_owned();
        }
        self.check(row, relation)?;
        self.check_ids(row)?;
        if self.import.cases {
            task.case = Some(self.case_item(row)?.into());
            return Ok(());
        }
        self.describe(row, relation, listings, task)?;
        task.former = self
            .former_item(row, relation, listings, &task.item)
            .map(Box::new);

        if !self.rejected_cases.is_empty()
            && self
                .rejected_cases
                .contains(&self.case_ids.key(&task.item.case.parse()?))
        {
            return Err(Error::invalid(
                "its case was rejected, and would be left without its rules; put that right first",
            ));
        }
        Ok(())
    }

    /// The item as a release that knew no number formats made it, unless that has the same IDs or another row's.
    fn former_item(
        &self,
        row: &Row,
        relation: Relation,
        listings: &mut Listings,
        item: &BatchItem,
    ) -> Option<BatchItem> {
        let row = row.without_formats()?;
        let mut task = Task::new(Origin::File(String::new()));
        self.describe(&row, relation, listings, &mut task).ok()?;
        let former = task.item;
        let ids = |item: &BatchItem| {
            (
                item.case.clone(),
                item.document.external_id.clone(),
                item.document.import_key.clone(),
            )
        };
        let case = self.case_ids.key(&former.case.parse().ok()?);
        let is_taken = former
            .document
            .external_id
            .as_ref()
            .is_some_and(|id| self.lists(&case, id));
        (ids(&former) != ids(item) && !is_taken).then_some(former)
    }

    /// Refuses an ID that a spreadsheet has ruined: different ones have become the same.
    fn check_ids(&self, row: &Row) -> Result<()> {
        for (known, what) in [(Known::Case, "case"), (Known::ExternalId, "external")] {
            let is_unused = known == Known::Case && self.import.case.is_some();
            let Some((_, cell)) = self.headings.cell(row, known).filter(|_| !is_unused) else {
                continue;
            };
            let text = cell.text().trim().trim_start_matches('\'');
            let is_cut = match cell {
                Cell::Exact(number) | Cell::Shown { number, .. } => {
                    self.headings.is_workbook && number.to_string().len() > WORKBOOK_DIGITS
                }
                Cell::Written(_) => false,
            };
            if is_cut || (is_scientific(text) && !self.headings.is_export()) {
                return Err(Error::invalid(format!(
                    "the {what} ID {text:?} is a long number that a spreadsheet has rounded, so its last digits are lost; \
                     export it again with that column as text"
                )));
            }
        }
        Ok(())
    }

    fn governance(&self, row: &Row) -> Result<Option<Governance>> {
        if !GOVERNANCE.into_iter().any(|known| self.headings.has(known)) {
            return Ok(None);
        }
        let stated = |known| self.headings.stated(row, known).map(str::to_owned);
        let date = |known| self.formats.date(&self.headings, row, known);
        let mut governance = Governance::default();
        governance.retain_until = date(Known::RetainUntil)?;
        governance.retain_after_close = stated(Known::RetainAfterClose);
        governance.holds = holds_in(&self.headings, row)?;
        governance.comment = self.headings.text(row, Known::Comment).map(str::to_owned);
        governance.modified_at = date(Known::ModifiedAt)?;
        governance.modified_by = self
            .headings
            .text(row, Known::ModifiedBy)
            .map(str::to_owned);
        Ok(Some(governance))
    }

    /// With no file of its own, the row has its text as its content.
    fn add_text_file(&self, row: &Row, listings: &mut Listings, task: &mut Task) -> Result<()> {
        let Some(written) = self.headings.text(row, Known::TextFile) else {
            return Ok(());
        };
        let (path, size, _) = self.root.find(&self.root.relative(written)?, listings)?;
        if self.headings.text(row, Known::File).is_none() {
            task.file = Some(path);
            task.size = size;
            task.item.media_type = Some("text/plain".to_owned());
        } else if size > texts::FILE_BYTES {
            let warning =
                "its ready-made text is too long, so the text is extracted from its file instead";
            task.warnings.push(warning.to_owned());
        } else {
            task.text_file = Some(path);
        }
        Ok(())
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
        // A case may well have nothing but its ID. A note has words.
        let is_bare = row.cells.len() == 1
            && self.headings.columns.len() > 1
            && (!self.import.cases
                || text(Known::Case).is_none_or(|case| {
                    case.split_whitespace().count() > 2 || !case.contains(char::is_alphanumeric)
                }));

        let reason = if let Some(fault) = &row.fault {
            fault.clone()
        } else if let Some((index, _)) = unheaded {
            format!(
                "column {} has a value and no heading; name the column, or quote any cell that holds the separator",
                index + 1
            )
        } else if let Some(line) = relation.duplicates
            && self.import.cases
        {
            format!("line {line} has the same case; remove one row")
        } else if let Some(line) = relation.duplicates {
            format!(
                "line {line} has the same external ID and version; number the versions, or remove one row"
            )
        } else if text(Known::Rest).is_some() {
            format!(
                "{} still has text; move it to its columns",
                self.manifest.kind.heading(Known::Rest)
            )
        } else if self.import.cases && (is_bare || text(Known::Case).is_some_and(is_total)) {
            "it looks like a note or a total, and not like a case; remove it, or give it a title"
                .to_owned()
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
        document.created_at = self.formats.date(&self.headings, row, Known::CreatedAt)?;
        document.groups = groups_in(&self.headings, row)?;
        document.attributes = self.attributes(row);
        item.governance = self.governance(row)?;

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
        self.add_text_file(row, listings, task)
    }
}
