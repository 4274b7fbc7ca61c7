//! A workbook's cell that is merged down over several rows. The file has its value only in the first.

use std::collections::{BTreeMap, HashMap};

use calamine::Dimensions;

use super::{
    headings::{Column, Headings},
    known::{Kind, Known},
    row::{Cell, Row},
};

#[derive(Default)]
pub(super) struct MergedCells {
    /// The last line of each range, by its first line and its column.
    last_lines: HashMap<(u64, usize), u64>,
    /// By column, the value of the range in hand and its last line.
    values: BTreeMap<usize, (Cell, u64)>,
}

impl MergedCells {
    /// Of documents, only the rules are filled in: the other columns tell whether a row was imported before.
    pub fn new(ranges: &[Dimensions], headings: &Headings, kind: Kind) -> Self {
        let mut last_lines = HashMap::new();
        for range in ranges {
            let column = range.start.1 as usize;
            let is_rule = matches!(
                headings.columns.get(column),
                Some(Column::Known(
                    Known::Groups | Known::Hold | Known::RetainUntil | Known::RetainAfterClose
                ))
            );
            if is_rule || kind == Kind::Cases {
                last_lines.insert(
                    (u64::from(range.start.0) + 1, column),
                    u64::from(range.end.0) + 1,
                );
            }
        }
        Self {
            last_lines,
            values: BTreeMap::new(),
        }
    }

    /// Rows must come in order.
    pub fn fill(&mut self, row: &mut Row) {
        self.values
            .retain(|_, (_, last_line)| *last_line >= row.line);
        row.cells
            .retain(|(column, _)| !self.values.contains_key(column));
        row.cells.extend(
            self.values
                .iter()
                .map(|(column, (cell, _))| (*column, cell.clone())),
        );
        row.cells.sort_by_key(|(column, _)| *column);
        for (column, cell) in &row.cells {
            if let Some(last_line) = self.last_lines.get(&(row.line, *column)) {
                self.values.insert(*column, (cell.clone(), *last_line));
            }
        }
    }
}
