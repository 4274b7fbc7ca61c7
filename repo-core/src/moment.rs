//! A time as people give it, to bound an audit or to ask what a record was.

use jiff::{
    SignedDuration, Span, Timestamp, ToSpan,
    civil::{Date, DateTime},
    tz::TimeZone,
};

use crate::{Error, Result};

/// The first instant of a time, a day or a month, or a length of time before `now`. Without an offset it is in UTC.
pub fn first(text: &str, now: Timestamp) -> Result<Timestamp> {
    Ok(parse(text, now)?.0)
}

/// The same, but the last instant of a day or a month.
pub fn last(text: &str, now: Timestamp) -> Result<Timestamp> {
    Ok(parse(text, now)?.1)
}

/// The time zone with this name in the IANA database.
pub fn time_zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name.trim())
        .ok()
        .filter(|zone| !zone.is_unknown())
        .ok_or_else(|| {
            Error::invalid(format!(
                "{name:?} is not a time zone; write it like Europe/Berlin or America/New_York"
            ))
        })
}

fn parse(text: &str, now: Timestamp) -> Result<(Timestamp, Timestamp)> {
    let text = text.trim();
    if text
        .strip_suffix(['m', 'M'])
        .is_some_and(|count| count.trim().parse::<i64>().is_ok())
    {
        return Err(Error::invalid(format!(
            "{text:?} could be months or minutes; write mo or min"
        )));
    }
    let in_utc = |time: DateTime| Some(time.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp());
    let period = |start: &str, length: Span| {
        let start = DateTime::from(start.parse::<Date>().ok()?);
        let end = start.checked_add(length).ok()?;
        let last = end.checked_sub(SignedDuration::from_nanos(1)).ok()?;
        Some((in_utc(start)?, in_utc(last)?))
    };
    let instant = || {
        let ago = || {
            let length = text.parse::<Span>().ok()?.abs();
            let then = now.to_zoned_datetime(TimeZone::UTC).checked_sub(length);
            Some(then.ok()?.timestamp())
        };
        let time = text.parse().ok().or_else(|| in_utc(text.parse().ok()?));
        time.or_else(ago).map(|time| (time, time))
    };
    let parsed = match text.len() {
        7 => period(&format!("{text}-01"), 1.month()),
        8 | 10 => period(text, 1.day()),
        _ => None,
    };
    parsed.or_else(instant).ok_or_else(|| {
        Error::invalid(format!(
            "{text:?} is not a time; write it like 2026-11, 2026-11-30, 2026-11-30T17:00:00Z, or 30d for 30 days ago"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_or_a_month_reaches_to_its_end_and_a_length_lies_in_the_past() {
        let now = "2026-12-10T12:00:00Z".parse().unwrap();
        for (text, first, last) in [
            (
                "2026-02",
                "2026-02-01T00:00:00Z",
                "2026-02-28T23:59:59.999999999Z",
            ),
            (
                " 2026-11-30 ",
                "2026-11-30T00:00:00Z",
                "2026-11-30T23:59:59.999999999Z",
            ),
            (
                "2026-11-30 17:00",
                "2026-11-30T17:00:00Z",
                "2026-11-30T17:00:00Z",
            ),
            (
                "2026-11-30T17:00:00+01:00",
                "2026-11-30T16:00:00Z",
                "2026-11-30T16:00:00Z",
            ),
            ("7d", "2026-12-03T12:00:00Z", "2026-12-03T12:00:00Z"),
            ("2 days ago", "2026-12-08T12:00:00Z", "2026-12-08T12:00:00Z"),
        ] {
            let expected = (first.parse().unwrap(), last.parse().unwrap());
            assert_eq!(parse(text, now).unwrap(), expected, "{text}");
        }
        for text in [
            "",
            "03/04/2026",
            "2026-13",
            "2026-02-30",
            "yesterday",
            "99999y",
            "6m",
        ] {
            assert!(parse(text, now).is_err(), "{text}");
        }
    }
}
