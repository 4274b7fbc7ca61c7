//! OpenDocument, read as the XML that it is: converters drop its headers, footers and comments.

use std::{collections::HashSet, io::BufReader};

use quick_xml::{Reader, events::Event};

use super::{
    binary::Source,
    outcome::{Outcome, Stop},
    sink::Sink,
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

pub(super) fn read(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    let manifest = sink.unpack_to_memory(archive.by_name("META-INF/manifest.xml")?)?;
    if String::from_utf8_lossy(&manifest).contains("encryption-data") {
        return Err(Stop::Encrypted);
    }
    let mut names = Vec::new();
    for name in archive.file_names() {
        names.push(name?.into_owned());
    }
    names.sort_by_key(|name| name != "content.xml");

    for name in &names {
        // An embedded chart or sheet is a folder with a `content.xml` of its own.
        if name.ends_with("content.xml") || name == "styles.xml" {
            sink.part(name, |sink| {
                let xml = sink.unpack_to_memory(archive.by_name(name)?)?;
                read_xml(&String::from_utf8_lossy(&xml), sink)
            })?;
        } else if is_picture_or_embedded_file(name) {
            sink.member(name, |sink| sink.read_packed(archive.by_name(name)?, name))?;
        }
    }
    Ok(())
}

fn is_picture_or_embedded_file(name: &str) -> bool {
    match name.split_once('/') {
        Some((folder, file)) => {
            matches!(folder, "Pictures" | "media" | "Media") && !file.is_empty()
        }
        None => name.starts_with("Object"),
    }
}

fn read_xml(xml: &str, sink: &mut Sink<'_>) -> Outcome {
    let start = sink.position();
    sink.line(&text_of(xml, element)?)?;
    sink.new_lines(start, &cell_values(xml)?)
}

/// A cell's text is its displayed form. Its value is in an attribute.
fn cell_values(xml: &str) -> Result<String, Stop> {
    let mut reader = Reader::from_str(xml);
    let mut seen = HashSet::new();
    let mut values = String::new();
    loop {
        match reader.read_event()? {
            Event::Start(tag) if tag.local_name().as_ref() == "table-cell" => {
                for attribute in tag.attributes().flatten() {
                    let is_value =
                        matches!(attribute.key.local_name().as_ref(), "value" | "date-value");
                    if is_value && seen.insert(attribute.value.to_string()) {
                        values.extend([&attribute.value, "\n"]);
                    }
                }
            }
            Event::Eof => return Ok(values),
            _ => {}
        }
    }
}
