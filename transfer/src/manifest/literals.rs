//! What a text could be read as, whatever its column.

use super::{dates, numbers};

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
