//! Plain text, CSV and JSON.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use super::sink::{Outcome, Sink};

/// More than enough to tell encodings apart.
const SAMPLE_BYTES: usize = 4 * 1024 * 1024;

pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(
        &bytes[..bytes.len().min(SAMPLE_BYTES)],
        bytes.len() <= SAMPLE_BYTES,
    );
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}

/// JSON is text already, but for its escapes: `M\u00fcller` must be found as Müller.
pub(super) fn read_json(text: &str, sink: &mut Sink<'_>) -> Outcome {
    let mut rest = text;
    let mut plain = String::with_capacity(text.len());
    while let Some(start) = rest.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else {
            break;
        };
        plain.extend([&rest[..start], "\"", &string, "\""]);
        rest = &rest[start + strings.byte_offset()..];
    }
    sink.line(&(plain + rest))
}
