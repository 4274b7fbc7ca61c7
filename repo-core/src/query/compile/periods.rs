//! A query's value as a stretch of time: a year, a quarter, a month, a day or a second.

use jiff::{
    SignedDuration, Span, ToSpan,
    civil::{Date, DateTime},
};

use crate::{
    query::{Dialect, Field, Moment, dialect::Reading, terms},
    written::dates::{self, ParsedDate},
};

/// From `start` up to, but not including, `end`.
pub(super) struct Period {
    pub start: DateTime,
    pub end: DateTime,
    /// Whether it gave an offset, so that these are in UTC and the asker's time zone has no say.
    pub is_in_utc: bool,
}

impl Period {
    fn of(start: Date, length: Span) -> Self {
        let start = DateTime::from(start);
        Self {
            start,
            end: start.saturating_add(length),
            is_in_utc: false,
        }
    }

    fn of_written(written: ParsedDate) -> Option<Self> {
        let Some(time) = written.time else {
            return Some(Self::of(written.date, 1.day()));
        };
        let mut start = written.date.to_datetime(time);
        if let Some(offset) = written.offset {
            start = terms::utc(offset.to_timestamp(start).ok()?);
        }
        Some(Self {
            start,
            end: start.saturating_add(SignedDuration::from_secs(1)),
            is_in_utc: written.offset.is_some(),
        })
    }
}

/// A time, a day or a month in ISO form, or a year of a field that can hold nothing else.
pub(super) fn plain(field: &Field, text: &str) -> Option<Period> {
    if let Some((start, end)) = terms::iso_span(text) {
        let is_in_utc = Moment::parse(text)?.instant.is_some();
        return Some(Period {
            start,
            end,
            is_in_utc,
        });
    }
    let (first_day, length) = match text.len() {
        4 if field.is_time() => (format!("{text}-01-01"), 1.year()),
        7 => (format!("{text}-01"), 1.month()),
        _ => return None,
    };
    let (start, _) = terms::iso_span(&first_day)?;
    Some(Period::of(start.date(), length))
}

/// Any spelling. The error says why something that was meant as a date is none.
pub(super) fn read(field: &Field, text: &str, dialect: &Dialect) -> Result<Option<Period>, String> {
    if let Some(period) = plain(field, text).or_else(|| year_or_part(text)) {
        return Ok(Some(period));
    }
    if let Some(days_ago) = ["today", "yesterday"]
        .iter()
        .position(|word| word.eq_ignore_ascii_case(text))
    {
        if dialect.reading == Reading::Stored {
            return Err(format!(
                "{text} would mean another day tomorrow; write the date"
            ));
        }
        let today = dialect.time_zone.to_datetime(dialect.now).date();
        let day = today.saturating_sub((days_ago as i64).days());
        return Ok(Some(Period::of(day, 1.day())));
    }

    match dates::readings(text) {
        [Some(day_first), Some(month_first)] if day_first != month_first => Err(format!(
            "{text} could be {} or {}; write one of those",
            day_first.date, month_first.date
        )),
        [Some(written), _] | [_, Some(written)] => Ok(Period::of_written(written)),
        [None, None] if dates::looks_like_one(text) => Err(format!(
            "there is no such date as {text}; check its day and its month"
        )),
        [None, None] => Ok(None),
    }
}

/// `2024`, `2024-Q1`, `2024/3`, `03/2024` or `March 2024`.
fn year_or_part(text: &str) -> Option<Period> {
    let from_month =
        |year, month, length| Some(Period::of(Date::new(year, month, 1).ok()?, length));
    let Some((first, second)) = text.split_once(['-', '/', ' ']) else {
        return from_month(dates::likely_year(text)?, 1, 1.year());
    };
    let (year, part) = match dates::likely_year(first) {
        Some(year) => (year, second),
        None => (dates::likely_year(second)?, first),
    };
    if let [b'q' | b'Q', quarter @ b'1'..=b'4'] = part.as_bytes() {
        return from_month(year, (quarter - b'1') as i8 * 3 + 1, 3.months());
    }
    let is_number = part.len() <= 2 && !text.contains(' ');
    let number = part.parse().ok().filter(|_| is_number);
    let month = number.or_else(|| dates::month_named(part.trim_end_matches(['.', ','])))?;
    from_month(year, month, 1.month())
}
