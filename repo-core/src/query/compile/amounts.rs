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

/// What people write after an amount, and the power of ten that it stands for.
const ENDINGS: [(&str, u8); 13] = [
    (",-", 0),
    ("DOLLARS", 0),
    ("EUROS", 0),
    ("EURO", 0),
    ("POUNDS", 0),
    ("THOUSAND", 3),
    ("MIO", 6),
    ("MILLION", 6),
    ("MILLIONS", 6),
    ("MILLIONEN", 6),
    ("BN", 9),
    ("MRD", 9),
    ("BILLION", 9),
];

/// Also with a currency, separators of thousands, a decimal comma, or a word such as `million`.
pub(super) fn read(field: &Field, text: &str) -> Option<Amount> {
    let upper = text.to_uppercase();
    let ending = ENDINGS
        .iter()
        .find_map(|(ending, power)| Some((upper.strip_suffix(ending)?.trim_end(), *power)));
    match ending.filter(|_| field.is_attribute()) {
        Some((start, power)) => {
            let Amount { number, doubt } = read_figure(field, start)?;
            let number = format!("{number}e{power}");
            Some(Amount { number, doubt })
        }
        None => read_figure(field, text),
    }
}

fn read_figure(field: &Field, text: &str) -> Option<Amount> {
    let text = text.replace('٫', ".").replace('٬', ",");
    let ([with_point, with_comma], _) = numbers::readings(&text.to_uppercase());
    let mut doubt = None;
    // Whoever means a fraction leaves its last zero out.
    if let (Some(point), Some(comma)) = (&with_point, &with_comma)
        && point.contains('.')
        && point.ends_with('0')
    {
        let fraction = point.trim_end_matches('0').trim_end_matches('.');
        doubt = Some(format!(
            "{text} could be {comma}, and was read as {fraction}; write one of those"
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
