//! Values as text whose byte order is their natural order: `field␟type␟key`.

use jiff::{
    SignedDuration, Timestamp, ToSpan,
    civil::{Date, DateTime},
    tz::Offset,
};
use sha2::{Digest, Sha256};

use super::field::{Field, SEPARATOR};
use crate::{CaseIds, Scalar};

/// Sorts above every character that a key can hold, so `prefix..prefix + this` is a prefix's range.
pub const LAST_CHARACTER: char = char::MAX;

/// A longer text keeps this much, for order and prefixes, and then its hash, for equality.
const KEY_BYTES: usize = 512;

/// A field's values sort in this order of types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Number,
    Date,
    Text,
    Boolean,
    /// One word of a value. This and those below are terms alone, and lie in no column.
    Word,
    /// A date that names an instant, by its offset or its `Z`.
    Instant,
    /// A date by the calendar and the clock of whoever wrote it.
    Written,
}

impl Type {
    fn tag(self) -> &'static str {
        match self {
            Self::Number => "1",
            Self::Date => "2",
            Self::Text => "3",
            Self::Boolean => "4",
            Self::Word => "5",
            Self::Instant => "6",
            Self::Written => "7",
        }
    }
}

pub(super) fn term_parts<'a>(field: &'a Field, kind: Type, key: &'a str) -> [&'a str; 5] {
    [field.as_str(), "\u{1F}", kind.tag(), "\u{1F}", key]
}

pub(super) fn term(field: &Field, kind: Type, key: &str) -> String {
    term_parts(field, kind, key).concat()
}

/// Whether a field's term is of a type that lies in no column.
pub(super) fn is_derived(term: &str) -> bool {
    let tags = [Type::Word, Type::Instant, Type::Written].map(Type::tag);
    !term.starts_with(PAIR_TERMS)
        && term
            .split(SEPARATOR)
            .nth(1)
            .is_some_and(|tag| tags.contains(&tag))
}

/// Begins the term for a document's ID, which an engine may answer from a field of its own.
pub const ID_TERMS: &str = "@id\u{1F}";

/// The term that matches the document with this ID.
pub fn id_term(id: crate::DocumentId) -> String {
    term(&Field::built_in("id"), Type::Text, &id.to_string())
}

/// Begins the terms that [`pair`] makes.
pub(super) const PAIR_TERMS: &str = "~";

/// The term for two words that stand together, which lets `CLM-2024-00*` match as a prefix.
pub(super) fn pair(first: &str, second: &str) -> String {
    pair_parts(first, second).concat()
}

pub(super) fn pair_parts<'a>(first: &'a str, second: &'a str) -> [&'a str; 4] {
    [PAIR_TERMS, first, "\u{1F}", second]
}

/// The text as it is compared: trimmed, folded, and cut to [`KEY_BYTES`].
pub(super) fn text_prefix(field: &Field, text: &str, case_ids: CaseIds) -> String {
    let mut key = fold(field, text.trim_start(), case_ids);
    key.truncate(key.floor_char_boundary(KEY_BYTES));
    key
}

pub(super) fn text_key(field: &Field, text: &str, case_ids: CaseIds) -> String {
    let key = fold(field, text.trim(), case_ids);
    if key.len() <= KEY_BYTES {
        return key;
    }
    format!(
        "{}{}",
        &key[..key.floor_char_boundary(KEY_BYTES)],
        hex::encode(&Sha256::digest(&key)[..12])
    )
}

fn fold(field: &Field, text: &str, case_ids: CaseIds) -> String {
    let mode = if field.is_case() {
        case_ids
    } else {
        CaseIds::IgnoreCase
    };
    let folded = mode.normalize(text);
    let unusable = |c: char| c.is_control() || c == LAST_CHARACTER;
    if !folded.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        folded.replace(unusable, " ")
    } else {
        folded
    }
}

/// A JSON number's key: its sign, exponent and digits, exact to 100 digits.
pub(super) fn number_key(literal: &str) -> String {
    let negative = literal.starts_with('-');
    let unsigned = literal.strip_prefix('-').unwrap_or(literal);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = [whole, fraction].concat();
    let significant = all_digits.trim_start_matches('0');
    let digits = significant[..significant.len().min(100)].trim_end_matches('0');
    if digits.is_empty() {
        return "1".to_owned();
    }

    let exponent = exponent
        .parse::<i32>()
        .unwrap_or(if exponent.starts_with('-') {
            i32::MIN
        } else {
            i32::MAX
        });
    let magnitude = (i64::from(exponent) + significant.len() as i64 - fraction.len() as i64 + 500)
        .clamp(0, 999);
    if negative {
        let complement: String = digits
            .bytes()
            .map(|digit| char::from(b'9' - digit + b'0'))
            .collect();
        format!("0{:03}{complement}~", 999 - magnitude)
    } else {
        format!("2{magnitude:03}{digits}")
    }
}

/// Nanoseconds since a moment before any date, at a fixed width and with no trailing zeros.
pub(super) fn date_key(time: DateTime) -> String {
    let since = time.duration_since(DateTime::MIN);
    let digits = u128::from(since.as_secs().unsigned_abs()) * 1_000_000_000
        + u128::from(since.subsec_nanos().unsigned_abs());
    let mut key = format!("{digits:021}");
    key.truncate(
        key.bytes()
            .rposition(|digit| digit != b'0')
            .map_or(0, |last| last + 1),
    );
    key
}

pub(super) fn utc(time: Timestamp) -> DateTime {
    Offset::UTC.to_datetime(time)
}

/// Reads an ISO date or time, as the UTC span that it covers: a day, or an instant.
pub(super) fn iso_span(text: &str) -> Option<(DateTime, DateTime)> {
    let text = text.trim();
    if !matches!(
        text.as_bytes(),
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, ..]
    ) {
        return None;
    }
    if text.len() == 10 {
        let start = DateTime::from(text.parse::<Date>().ok()?);
        return Some((start, start.saturating_add(1.day())));
    }
    let start = text
        .parse::<Timestamp>()
        .map(utc)
        .or_else(|_| text.parse())
        .ok()?;
    // A time given to the second covers that second, so a time copied from a table matches.
    let precision = if text.contains('.') {
        SignedDuration::from_nanos(1)
    } else {
        SignedDuration::from_secs(1)
    };
    Some((start, start.saturating_add(precision)))
}

/// What an ISO date or time means, where time zones matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moment {
    /// The instant, if it has an offset or a `Z`.
    pub instant: Option<Timestamp>,
    /// What its writer's calendar and clock showed. A time with a `Z` does not say.
    pub written: Option<DateTime>,
}

impl Moment {
    /// `None` unless queries take the text for a date.
    pub fn parse(text: &str) -> Option<Self> {
        iso_span(text)?;
        let text = text.trim();
        Some(Self {
            instant: text.parse().ok(),
            written: text.parse().ok(),
        })
    }
}

/// The end of the UTC day, or the instant, that an attribute's ISO date names.
pub(crate) fn end_of_date(text: &str) -> Option<Timestamp> {
    let (_, end) = iso_span(text)?;
    Some(Offset::UTC.to_timestamp(end).unwrap_or(Timestamp::MAX))
}

/// A value in a column is its term and then this: its spelling, if that differs from its key.
pub(super) fn column_ending<'a>(key: &str, spelling: &'a str) -> [&'a str; 2] {
    if key == spelling {
        ["", ""]
    } else {
        [
            "\u{1F}",
            &spelling[..spelling.floor_char_boundary(KEY_BYTES)],
        ]
    }
}

/// A number in a column, marked as one that a list holds this many times. `None` for any other value.
pub(super) fn repeated(stored: &str, times: u32) -> Option<String> {
    let ColumnValue {
        identity, value, ..
    } = ColumnValue::parse(stored)?;
    let spelling = value.as_str();
    value
        .is_number()
        .then(|| format!("{identity}{SEPARATOR}{spelling}{SEPARATOR}{times}"))
}

/// A column's value without its spelling.
pub(super) fn identity(stored: &str) -> &str {
    stored
        .match_indices(SEPARATOR)
        .nth(2)
        .map_or(stored, |(end, _)| &stored[..end])
}

/// A column's value, read back.
#[non_exhaustive]
pub struct ColumnValue<'a> {
    /// Equal for values that a query cannot tell apart.
    pub identity: &'a str,
    /// The value as it was spelled, cut to at most 512 bytes.
    pub value: Scalar,
    /// How often a document's list holds it, if it is a number. Otherwise 1.
    pub times: u32,
}

impl<'a> ColumnValue<'a> {
    /// The [`Column::prefix`](super::Column::prefix) of the field that a stored value belongs to.
    pub fn prefix(stored: &str) -> &str {
        stored.split_inclusive(SEPARATOR).next().unwrap_or_default()
    }

    /// Reads a value from a column. `None` if it is not in that form.
    pub fn parse(stored: &'a str) -> Option<Self> {
        let mut parts = stored.splitn(4, SEPARATOR);
        let tag = parts.nth(1)?;
        let key = parts.next()?;
        let mut spelling = parts.next().unwrap_or(key);
        let mut times = 1;
        if tag == Type::Number.tag()
            && let Some((number, count)) = spelling.split_once(SEPARATOR)
        {
            spelling = number;
            times = count.parse().ok()?;
        }
        let literal = if tag == Type::Number.tag() || tag == Type::Boolean.tag() {
            Scalar::literal(spelling)
        } else {
            None
        };
        Some(Self {
            identity: identity(stored),
            value: literal.unwrap_or_else(|| Scalar::text(spelling)),
            times,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn number_keys_sort_as_numbers(a in -3000_i32..3000, b in -3000_i32..3000, scale in -3_i32..3) {
            let x = format!("{a}e{scale}");
            let y = format!("{:.2}", f64::from(b) / 100.0);
            let order = x.parse::<f64>().unwrap().partial_cmp(&y.parse().unwrap()).unwrap();
            prop_assert_eq!(number_key(&x).cmp(&number_key(&y)), order);
        }

        #[test]
        fn date_keys_sort_as_dates(a in -9_000_000_000_000_i64..9_000_000_000_000, step in -2000_i64..2000) {
            let key = |millisecond| date_key(utc(Timestamp::from_millisecond(millisecond).unwrap()));
            prop_assert_eq!(key(a).cmp(&key(a + step)), 0.cmp(&step));
        }
    }

    #[test]
    fn nineteen_digit_integers_stay_apart() {
        assert!(number_key("9007199254740993001") < number_key("9007199254740993002"));
    }
}
