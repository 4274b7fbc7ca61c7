//! A report's rows as a table.

use casestore_core::Scalar;
use rust_decimal::{Decimal, RoundingStrategy};

use super::types::{ReportRequest, ReportRow};

impl ReportRequest {
    /// The headings of a table of its rows.
    pub fn headings(&self) -> Vec<String> {
        let mut headings = self.by.clone();
        headings.push("count".to_owned());
        for (figure, fields) in self.figures() {
            headings.extend(fields.iter().map(|field| format!("{figure} of {field}")));
        }
        headings
    }

    /// A row's cells, under [`Self::headings`].
    pub fn cells(&self, row: &ReportRow) -> Vec<Option<Scalar>> {
        let mut cells = row.by.clone();
        cells.push(Some(Scalar::typed(&row.count.to_string())));
        let figures = [&row.sum, &row.avg, &row.min, &row.max];
        for ((_, fields), figures) in self.figures().into_iter().zip(figures) {
            cells.extend(
                fields
                    .iter()
                    .map(|field| figures.get(field).cloned().flatten()),
            );
        }
        cells
    }

    /// The rows' cells for people to read. A column's numbers all have as many decimal places, and averages are rounded.
    pub fn shown(&self, rows: &[ReportRow]) -> Vec<Vec<String>> {
        let text = |(column, cell): (usize, Option<Scalar>)| match cell {
            Some(value) => value.as_str().to_owned(),
            None if column < self.by.len() => "(none)".to_owned(),
            None => String::new(),
        };
        let cells = |row| Vec::from_iter(self.cells(row).into_iter().enumerate().map(text));
        let mut table: Vec<Vec<String>> = rows.iter().map(cells).collect();

        let first_average = self.by.len() + 1 + self.sum.len();
        for column in self.by.len()..self.headings().len() {
            let is_average = (first_average..first_average + self.avg.len()).contains(&column);
            align(&mut table, column, is_average);
        }
        table
    }
}

fn align(table: &mut [Vec<String>], column: usize, is_average: bool) {
    let number = |row: &Vec<String>| row[column].parse::<Decimal>().ok();
    let numbers: Vec<_> = table.iter().filter_map(number).collect();
    let is_small = numbers.iter().all(|number| number.abs() < Decimal::ONE);
    let places = match numbers.iter().map(Decimal::scale).max().unwrap_or(0) {
        0 => return,
        places if is_average => places.clamp(2, if is_small { 6 } else { 2 }),
        places => places.max(2),
    };
    for row in table {
        if let Some(number) = number(row) {
            let mut rounded =
                number.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
            rounded.rescale(places);
            row[column] = rounded.to_string();
        }
    }
}
