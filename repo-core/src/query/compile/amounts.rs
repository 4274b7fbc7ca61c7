//! A query's value as a number.

use crate::{Scalar, query::Field, written::numbers};

/// A value as a JSON number, and why that may not be what was meant.
pub(super) struct Amount {
    pub number: String,
    pub doubt: Option<String>,
}

/// A JSON number, or a size with its unit.
pub(super) fn plain(field: &Field, text: &str) -> Option<String> {
    if field.is("size")
        && text.ends_with(char::is_alphabetic)
        && let Ok(size) = text.parse::<bytesize::ByteSize>()
    {
        return Some(size.as_u64().to_string());
    }
    Scalar::typed(text).is_number().then(|| text.to_owned())
}

/// Also with a currency, separators of thousands, or a decimal comma.
pub(super) fn read(field: &Field, text: &str) -> Option<Amount> {
    let text = text.replace('٫', ".").replace('٬', ",");
    let ([with_point, with_comma], _) = numbers::readings(&text.to_uppercase());
    let mut doubt = None;
    if let (Some(point), Some(comma)) = (&with_point, &with_comma)
        && point.contains('.')
    {
        doubt = Some(format!(
            "{text} could be {comma}, and was read as a fraction; write {comma} or {point}0"
        ));
    }
    // In `1,0000`, a zero too many is likelier than a fraction.
    let is_fraction = |number: &String| {
        let (whole, fraction) = number.split_once('.').unwrap_or_default();
        fraction.len() <= 2 || whole.trim_start_matches('-') == "0"
    };
    let number = plain(field, &text)
        .or(with_point)
        .or(with_comma.filter(is_fraction))?;
    Some(Amount { number, doubt })
}
