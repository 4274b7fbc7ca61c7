//! A report's rows while they are being added up.

use casestore_core::{Error, Result, limits, query::Column};
use foldhash::HashMap;

use super::{
    Label, Labels, Quantity,
    figures::{Figures, Scaled},
};

/// The rows of labels below this are found by a table.
const NEAR: usize = 128;

/// A report under way, to which an engine adds each match.
pub struct Totals {
    pub(crate) groupings: Vec<Labels>,
    pub(crate) measures: Vec<Measure>,
    pub(super) documents: u64,
    /// Each row's place in `counts`.
    pub(super) rows: HashMap<(Label, Label), usize>,
    pub(super) counts: Vec<u64>,
}

/// A field that is added up, or whose extremes are wanted.
pub(crate) struct Measure {
    pub column: Column,
    pub(super) is_added: bool,
    pub(super) has_extremes: bool,
    /// One for each row.
    pub(super) figures: Vec<Figures>,
    /// Likewise, until [`Totals::finish`] moves them into `figures`.
    scaled: Vec<Scaled>,
    /// How many values were of no use, and how many there were.
    pub(super) unusable: u64,
    pub(super) values: u64,
    pub(super) has_overflowed: bool,
}

impl Measure {
    pub(super) fn new(column: Column) -> Self {
        Self {
            column,
            is_added: false,
            has_extremes: false,
            figures: Vec::new(),
            scaled: Vec::new(),
            unusable: 0,
            values: 0,
            has_overflowed: false,
        }
    }

    /// Adds each [scaled](Quantity::scaled) amount to its row.
    pub fn add_scaled(&mut self, amounts: impl Iterator<Item = (usize, i64)>) {
        self.scaled.resize(self.figures.len(), Scaled::EMPTY);
        for (row, amount) in amounts {
            self.scaled[row].add(amount);
            self.values += 1;
        }
    }

    /// Adds one value of a document to each of that document's rows.
    pub fn add(&mut self, rows: &[usize], quantity: Quantity) {
        self.values += 1;
        match quantity {
            Quantity::Number(number, times) if self.is_added => {
                for row in rows {
                    self.has_overflowed |= !self.figures[*row].add(number, times);
                }
            }
            Quantity::Number(..) => {}
            Quantity::Date(..) => self.unusable += u64::from(self.is_added),
            Quantity::Other => self.unusable += 1,
        }
        if self.has_extremes && quantity != Quantity::Other {
            rows.iter()
                .for_each(|row| self.figures[*row].widen(quantity));
        }
    }
}

impl Totals {
    pub(super) fn new(groupings: Vec<Labels>, measures: Vec<Measure>) -> Self {
        Self {
            groupings,
            measures,
            documents: 0,
            rows: HashMap::default(),
            counts: Vec::new(),
        }
    }

    /// The columns whose values it needs.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        let grouped = self.groupings.iter().map(|labels| &labels.column);
        grouped.chain(self.measures.iter().map(|measure| &measure.column))
    }

    /// Adds a document, by all its stored values in those columns. It fails once there are too many rows.
    pub fn add(&mut self, values: &[&str]) -> Result<()> {
        let values_in = |column: &Column| {
            let values = values
                .iter()
                .filter(|value| value.starts_with(&column.prefix));
            values.copied().collect::<Vec<_>>()
        };
        let mut labels = [Vec::new(), Vec::new()];
        for (grouping, labels) in self.groupings.iter_mut().zip(&mut labels) {
            labels.extend(
                values_in(&grouping.column)
                    .iter()
                    .map(|value| grouping.of(value)),
            );
        }
        let mut rows = Vec::new();
        self.count(&mut labels, &mut rows);
        for measure in &mut self.measures {
            for value in values_in(&measure.column) {
                measure.add(&rows, Quantity::parse(value));
            }
        }
        self.check_size()
    }

    /// Counts a document under each pair of its labels, and gives those rows in `rows`.
    pub(crate) fn count(&mut self, labels: &mut [Vec<Label>; 2], rows: &mut Vec<usize>) {
        for labels in labels.iter_mut().filter(|labels| labels.len() != 1) {
            // Two dates of a list may lie in one month.
            labels.sort_unstable();
            labels.dedup();
            labels.retain(|label| *label != Label::NONE);
            if labels.is_empty() {
                labels.push(Label::NONE);
            }
        }
        self.documents += 1;
        rows.clear();
        for first in &labels[0] {
            for second in &labels[1] {
                if self.is_too_large() {
                    return;
                }
                let row = self.row([*first, *second]);
                self.counts[row] += 1;
                rows.push(row);
            }
        }
    }

    /// Counts documents that each have one pair of labels, and gives their rows. It stops once there are too many.
    pub(crate) fn count_each(&mut self, labels: &[[Label; 2]]) -> Vec<usize> {
        self.documents += labels.len() as u64;
        let mut rows = Vec::with_capacity(labels.len());
        // Most reports have few rows, and a hash for each document would be a third of their time.
        let mut near = vec![None; NEAR * NEAR];
        for [first, second] in labels {
            if self.is_too_large() {
                break;
            }
            let row = match (first.number(), second.number()) {
                (across @ ..NEAR, down @ ..NEAR) => *near[across * NEAR + down]
                    .get_or_insert_with(|| self.row([*first, *second]) as u32)
                    as usize,
                _ => self.row([*first, *second]),
            };
            self.counts[row] += 1;
            rows.push(row);
        }
        rows
    }

    #[inline]
    pub(super) fn row(&mut self, [first, second]: [Label; 2]) -> usize {
        match self.rows.get(&(first, second)) {
            Some(row) => *row,
            None => self.new_row((first, second)),
        }
    }

    fn new_row(&mut self, labels: (Label, Label)) -> usize {
        for measure in &mut self.measures {
            measure.figures.push(Figures::default());
        }
        self.rows.insert(labels, self.counts.len());
        self.counts.push(0);
        self.counts.len() - 1
    }

    /// Called once every match has been added.
    pub(super) fn finish(&mut self) -> Result<()> {
        for measure in &mut self.measures {
            for (figures, scaled) in measure.figures.iter_mut().zip(measure.scaled.drain(..)) {
                measure.has_overflowed |= !figures.merge(scaled);
            }
        }
        self.check_size()
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.counts.len() > limits::REPORT_ROWS
    }

    fn check_size(&self) -> Result<()> {
        if self.is_too_large() {
            return Err(Error::invalid(format!(
                "the report would have more than {} rows; narrow its query, group by a coarser field or period, or use `casestore dump`",
                limits::REPORT_ROWS
            )));
        }
        Ok(())
    }
}
