//! OpenDocument, read as the XML that it is: converters drop its headers, footers and comments.

use std::io::Cursor;

use super::{
    sink::{Outcome, Sink, Stop},
    xml::{Element, text_of},
};

const BLOCKS: [&str; 7] = [
    "p",
    "h",
    "line-break",
    "note-citation",
    "creator",
    "date",
    "desc",
];

fn element(name: &str) -> Element {
    match name {
        "s" | "tab" => Element::Space,
        _ if BLOCKS.contains(&name) => Element::Block,
        _ => Element::Inline,
    }
}

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut part = |name: &str, sink: &mut Sink<'_>| {
        Ok::<_, Stop>(String::from_utf8_lossy(&sink.unpack(archive.by_name(name)?)?).into_owned())
    };
    if part("META-INF/manifest.xml", sink)?.contains("encryption-data") {
        return Err(Stop::Encrypted);
    }
    let content = part("content.xml", sink)?;
    let styles = part("styles.xml", sink).unwrap_or_default();
    sink.line(&text_of(&content, element)?)?;
    sink.line(&text_of(&styles, element)?)
}
