//! The files inside a PDF: its attachments, a portfolio's documents, and an XFA form.

use std::collections::HashSet;

use hayro_syntax::{
    Pdf,
    object::{Dict, Object, Stream},
};

use super::objects::{dictionaries, text_at};
use crate::formats::{
    outcome::{Outcome, Stop},
    plain,
    sink::Sink,
    xml::{self, Element},
};

/// The elements of an XFA form that hold no words: its code, pictures and settings.
const WORDLESS: [&str; 5] = ["script", "image", "config", "localeSet", "xmpmeta"];

pub(super) fn has_any(catalogue: &Dict<'_>) -> bool {
    let form: Option<Dict<'_>> = catalogue.get("AcroForm");
    form.is_some_and(|form| form.contains_key("XFA")) || !named_files(catalogue).is_empty()
}

pub(super) fn read_files(pdf: &Pdf, catalogue: &Dict<'_>, sink: &mut Sink<'_>) -> Outcome {
    let mut specifications = named_files(catalogue);
    specifications.extend(dictionaries(catalogue, "AF"));
    for page in pdf.pages().iter() {
        let annotations = dictionaries(page.raw(), "Annots").into_iter();
        specifications
            .extend(annotations.filter_map(|annotation| annotation.get::<Dict<'_>>("FS")));
    }

    let mut seen = HashSet::new();
    for specification in specifications {
        // Without `EF`, it only links to a file.
        let Some(streams) = specification.get::<Dict<'_>>("EF") else {
            continue;
        };
        let keys = ["UF", "F", "Unix", "DOS", "Mac"];
        let stream = keys.iter().find_map(|key| streams.get::<Stream<'_>>(key));
        if stream
            .as_ref()
            .is_some_and(|stream| !seen.insert(stream.obj_id()))
        {
            continue;
        }
        let name = keys.iter().find_map(|key| text_at(&specification, key));
        let name = name.unwrap_or_else(|| "an attachment".to_owned());
        sink.line(&name)?;
        sink.line(&text_at(&specification, "Desc").unwrap_or_default())?;
        sink.member(&name, |sink| {
            let content = unpack(stream.as_ref(), sink)?;
            sink.read_bytes(&content, &name)
        })?;
    }
    Ok(())
}

/// The leaves of the tree of embedded files.
fn named_files<'a>(catalogue: &Dict<'a>) -> Vec<Dict<'a>> {
    let names: Option<Dict<'a>> = catalogue.get("Names");
    let root = names.and_then(|names| names.get::<Dict<'a>>("EmbeddedFiles"));
    let mut waiting = Vec::from_iter(root);
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    while let Some(node) = waiting.pop() {
        // Where a node lies in the file tells it from the others, even one that has no number.
        if seen.insert(node.data().as_ptr()) {
            files.extend(dictionaries(&node, "Names"));
            waiting.extend(dictionaries(&node, "Kids").into_iter().rev());
        }
    }
    files
}

fn unpack(stream: Option<&Stream<'_>>, sink: &mut Sink<'_>) -> Result<Vec<u8>, Stop> {
    let content = stream.and_then(|stream| stream.decoded().ok());
    let content = content.ok_or_else(|| Stop::failed("it is damaged"))?;
    sink.expand(content.len() as u64)?;
    Ok(content.into_owned())
}

/// An XFA form's pages often say only that a viewer is needed. Its labels and values are XML.
pub(super) fn read_xfa(catalogue: &Dict<'_>, sink: &mut Sink<'_>) -> Outcome {
    let form: Option<Dict<'_>> = catalogue.get("AcroForm");
    let packets: Vec<Stream<'_>> = match form.and_then(|form| form.get("XFA")) {
        Some(Object::Stream(whole)) => vec![whole],
        Some(Object::Array(packets)) => packets.filter_iter().collect(),
        _ => return Ok(()),
    };
    sink.part("its XFA form", |sink| {
        let mut form = Vec::new();
        for packet in &packets {
            form.extend(unpack(Some(packet), sink)?);
        }
        let element = |name: &str| match name {
            "span" => Element::Inline,
            _ if WORDLESS.contains(&name) => Element::Hidden,
            _ => Element::Block,
        };
        sink.line(&xml::text_of(&plain::decode(&form), element)?)
    })
}
