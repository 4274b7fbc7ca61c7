//! Reading the entries of a PDF's dictionaries.

use hayro_syntax::object::{Array, Dict, Object};

/// PDFDocEncoding from 0x80 to 0xA0. Elsewhere it agrees with Latin-1.
const UPPER_SIGNS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{FFFD}€";

pub(super) fn dictionaries<'a>(owner: &Dict<'a>, key: &str) -> Vec<Dict<'a>> {
    let array: Option<Array<'a>> = owner.get(key);
    array
        .map(|array| array.filter_iter().collect())
        .unwrap_or_default()
}

pub(super) fn text_at(dictionary: &Dict<'_>, key: &str) -> Option<String> {
    // A long value may be a stream, and a choice of several values is an array.
    match dictionary.get(key)? {
        Object::String(string) => Some(decode(string.as_bytes())),
        Object::Stream(stream) => Some(decode(&stream.decoded().ok()?)),
        Object::Array(array) => Some(strings(&array).join("\n")),
        _ => None,
    }
}

pub(super) fn strings(array: &Array<'_>) -> Vec<String> {
    let strings = array.filter_iter::<hayro_syntax::object::String<'_>>();
    strings.map(|string| decode(string.as_bytes())).collect()
}

fn decode(bytes: &[u8]) -> String {
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(bytes) {
        return encoding.decode(bytes).0.into_owned();
    }
    let character = |byte: &u8| {
        let sign = byte
            .checked_sub(0x80)
            .and_then(|at| UPPER_SIGNS.chars().nth(at.into()));
        sign.unwrap_or(char::from(*byte))
    };
    bytes.iter().map(character).collect()
}
