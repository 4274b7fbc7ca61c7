//! What a text could be read as, whatever its column.

use casestore_core::written::{dates, numbers};

pub(super) fn boolean(text: &str) -> Option<&'static str> {
    ["true", "false"]
        .into_iter()
        .find(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn is_iso(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _]
            | [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..]
    )
}

/// Whether no column could take this text for anything else.
pub(crate) fn stays_text(text: &str) -> bool {
    is_iso(text)
        || (boolean(text).is_none()
            && numbers::readings(text).0 == [None, None]
            && dates::readings(text) == [None; 2])
}

/// What people put where there is certainly no value.
pub(super) fn is_nothing(text: &str) -> bool {
    ["n/a", "null", "none", "-", "--"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text))
}

/// How a spreadsheet writes a long number, such as `2.02403E+11`, with most of its digits gone.
pub(crate) fn is_scientific(text: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((start, exponent)) = text.split_once('+') else {
        return false;
    };
    let Some(mantissa) = start.strip_suffix(['E', 'e']) else {
        return false;
    };
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    whole.len() == 1
        && exponent.len() >= 2
        && [whole, fraction, exponent].into_iter().all(is_digits)
}
