//! The terms that one value of a query covers, for each type that it can be read as.

use jiff::{civil::DateTime, tz::TimeZone};

use super::{
    amounts,
    periods::{self, Period},
};
use crate::{
    query::{
        Dialect, Field, LAST_CHARACTER,
        terms::{self, Type},
    },
    words,
};

/// The terms from `from` up to, but not including, `to`.
pub(super) struct Span {
    pub kind: Type,
    pub from: String,
    pub to: String,
}

impl Span {
    /// No key holds a character below the space, so nothing sorts between a term and this end.
    pub fn point(field: &Field, kind: Type, key: &str) -> Self {
        let from = terms::term(field, kind, key);
        Self {
            kind,
            to: format!("{from} "),
            from,
        }
    }

    /// All the field's values of one type.
    pub fn everything(field: &Field, kind: Type) -> Self {
        let from = terms::term(field, kind, "");
        Self {
            kind,
            to: format!("{from}{LAST_CHARACTER}"),
            from,
        }
    }

    fn of_number(field: &Field, number: &str) -> Self {
        Self::point(field, Type::Number, &terms::number_key(number))
    }

    fn of_times(field: &Field, kind: Type, times: [DateTime; 2]) -> Self {
        let [from, to] = times.map(|time| terms::term(field, kind, &terms::date_key(time)));
        Self { kind, from, to }
    }
}

/// A value as a number, a date, both (as `2024` is) or neither.
#[derive(Default)]
pub(in crate::query) struct Readings {
    pub(super) spans: Vec<Span>,
    /// Why it was not understood, or may have been misunderstood.
    pub(super) doubt: Option<String>,
    /// Whether it was meant as a date, even if it is none.
    pub is_date: bool,
}

impl Readings {
    pub fn of(field: &Field, text: &str, dialect: &Dialect) -> Self {
        let mut readings = Self::default();
        if dialect.is_literal() {
            readings.spans.extend(literal_span(field, text));
            return readings;
        }

        let text: String = words::normalize(text.trim())
            .chars()
            .map(words::ascii_digit)
            .collect();
        if (field.is_attribute() || field.is_number())
            && let Some(amount) = amounts::read(field, &text)
        {
            readings.spans.push(Span::of_number(field, &amount.number));
            readings.doubt = amount.doubt;
        }
        if field.is_attribute() || field.is_time() {
            let period = periods::read(field, &text, dialect);
            readings.is_date = readings.spans.is_empty() && !matches!(period, Ok(None));
            match period {
                Ok(Some(period)) => readings.add_period(field, &period, &dialect.time_zone),
                Ok(None) => {}
                Err(doubt) => readings.doubt = Some(doubt),
            }
        }
        readings
    }

    /// Whether it is a number or a date, or was meant as one.
    pub fn is_typed(&self) -> bool {
        self.is_date || !self.spans.is_empty()
    }

    fn add_period(&mut self, field: &Field, period: &Period, zone: &TimeZone) {
        let written = [period.start, period.end];
        // The calendar's first and last days have no instant in every zone.
        let instants = written.map(|time| zone.to_timestamp(time).map_or(time, terms::utc));
        let mut add = |kind, times| self.spans.push(Span::of_times(field, kind, times));
        if period.is_in_utc {
            add(Type::Date, written);
        } else if field.is_instant() {
            add(Type::Date, instants);
        } else {
            // An index from before there were terms for instants has those for dates, which serve as well in UTC.
            let is_utc = *zone == TimeZone::UTC;
            add(if is_utc { Type::Date } else { Type::Instant }, instants);
            add(Type::Written, written);
        }
    }
}

fn literal_span(field: &Field, text: &str) -> Option<Span> {
    match periods::plain(field, text) {
        Some(period) => Some(Span::of_times(
            field,
            Type::Date,
            [period.start, period.end],
        )),
        None => Some(Span::of_number(field, &amounts::plain(field, text)?)),
    }
}
