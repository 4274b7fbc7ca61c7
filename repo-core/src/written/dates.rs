//! Dates and times as people write them.

use std::sync::LazyLock;

use jiff::{
    Timestamp,
    civil::{Date, Time},
    tz::{Offset, TimeZone},
};
use regex::{Captures, Regex};

/// A date, with the time and the offset that were written after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParsedDate {
    pub(crate) date: Date,
    pub(crate) time: Option<Time>,
    pub(crate) offset: Option<Offset>,
}

impl ParsedDate {
    /// A date alone is the start of its day.
    pub fn timestamp(self, zone: &TimeZone) -> Option<Timestamp> {
        let time = self.date.to_datetime(self.time.unwrap_or_default());
        match self.offset {
            Some(offset) => offset.to_timestamp(time).ok(),
            None => zone.to_timestamp(time).ok(),
        }
    }

    /// A date alone is the end of its day.
    pub fn end(self, zone: &TimeZone) -> Timestamp {
        let end = match self.time {
            Some(_) => Some(self),
            None => self.date.tomorrow().ok().map(|date| Self { date, ..self }),
        };
        // Old systems write 9999-12-31 for ever, which is past the last moment that can be stored.
        end.and_then(|end| end.timestamp(zone))
            .unwrap_or(Timestamp::MAX)
    }

    /// In ISO 8601 form. A time is given in UTC if it has an offset, or if `zone` says where it was read.
    pub fn iso(self, zone: Option<&TimeZone>) -> Option<String> {
        match self.time {
            None => Some(self.date.to_string()),
            Some(time) if self.offset.is_none() && zone.is_none() => {
                Some(self.date.to_datetime(time).to_string())
            }
            Some(_) => Some(self.timestamp(zone.unwrap_or(&TimeZone::UTC))?.to_string()),
        }
    }
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

static DATE_PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?xi-u)^ (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?
        ([0-9]{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)? ([-/.\s]+) ([0-9]{1,2}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.,\s]+ ([0-9]{1,4})
        (?: (?:t|,?\s+(?:at\s+)?) ([0-9]{1,2}) : ([0-9]{2}) (?: :([0-9]{2}) (?:[.,]([0-9]{1,9}))? )? \s* ([ap]\.?m\.?)?
            \s* (z|utc|gmt)? (?: ([-+]) ([0-9]{2}) :? ([0-9]{2})? )? )? $",
    )
    .ok()
});

// The pattern's groups for the time. Groups 1 to 4 are the date.
const HOUR: usize = 5;
const MINUTE: usize = 6;
const SECOND: usize = 7;
const FRACTION: usize = 8;
const AM_PM: usize = 9;
const UTC: usize = 10;
const OFFSET_SIGN: usize = 11;
const OFFSET_HOURS: usize = 12;
const OFFSET_MINUTES: usize = 13;

/// What `text` is with the day first, and with the month first. Most spellings give one moment twice.
pub fn readings(text: &str) -> [Option<ParsedDate>; 2] {
    let could_be_date =
        (6..64).contains(&text.len()) && text.bytes().filter(u8::is_ascii_digit).count() >= 3;
    if !could_be_date {
        return [None; 2];
    }
    let text = text.replace(['\u{A0}', '\u{202F}'], " ");
    let Some(parts) = DATE_PATTERN
        .as_ref()
        .and_then(|pattern| pattern.captures(&text))
    else {
        return [None; 2];
    };
    let Some((time, offset)) = time(&parts) else {
        return [None; 2];
    };
    dates(&parts).map(|date| date.map(|date| ParsedDate { date, time, offset }))
}

/// Whether it was surely meant as a date, as `2024-04-31` was, though there may be no such day.
pub(crate) fn looks_like_one(text: &str) -> bool {
    let parts = DATE_PATTERN
        .as_ref()
        .and_then(|pattern| pattern.captures(text));
    let Some(parts) = parts else { return false };
    let pieces = [&parts[1], &parts[3], &parts[4]];
    let words = || pieces.iter().filter(|piece| is_word(piece));
    let is_reference = words().count() == 0 && parts[2].trim().is_empty();
    !is_reference
        && words().all(|word| month_named(word).is_some())
        && pieces.iter().filter_map(|piece| likely_year(piece)).count() == 1
        && pieces.iter().filter(|piece| piece.len() <= 2).count() + words().count() == 2
}

/// A number that could be the year of a record, and is not just any four digits.
pub(crate) fn likely_year(text: &str) -> Option<i16> {
    let year = text.parse().ok()?;
    (text.len() == 4 && (1900..2200).contains(&year)).then_some(year)
}

/// The number of the month whose English name begins so.
pub(crate) fn month_named(start: &str) -> Option<i8> {
    let start = start.to_lowercase();
    let mut months = MONTHS.iter().zip(1..);
    let (_, number) = months.find(|(name, _)| start.len() >= 3 && name.starts_with(&start))?;
    Some(number)
}

fn is_word(part: &str) -> bool {
    part.starts_with(char::is_alphabetic)
}

fn dates(parts: &Captures<'_>) -> [Option<Date>; 2] {
    let first = &parts[1];
    let second = &parts[3];
    let third = &parts[4];
    let date = |year: &str, month: &str, day: &str| {
        let year = match (year.len(), year.parse::<i16>().ok()?) {
            (2, year) => year + if year < 69 { 2000 } else { 1900 },
            (4, year @ 1000..) => year,
            _ => return None,
        };
        let month = month.parse().ok().or_else(|| month_named(month))?;
        Date::new(year, month, day.parse().ok()?).ok()
    };
    // Spaced digits are a reference, and 1.2.10 is a version.
    let is_reference = !is_word(second) && parts[2].trim().is_empty();
    let is_version = &parts[2] == "." && first.len() + second.len() + third.len() < 6;

    if is_word(first) {
        [date(third, first, second); 2]
    } else if is_word(second) && first.len() <= 2 {
        [date(third, second, first); 2]
    } else if is_reference || is_version {
        [None; 2]
    } else if first.len() == 4 {
        [date(first, second, third); 2]
    } else {
        [date(third, second, first), date(third, first, second)]
    }
}

/// `None` for a time that no clock shows.
fn time(parts: &Captures<'_>) -> Option<(Option<Time>, Option<Offset>)> {
    let text = |group| parts.get(group).map(|part| part.as_str());
    let number = |group| {
        text(group)
            .and_then(|digits| digits.parse::<i8>().ok())
            .unwrap_or(0)
    };
    if text(HOUR).is_none() {
        return Some((None, None));
    }

    let hour = match text(AM_PM) {
        Some(_) if number(HOUR) > 12 => return None,
        Some(half) => number(HOUR) % 12 + if half.starts_with(['p', 'P']) { 12 } else { 0 },
        None => number(HOUR),
    };
    let nanoseconds = format!("{:0<9}", text(FRACTION).unwrap_or_default());
    let time = Time::new(
        hour,
        number(MINUTE),
        number(SECOND),
        nanoseconds.parse().ok()?,
    )
    .ok()?;
    if text(UTC).is_none() && text(OFFSET_SIGN).is_none() {
        return Some((Some(time), None));
    }

    let sign = if text(OFFSET_SIGN) == Some("-") {
        -1
    } else {
        1
    };
    let minutes = i32::from(number(OFFSET_HOURS)) * 60 + i32::from(number(OFFSET_MINUTES));
    let offset = Offset::from_seconds(sign * minutes * 60).ok()?;
    Some((Some(time), Some(offset)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_the_readings_that_people_give_it() {
        let iso = |text| {
            readings(text).map(|moment| {
                moment
                    .and_then(|moment| moment.iso(None))
                    .unwrap_or_default()
            })
        };
        for text in [
            "2024-03-01",
            "2024/3/1",
            "1 March 2024",
            "Friday, March 1st, 2024",
            "01-Mar-24",
            "1. Mar. 2024",
        ] {
            assert_eq!(iso(text), ["2024-03-01"; 2], "{text}");
        }
        assert_eq!(iso("03/04/2024"), ["2024-04-03", "2024-03-04"]);
        assert_eq!(iso("3/14/09 2:05 PM"), ["", "2009-03-14T14:05:00"]);
        assert_eq!(
            iso("14.03.2009 12:00:01.5 +0100"),
            ["2009-03-14T11:00:01.5Z", ""]
        );
        for text in [
            "1.2.10",
            "12 10 2024",
            "2024-02-30",
            "CLM-20-2024",
            "2024-03-01 25:00",
            "555-12-1234",
        ] {
            assert_eq!(iso(text), ["", ""], "{text}");
        }
    }
}
