//! From cells to values. A whole column is looked at first, to learn how it writes numbers and dates.

use casestore_core::{
    AttributeValue, Error, Result, Scalar,
    written::{
        dates::{self, ParsedDate},
        numbers,
    },
};
use jiff::{Timestamp, tz::TimeZone};

use super::{
    conventions::{DateOrder, Decimal},
    file::Manifest,
    headings::{Column, Headings},
    known::Known,
    literals::{boolean, is_iso, is_nothing, is_scientific},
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

/// How the cells of one column divide between two ways of reading them.
///
/// Way 0 is a decimal point, or the day first. Way 1 is a decimal comma, or the month first.
#[derive(Clone, Default)]
struct Tally {
    cells: u64,
    /// For each way, whether some cell can be read only that way.
    only: [bool; 2],
    /// The first cell that the two ways read differently, with its line.
    ambiguous: Option<(u64, String)>,
    has_ambiguous_comma: bool,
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
    fn only_way(&self) -> Option<usize> {
        (self.only[0] != self.only[1]).then_some(usize::from(self.only[1]))
    }

    /// The way to read every cell, or `None` if each can be read only one way. `Err` has a cell in doubt.
    fn way(&self, chosen: Option<usize>) -> Result<Option<usize>, &(u64, String)> {
        match (chosen, self.only, &self.ambiguous) {
            (Some(way), ..) => Ok(Some(way)),
            (_, _, None) => Ok(None),
            (_, [first, second], _) if first != second => Ok(Some(usize::from(second))),
            (.., Some(ambiguous)) => Err(ambiguous),
        }
    }
}

#[derive(Clone, Default)]
struct ColumnStats {
    numbers: Tally,
    dates: Tally,
    others: u64,
    /// Cells that the file itself types.
    typed: u64,
    /// The first cell that looks like a long number which a spreadsheet has shortened, with its line.
    scientific: Option<(u64, String)>,
    currency: Option<&'static str>,
    /// Set by leading zeros, which mark references, or by two currencies, whose symbols must stay.
    is_text: bool,
}

#[derive(Default)]
pub(crate) struct TableStats(Vec<ColumnStats>);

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

/// A column such as `created_at` certainly holds dates, so there `20090314` is one too.
fn certain_readings(text: &str) -> [Option<ParsedDate>; 2] {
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
