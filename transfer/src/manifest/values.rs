//! From cells to values. A whole column is looked at first, to learn how it writes numbers and dates.

use casestore_core::{AttributeValue, Error, Result, Scalar};
use jiff::{Timestamp, tz::TimeZone};

use super::{
    Cell, Column, DateOrder, Decimal, Headings, Known, Manifest, Row,
    dates::{self, Moment},
    numbers,
};
use crate::cells;

/// How the cells of one column divide between two ways of reading them.
#[derive(Clone, Default)]
struct Tally {
    cells: u64,
    only: [bool; 2],
    /// Cells that the two ways read differently, with their lines.
    torn: Option<(u64, String)>,
    torn_by_comma: bool,
}

impl Tally {
    fn add<T: PartialEq>(&mut self, readings: &[Option<T>; 2], line: u64, text: &str) -> bool {
        match readings {
            [None, None] => return false,
            [Some(first), Some(second)] if first == second => {}
            [Some(_), Some(_)] => {
                self.torn.get_or_insert_with(|| (line, text.to_owned()));
                self.torn_by_comma |= text.contains(',');
            }
            [first, _] => self.only[usize::from(first.is_none())] = true,
        }
        self.cells += 1;
        true
    }

    /// The way to read every cell, or `None` if each can be read only one way. `Err` has a cell in doubt.
    fn way(&self, chosen: Option<usize>) -> Result<Option<usize>, &(u64, String)> {
        match (chosen, self.only, &self.torn) {
            (Some(way), ..) => Ok(Some(way)),
            (_, _, None) => Ok(None),
            (_, [first, second], _) if first != second => Ok(Some(usize::from(second))),
            (.., Some(torn)) => Err(torn),
        }
    }
}

#[derive(Clone, Default)]
struct ColumnEvidence {
    numbers: Tally,
    dates: Tally,
    others: u64,
    currency: Option<&'static str>,
    /// Leading zeros show a column of references, and two currencies one that needs its signs.
    is_text: bool,
}

#[derive(Default)]
pub(crate) struct Evidence(Vec<ColumnEvidence>);

/// `None` where the column does not hold that kind, and otherwise the way to read it.
#[derive(Clone, Copy, Default)]
struct Convention {
    numbers: Option<Option<usize>>,
    dates: Option<Option<usize>>,
    is_text: bool,
}

pub(crate) struct Conventions {
    columns: Vec<Convention>,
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

fn boolean(text: &str) -> Option<&'static str> {
    ["true", "false"]
        .into_iter()
        .find(|word| word.eq_ignore_ascii_case(text))
}

fn is_iso(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _]
            | [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..]
    )
}

/// Whether no column could take this text for anything else.
pub(crate) fn stays_text(text: &str) -> bool {
    is_iso(text)
        || boolean(text).is_none()
            && numbers::readings(text).0 == [None, None]
            && dates::readings(text) == [None; 2]
}

/// `created_at` is certainly a date, so there `20090314` is one too.
fn creation_readings(text: &str) -> [Option<Moment>; 2] {
    match text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) {
        true => dates::readings(&format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..])),
        false => dates::readings(text),
    }
}

impl Evidence {
    pub fn add(&mut self, headings: &Headings, row: &Row) {
        self.0.resize_with(headings.columns.len(), Default::default);
        for (place, cell) in &row.cells {
            let (Some(column), Some(seen)) = (headings.columns.get(*place), self.0.get_mut(*place))
            else {
                continue;
            };
            let text = cell.text().trim();
            match (column, cell) {
                (Column::Known(Known::CreatedAt), _) if !is_iso(text) => {
                    _ = seen.dates.add(&creation_readings(text), row.line, text)
                }
                (Column::Attribute { is_text: false, .. }, Cell::Written(_))
                    if !(headings.is_marked() && cells::marked_value(text).is_some()) =>
                {
                    seen.add(text, row.line, headings.is_marked());
                }
                _ => {}
            }
        }
    }

    /// Refuses the manifest if some column can be read in two ways.
    pub fn settle(mut self, manifest: &Manifest, headings: &Headings) -> Result<Conventions> {
        self.0.resize_with(headings.columns.len(), Default::default);
        let options = &manifest.options;
        let may_use_commas = headings.has_semicolons
            || self
                .0
                .iter()
                .any(|seen| seen.numbers.only[1] && seen.numbers.cells >= seen.others);
        let settle = |((seen, column), heading): ((&ColumnEvidence, &Column), &String)| {
            let doubt = |(line, text): &(u64, String), choice: &str| {
                manifest.refusal(format_args!(
                    "{text:?} on line {line}, in the column {heading:?}, {choice}. Nothing was stored"
                ))
            };
            let keep = format!("or keep the column as text with --text {heading:?}");
            let is_text = matches!(column, Column::Attribute { is_text: true, .. });
            let holds = |tally: &Tally| !is_text && tally.cells >= seen.others;
            let decimal = options
                .decimal
                .map(|decimal| usize::from(decimal == Decimal::Comma));
            // With no sign of another custom, 1.234 is what JSON says it is.
            let decimal = decimal.or((seen.numbers.torn.is_some()
                && !may_use_commas
                && !seen.numbers.torn_by_comma)
                .then_some(0));
            let numbers = (holds(&seen.numbers) && !seen.is_text)
                .then(|| seen.numbers.way(decimal))
                .transpose();
            let dates = holds(&seen.dates)
                .then(|| {
                    seen.dates.way(
                        options
                            .date_order
                            .map(|order| usize::from(order == DateOrder::MonthFirst)),
                    )
                })
                .transpose();
            Ok(Convention {
                numbers: numbers.map_err(|torn| doubt(torn, &format!("could be either of two numbers; add --decimal point (1,234.5) or --decimal comma (1.234,5), {keep}")))?,
                dates: dates.map_err(|torn| doubt(torn, "could be either of two dates; add --date-order dmy if the day comes first, or --date-order mdy if the month does"))?,
                is_text: is_text || seen.is_text,
            })
        };
        let columns = self
            .0
            .iter()
            .zip(&headings.columns)
            .zip(&headings.written)
            .map(settle)
            .collect::<Result<_>>()?;
        Ok(Conventions {
            columns,
            zone: options.time_zone.clone(),
            is_marked: headings.is_marked(),
        })
    }
}

impl ColumnEvidence {
    fn add(&mut self, text: &str, line: u64, is_marked: bool) {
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
    [
        "n/a", "na", "null", "none", "tbd", "unknown", "-", "--", "?",
    ]
    .iter()
    .any(|word| word.eq_ignore_ascii_case(text))
}

impl Conventions {
    pub fn value(&self, place: usize, cell: &Cell) -> AttributeValue {
        let convention = self.columns.get(place).copied().unwrap_or_default();
        let text = match cell {
            Cell::Exact(AttributeValue::One(scalar)) if convention.is_text => {
                return Scalar::text(scalar.as_str()).into();
            }
            Cell::Exact(value) => return value.clone(),
            Cell::Written(text) => text,
        };
        if let Some(value) = self.is_marked.then(|| cells::marked_value(text)).flatten() {
            return value;
        }
        let text = text.trim();
        let number = || {
            Some(Scalar::typed(&pick(
                numbers::readings(text).0,
                convention.numbers?,
            )?))
        };
        let date = || {
            Some(Scalar::text(
                pick(dates::readings(text), convention.dates?)?.iso(self.zone.as_ref())?,
            ))
        };
        let scalar = match boolean(text) {
            _ if convention.is_text || is_iso(text) => None,
            Some(word) => Some(Scalar::typed(word)),
            None => convention
                .numbers
                .and_then(|_| number())
                .or_else(|| convention.dates.and_then(|_| date()))
                .or_else(|| {
                    (convention.numbers.is_none() && !text.contains('.'))
                        .then(|| Scalar::typed(text))
                }),
        };
        scalar.unwrap_or_else(|| Scalar::text(text)).into()
    }

    pub fn created_at(&self, place: usize, text: &str) -> Result<Timestamp> {
        let way = self
            .columns
            .get(place)
            .and_then(|convention| convention.dates)
            .flatten();
        let read = || {
            pick(creation_readings(text), way)?
                .timestamp(self.zone.as_ref().unwrap_or(&TimeZone::UTC))
        };
        text.parse().ok().or_else(read).ok_or_else(|| {
            Error::invalid(format!(
                "created_at {text:?} is not a date; write it like 2009-03-14 or 2009-03-14 16:30"
            ))
        })
    }
}
