//! Periods of retention, which are stored in ISO 8601 form, such as `P7Y`.

use jiff::{
    Span, Timestamp,
    fmt::friendly::{Designator, Spacing, SpanPrinter},
    tz::TimeZone,
};

use crate::{Error, Result};

/// The stored form of a period as people write it.
pub(crate) fn normalize(text: &str) -> Result<String> {
    let is_iso = text.trim_start_matches('+').starts_with(['P', 'p']);
    if !is_iso
        && text
            .split(|c: char| !c.is_alphabetic())
            .any(|unit| unit.eq_ignore_ascii_case("m"))
    {
        return Err(Error::invalid(format!(
            "in {text:?}, m could mean months or minutes; write it out, as in 6 months or 6 minutes"
        )));
    }
    let period = text
        .to_lowercase()
        .parse::<Span>()
        .ok()
        .filter(|period| !period.is_negative());
    period.map(|period| period.to_string()).ok_or_else(|| {
        Error::invalid(format!(
            "{text:?} is not a period; write it like P7Y, 7 years or 90d"
        ))
    })
}

/// As people say it, such as `7 years`.
pub(crate) fn in_words(period: &str) -> String {
    let printer = SpanPrinter::new()
        .designator(Designator::Verbose)
        .spacing(Spacing::BetweenUnitsAndDesignators);
    period
        .parse()
        .map_or_else(|_| period.to_owned(), |span| printer.span_to_string(&span))
}

/// When a period that begins at `start` ends. One that has not begun never does.
pub(crate) fn end(start: Option<Timestamp>, period: &str) -> Timestamp {
    let Some(start) = start else {
        return Timestamp::MAX;
    };
    let end = period
        .parse::<Span>()
        .and_then(|period| start.to_zoned_datetime(TimeZone::UTC).checked_add(period));
    end.map_or(Timestamp::MAX, |end| end.timestamp())
}

/// Sets a period, unless a longer one is there.
pub(crate) fn lengthen(current: &mut Option<String>, period: &str, now: Timestamp) {
    let end = |period: &str| end(Some(now), period);
    if current.as_deref().map(end) < Some(end(period)) {
        *current = Some(period.to_owned());
    }
}
