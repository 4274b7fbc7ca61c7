//! Word, Excel and PowerPoint, old and new.

use std::io::Cursor;

use office_oxide::{Document, DocumentFormat};

use super::{
    rtf,
    sink::{Outcome, Sink, Stop},
    xml::{Element, text_of},
};

pub(super) fn read(bytes: &[u8], format: DocumentFormat, sink: &mut Sink<'_>) -> Outcome {
    let cause = match Document::from_reader(Cursor::new(bytes.to_vec()), format) {
        Ok(document) => {
            sink.line(&document.plain_text())?;
            if format == DocumentFormat::Docx {
                read_headers_and_footers(bytes, sink)?;
            }
            return Ok(());
        }
        Err(cause) => cause.to_string(),
    };
    // The reader has no error kind for encryption, so its message has to tell.
    if ["encrypted", "password"]
        .iter()
        .any(|word| cause.to_lowercase().contains(word))
    {
        return Err(Stop::Encrypted);
    }
    // A second reader takes files that the first does not, such as binary workbooks.
    match anydoc::to_document(bytes, None) {
        Ok(document) => rtf::read_model(&document, sink),
        Err(anydoc::ConvertError::Encrypted) => Err(Stop::Encrypted),
        Err(_) => Err(Stop::Failed(cause)),
    }
}

fn is_header_or_footer(part_name: &str) -> bool {
    part_name.starts_with("word/header") || part_name.starts_with("word/footer")
}

/// The reader runs words together across the alignment tabs of Word's three-column headers and footers.
fn read_headers_and_footers(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else {
        return Ok(());
    };
    let element = |name: &str| {
        if matches!(name, "p" | "tab" | "ptab" | "br") {
            Element::Block
        } else {
            Element::Inline
        }
    };
    for number in 0..archive.len() {
        let Ok(part) = archive.by_index(number) else {
            continue;
        };
        if !part.name().is_ok_and(|name| is_header_or_footer(&name)) {
            continue;
        }
        let xml = sink.unpack(part)?;
        if let Ok(xml) = std::str::from_utf8(&xml)
            && xml.contains(":ptab")
        {
            sink.line(&text_of(xml, element).unwrap_or_default())?;
        }
    }
    Ok(())
}
