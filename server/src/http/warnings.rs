//! A query's warnings, for an answer whose body has no place for them.

use axum::http::{HeaderMap, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// Together these keep the headers within what proxies pass on.
const MOST_SENT: usize = 3;
const WARNING_BYTES: usize = 300;

pub(crate) fn headers(warnings: &[String]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for warning in warnings.iter().take(MOST_SENT) {
        let start = &warning[..warning.floor_char_boundary(WARNING_BYTES)];
        if let Ok(value) = HeaderValue::try_from(utf8_percent_encode(start, ESCAPED).to_string()) {
            headers.append("casestore-warning", value);
        }
    }
    headers
}
