//! The parts of a DOCX, XLSX or PPTX that its parser passes over.

use std::io::Cursor;

use crate::formats::{
    outcome::Outcome,
    sink::Sink,
    xml::{Element, text_of},
};

/// Office keeps each of these beside a PNG or JPEG of the same picture.
const SECOND_COPIES: [&str; 2] = [".svg", ".wdp"];

/// Word can take in a whole file, which it converts when it next opens the document.
const IMPORTED: [&str; 5] = [".dat", ".mht", ".mhtml", ".rtf", ".docx"];
/// The parser runs words together across an alignment tab, and leaves out ruby and tracked deletions.
const PASSED_OVER: [&str; 3] = [":ptab", ":ruby>", ":delText"];

pub(super) fn read_other_parts(bytes: &[u8], start: usize, sink: &mut Sink<'_>) -> Outcome {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for number in 0..archive.len() {
        let path = archive.by_index_raw(number)?.name()?.into_owned();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        if is_picture_or_file(folder, name) {
            sink.member(name, |sink| {
                sink.read_packed(archive.by_index(number)?, name)
            })?;
        } else if folder == "word" && name.ends_with(".xml") {
            sink.part(name, |sink| {
                let xml = sink.unpack_to_memory(archive.by_index(number)?)?;
                read_passed_over(&String::from_utf8_lossy(&xml), start, sink)
            })?;
        }
    }
    Ok(())
}

fn is_picture_or_file(folder: &str, name: &str) -> bool {
    let is_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    match folder.rsplit('/').next() {
        Some("media" | "embeddings") => !name.is_empty() && !is_any(&SECOND_COPIES),
        Some("word" | "") => is_any(&IMPORTED),
        _ => false,
    }
}

fn read_passed_over(xml: &str, start: usize, sink: &mut Sink<'_>) -> Outcome {
    if !PASSED_OVER.iter().any(|element| xml.contains(element)) {
        return Ok(());
    }
    let element = |name: &str| match name {
        "p" => Element::Block,
        "tab" | "ptab" | "br" | "del" | "rt" => Element::Space,
        "instrText" | "delInstrText" | "positionH" | "positionV" => Element::Hidden,
        _ => Element::Inline,
    };
    sink.new_lines(start, &text_of(xml, element)?)
}
