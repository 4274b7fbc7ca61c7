//! Plain text, CSV and JSON.

use std::{borrow::Cow, io::Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::{binary::Source, outcome::Outcome, sink::Sink};

/// More than enough to tell encodings apart.
const SAMPLE_BYTES: usize = 4 * 1024 * 1024;

pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    guess_encoding(bytes).decode(bytes).0
}

pub(super) fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(
        &bytes[..bytes.len().min(SAMPLE_BYTES)],
        bytes.len() <= SAMPLE_BYTES,
    );
    detector.guess(None, Utf8Detection::Allow)
}

pub(super) fn read(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    // Enough to fill the text from UTF-16, or from a file that is mostly empty space.
    let max_bytes = 8 * sink.settings.max_text_bytes();
    let mut bytes = Vec::new();
    file.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    sink.pages(&decode(&bytes))?;
    if bytes.len() > max_bytes {
        return Err(sink.too_much_text());
    }
    Ok(())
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
