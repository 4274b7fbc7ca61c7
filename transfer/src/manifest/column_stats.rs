//! What the first pass over a manifest counts in each column: how its cells can be read as numbers and as dates.

use casestore_core::written::{
    dates::{self, ParsedDate},
    numbers,
};

use super::{
    headings::{Column, Headings},
    literals::{is_iso, is_nothing, is_scientific},
    row::{Cell, Row},
};
use crate::cells;

/// How the cells of one column divide between two ways of reading them.
///
/// Way 0 is a decimal point, or the day first. Way 1 is a decimal comma, or the month first.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub cells: u64,
    /// For each way, whether some cell can be read only that way.
    pub only: [bool; 2],
    /// The first cell that the two ways read differently, with its line.
    pub ambiguous: Option<(u64, String)>,
    pub has_ambiguous_comma: bool,
}

impl Tally {
    fn add<T: PartialEq>(&mut self, readings: &[Option<T>; 2], line: u64, text: &str) -> bool {
        match readings {
            [None, None] => return false,
            [Some(first), Some(second)] if first == second => {}
            [Some(_), Some(_)] => {
                self.ambiguous
                    .get_or_insert_with(|| (line, text.to_owned()));
                self.has_ambiguous_comma |= text.contains(',');
            }
            [first, _] => self.only[usize::from(first.is_none())] = true,
        }
        self.cells += 1;
        true
    }

    /// The one way that some cells need, if none needs the other.
    pub fn only_way(&self) -> Option<usize> {
        (self.only[0] != self.only[1]).then_some(usize::from(self.only[1]))
    }

    /// The way to read every cell, or `None` if each can be read only one way. `Err` has a cell in doubt.
    pub fn way(&self, chosen: Option<usize>) -> Result<Option<usize>, &(u64, String)> {
        match (chosen, self.only, &self.ambiguous) {
            (Some(way), ..) => Ok(Some(way)),
            (_, _, None) => Ok(None),
            (_, [first, second], _) if first != second => Ok(Some(usize::from(second))),
            (.., Some(ambiguous)) => Err(ambiguous),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct ColumnStats {
    pub numbers: Tally,
    pub dates: Tally,
    pub others: u64,
    /// Cells that the file itself types.
    pub typed: u64,
    /// The first cell that looks like a long number which a spreadsheet has shortened, with its line.
    pub scientific: Option<(u64, String)>,
    currency: Option<&'static str>,
    /// Set by leading zeros, which mark references, or by two currencies, whose symbols must stay.
    pub is_text: bool,
}

#[derive(Default)]
pub(crate) struct TableStats(pub(super) Vec<ColumnStats>);

/// A column such as `created_at` certainly holds dates, so there `20090314` is one too.
pub(super) fn certain_readings(text: &str) -> [Option<ParsedDate>; 2] {
    if text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) {
        dates::readings(&format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]))
    } else {
        dates::readings(text)
    }
}

impl TableStats {
    pub fn add(&mut self, headings: &Headings, row: &Row) {
        self.0.resize_with(headings.columns.len(), Default::default);
        for (index, cell) in &row.cells {
            let (Some(column), Some(stats)) =
                (headings.columns.get(*index), self.0.get_mut(*index))
            else {
                continue;
            };
            let text = cell.text().trim();
            match (column, cell) {
                (Column::Known(known), _) if known.is_date() && !is_iso(text) => {
                    stats.dates.add(&certain_readings(text), row.line, text);
                }
                (Column::Attribute { .. }, Cell::Exact(_)) => stats.typed += 1,
                (Column::Attribute { is_text: false, .. }, Cell::Written(_))
                    if !(headings.is_marked() && cells::marked_value(text).is_some()) =>
                {
                    stats.add(text, row.line, headings.is_marked());
                }
                _ => {}
            }
        }
    }
}

impl ColumnStats {
    fn add(&mut self, text: &str, line: u64, is_marked: bool) {
        if self.scientific.is_none() && is_scientific(text) {
            self.scientific = Some((line, text.to_owned()));
        }
        let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
        if is_iso(text) {
            self.dates.cells += 1;
        } else if is_digits && (text == "0" || !text.starts_with('0')) {
            self.numbers.cells += 1;
        } else if is_digits {
            self.is_text |= !is_marked;
        } else if let (readings, currency) = numbers::readings(text)
            && self.numbers.add(&readings, line, text)
        {
            self.is_text |=
                currency.is_some_and(|currency| *self.currency.get_or_insert(currency) != currency);
        } else if !self.dates.add(&dates::readings(text), line, text) && !is_placeholder(text) {
            self.others += 1;
        }
    }
}

/// What people put where there is no value. It stays, and says nothing about its column.
fn is_placeholder(text: &str) -> bool {
    is_nothing(text)
        || ["na", "tbd", "unknown", "?"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text))
}
