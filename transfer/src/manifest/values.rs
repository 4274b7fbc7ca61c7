//! From cells to values. A column's statistics decide how it writes numbers and dates.

use casestore_core::{
    AttributeValue, Error, Result, Scalar,
    written::{dates, numbers},
};
use jiff::{Timestamp, tz::TimeZone};

use super::{
    column_stats::{ColumnStats, TableStats, Tally, certain_readings},
    conventions::{DateOrder, Decimal},
    file::Manifest,
    headings::{Column, Headings},
    known::Known,
    literals::{boolean, is_iso},
    row::{Cell, Row},
};
use crate::cells;

const AMBIGUOUS_NUMBER: &str =
    "could be either of two numbers; add --decimal point (1,234.5) or --decimal comma (1.234,5)";
const AMBIGUOUS_DATE: &str = "could be either of two dates; add --date-order dmy if the day comes first, or --date-order mdy if the month does";

/// As a `retain_until`.
const FOR_EVER: [&str; 5] = [
    "permanent",
    "permanently",
    "indefinite",
    "indefinitely",
    "forever",
];

/// `None` where the column does not hold that kind, and otherwise the way to read it.
#[derive(Clone, Copy, Default)]
struct ColumnFormat {
    numbers: Option<Option<usize>>,
    dates: Option<Option<usize>>,
    is_text: bool,
}

pub(crate) struct ColumnFormats {
    columns: Vec<ColumnFormat>,
    stats: Vec<ColumnStats>,
    zone: Option<TimeZone>,
    is_marked: bool,
}

fn pick<T>([first, second]: [Option<T>; 2], way: Option<usize>) -> Option<T> {
    match way {
        Some(0) => first,
        Some(_) => second,
        None => first.or(second),
    }
}

impl TableStats {
    /// Refuses the manifest if some column can be read in two ways.
    pub fn infer_formats(
        mut self,
        manifest: &Manifest,
        headings: &Headings,
    ) -> Result<ColumnFormats> {
        self.0.resize_with(headings.columns.len(), Default::default);
        let options = &manifest.options;
        let may_use_commas = headings.has_semicolons
            || self
                .0
                .iter()
                .any(|stats| stats.numbers.only[1] && stats.numbers.cells >= stats.others);

        let mut columns = Vec::new();
        for ((stats, column), heading) in
            self.0.iter().zip(&headings.columns).zip(&headings.written)
        {
            let refuse = |(line, text): &(u64, String), choice: &str| {
                manifest.invalid(format_args!(
                    "{text:?} on line {line}, in the column {heading:?}, {choice}. Nothing was stored"
                ))
            };
            let is_text = matches!(column, Column::Attribute { is_text: true, .. });
            let holds = |tally: &Tally| !is_text && tally.cells >= stats.others;
            let mut format = ColumnFormat {
                is_text: is_text || stats.is_text,
                ..ColumnFormat::default()
            };

            if holds(&stats.numbers) && !stats.is_text {
                // With no sign of another custom, 1.234 is what JSON says it is.
                let assume_point = stats.numbers.ambiguous.is_some()
                    && !may_use_commas
                    && !stats.numbers.has_ambiguous_comma;
                let chosen = match options.decimal {
                    Some(decimal) => Some(usize::from(decimal == Decimal::Comma)),
                    None if assume_point => Some(0),
                    None => None,
                };
                let way = stats.numbers.way(chosen).map_err(|cell| {
                    let advice = format!(
                        "{AMBIGUOUS_NUMBER}, or keep the column as text with --text {heading:?}"
                    );
                    refuse(cell, &advice)
                })?;
                format.numbers = Some(way);
            }

            if holds(&stats.dates) {
                let chosen = options
                    .date_order
                    .map(|order| usize::from(order == DateOrder::MonthFirst));
                let way = stats
                    .dates
                    .way(chosen)
                    .map_err(|cell| refuse(cell, AMBIGUOUS_DATE))?;
                format.dates = Some(way);
            }
            columns.push(format);
        }

        Ok(ColumnFormats {
            columns,
            stats: self.0,
            zone: options.time_zone.clone(),
            is_marked: headings.is_marked(),
        })
    }
}

impl ColumnFormats {
    pub fn value(&self, index: usize, cell: &Cell) -> AttributeValue {
        let format = self.columns.get(index).copied().unwrap_or_default();
        let text = match cell {
            Cell::Exact(AttributeValue::One(scalar)) if format.is_text => {
                return Scalar::text(scalar.as_str()).into();
            }
            Cell::Exact(value) => return value.clone(),
            Cell::Shown { shown, .. } => return Scalar::text(shown).into(),
            Cell::Written(text) => text,
        };
        if self.is_marked
            && let Some(value) = cells::marked_value(text)
        {
            return value;
        }
        let text = text.trim();
        self.typed(format, text)
            .unwrap_or_else(|| Scalar::text(text))
            .into()
    }

    /// The boolean, number or date that `text` is in its column. `None` leaves it as it is written.
    fn typed(&self, format: ColumnFormat, text: &str) -> Option<Scalar> {
        if format.is_text || is_iso(text) {
            return None;
        }
        if let Some(word) = boolean(text) {
            return Some(Scalar::typed(word));
        }
        if let Some(way) = format.numbers
            && let Some(number) = pick(numbers::readings(text).0, way)
        {
            return Some(Scalar::typed(&number));
        }
        if let Some(way) = format.dates
            && let Some(date) = pick(dates::readings(text), way)
            && let Some(iso) = date.iso(self.zone.as_ref())
        {
            return Some(Scalar::text(iso));
        }
        if format.numbers.is_none() && !text.contains('.') {
            return Some(Scalar::typed(text));
        }
        None
    }

    /// The row's date in a known column. A `retain_until` with no time is the end of its day, and any other the start.
    pub fn date(&self, headings: &Headings, row: &Row, known: Known) -> Result<Option<Timestamp>> {
        // Nothing is without a date of creation, so there a word for nothing is a fault.
        let text = match known {
            Known::CreatedAt => headings.text(row, known),
            _ => headings.stated(row, known),
        };
        let (Some((index, _)), Some(text)) = (headings.cell(row, known), text) else {
            return Ok(None);
        };
        if let Ok(time) = text.parse() {
            return Ok(Some(time));
        }
        let is_end = known == Known::RetainUntil;
        if is_end && FOR_EVER.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return Ok(Some(Timestamp::MAX));
        }
        let way = self
            .columns
            .get(index)
            .and_then(|format| format.dates)
            .flatten();
        let zone = &self.zone.clone().unwrap_or(TimeZone::UTC);
        let date = pick(certain_readings(text), way);
        // 12/31/74 is read as 1974, and an end of retention more likely means 2074.
        if is_end
            && let Some(start) = date.and_then(|date| date.timestamp(zone))
            && let year @ ..2000 = zone.to_datetime(start).year()
            && !text.contains(&year.to_string())
        {
            return Err(Error::invalid(format!(
                "retain_until {text:?} could be in {year} or in {}; write its year with four digits",
                year + 100
            )));
        }
        let time = date.and_then(|date| {
            if is_end {
                Some(date.end(zone))
            } else {
                date.timestamp(zone)
            }
        });
        match time {
            Some(time) => Ok(Some(time)),
            None => Err(Error::invalid(format!(
                "{} {text:?} is not a date; write it like 2009-03-14 or 2009-03-14 16:30",
                known.name()
            ))),
        }
    }

    /// How a column's cells are read, in words. `None` for a known column that leaves no choice.
    pub fn describe(&self, index: usize, column: &Column) -> Option<String> {
        let (format, stats) = self.columns.get(index).zip(self.stats.get(index))?;
        let with_way = |what: &str, way: Option<usize>, ways: [&str; 2]| match way {
            Some(way) => format!("{what} with {}", ways[way]),
            None => what.to_owned(),
        };
        let dates = |way: Option<usize>| {
            let way = way.or_else(|| stats.dates.only_way());
            with_way("dates", way, ["the day first", "the month first"])
        };
        if let Column::Known(known) = column {
            return format.dates.filter(|_| known.is_date()).map(dates);
        }
        Some(match (format.numbers, format.dates) {
            _ if format.is_text => "text".to_owned(),
            (_, Some(way)) if stats.dates.cells > stats.numbers.cells + stats.typed => dates(way),
            (Some(way), _) if stats.numbers.cells > 0 => {
                let way = way.or_else(|| stats.numbers.only_way());
                with_way("numbers", way, ["a decimal point", "a decimal comma"])
            }
            _ if stats.typed > 0 => "as the file types them".to_owned(),
            _ => "text".to_owned(),
        })
    }

    /// The first cell of a column that looks like a shortened number, with its line.
    pub fn first_scientific(&self, index: usize) -> Option<&(u64, String)> {
        self.stats.get(index)?.scientific.as_ref()
    }
}
