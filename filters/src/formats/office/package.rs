//! The parts of a DOCX, XLSX or PPTX that its parser passes over.

use std::io::Cursor;

use crate::formats::{
    outcome::Outcome,
    sink::Sink,
    xml::{Element, text_of},
};

/// Office keeps each of these beside a PNG or JPEG of the same picture.
const SECOND_COPIES: [&str; 2] = [".svg", ".wdp"];

pub(super) fn read_embedded(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for number in 0..archive.len() {
        let path = archive.by_index_raw(number)?.name()?.into_owned();
        let name = path.rsplit('/').next().unwrap_or(&path);
        if is_picture_or_embedded_file(&path) {
            sink.member(name, |sink| {
                sink.read_packed(archive.by_index(number)?, name)
            })?;
        } else if path.starts_with("word/header") || path.starts_with("word/footer") {
            sink.part(name, |sink| {
                let xml = sink.unpack_to_memory(archive.by_index(number)?)?;
                read_header_columns(&String::from_utf8_lossy(&xml), sink)
            })?;
        }
    }
    Ok(())
}

fn is_picture_or_embedded_file(path: &str) -> bool {
    let folder = path.rsplit('/').nth(1);
    matches!(folder, Some("media" | "embeddings"))
        && !path.ends_with('/')
        && !SECOND_COPIES.iter().any(|ending| path.ends_with(ending))
}

/// The parser runs words together across the alignment tabs of Word's three-column headers and footers.
fn read_header_columns(xml: &str, sink: &mut Sink<'_>) -> Outcome {
    if !xml.contains(":ptab") {
        return Ok(());
    }
    let element = |name: &str| match name {
        "p" | "tab" | "ptab" | "br" => Element::Block,
        _ => Element::Inline,
    };
    sink.line(&text_of(xml, element)?)
}
