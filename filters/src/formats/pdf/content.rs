//! The instructions that draw a page.

use hayro_syntax::object::{Dict, Object, Stream};

/// The parser stops in silence at what it cannot follow. This tag, put last, shows whether it did.
pub(super) const LAST_TAG: &[u8] = b"casestore-end";

/// What an empty stream may take when it is compressed and encoded.
const EMPTY_STREAM_BYTES: usize = 48;

pub(super) struct Content {
    pub instructions: Vec<u8>,
    pub is_damaged: bool,
}

pub(super) fn of_page(page: &Dict<'_>) -> Content {
    let streams: Vec<Stream<'_>> = match page.get("Contents") {
        Some(Object::Stream(stream)) => vec![stream],
        Some(Object::Array(streams)) => streams.filter_iter().collect(),
        _ => Vec::new(),
    };
    // A reference that leads nowhere.
    let mut is_damaged = page.get_ref("Contents").is_some()
        && !matches!(
            page.get("Contents"),
            Some(Object::Stream(_) | Object::Array(_))
        );
    let mut instructions = Vec::new();
    for stream in streams {
        match stream.decoded() {
            Ok(part) if !part.is_empty() || stream.raw_data().len() <= EMPTY_STREAM_BYTES => {
                instructions.extend_from_slice(&part);
            }
            _ => is_damaged = true,
        }
        instructions.push(b'\n');
    }
    is_damaged |= ends_inside_text(&instructions);
    instructions.extend([b"/", LAST_TAG, b" BMC"].concat());
    Content {
        instructions,
        is_damaged,
    }
}

/// A stream that is cut short still unpacks, as far as it goes.
fn ends_inside_text(instructions: &[u8]) -> bool {
    let operators = instructions.rsplit(u8::is_ascii_whitespace);
    let mut bounds =
        operators.filter(|word| word.ends_with(b"ET") || matches!(*word, b"BT" | b"EI"));
    bounds.next() == Some(b"BT")
}
