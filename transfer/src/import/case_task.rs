//! Turns one row of a file of cases into an item.

use casestore_core::{CaseItem, Error, Result};

use super::rows::Table;
use crate::manifest::{Known, Row, groups_in, holds_in, status_in};

impl Table {
    pub fn case_item(&self, row: &Row) -> Result<CaseItem> {
        let text = |known| self.headings.text(row, known).map(str::to_owned);
        let date = |known| self.formats.date(&self.headings, row, known);
        let mut item = CaseItem::default();
        item.case =
            text(Known::Case).ok_or_else(|| Error::invalid("the case is empty; give one"))?;
        // A spreadsheet wraps a long title over several lines.
        item.title = text(Known::Title)
            .map(|title| title.replace("\r\n", " ").replace(['\n', '\r', '\t'], " "));
        item.attributes = self.attributes(row);
        item.groups = groups_in(&self.headings, row)?;
        item.status = status_in(&self.headings, row)?;
        item.created_at = date(Known::CreatedAt)?;
        item.closed_at = date(Known::ClosedAt)?;
        item.retain_until = date(Known::RetainUntil)?;
        item.retain_after_close = self
            .headings
            .stated(row, Known::RetainAfterClose)
            .map(str::to_owned);
        item.holds = holds_in(&self.headings, row)?;
        Ok(item)
    }
}
