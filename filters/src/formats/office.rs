//! Word, Excel and PowerPoint, old and new.

use std::io::Cursor;

use office_oxide::{Document, DocumentFormat};

use super::{
    Outcome, Sink, Stop, rtf,
    xml::{Element, text_of},
};

pub(super) fn read(bytes: &[u8], format: DocumentFormat, sink: &mut Sink<'_>) -> Outcome {
    let cause = match Document::from_reader(Cursor::new(bytes.to_vec()), format) {
        Ok(document) if format == DocumentFormat::Docx => {
            return sink
                .line(&document.plain_text())
                .and_then(|()| read_aligned_margins(bytes, sink));
        }
        Ok(document) => return sink.line(&document.plain_text()),
        Err(cause) => cause.to_string(),
    };
    // Its errors have no kind for this.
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

/// The reader runs words together across the alignment tabs of Word's three-column headers and footers.
fn read_aligned_margins(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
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
        let part = archive.by_index(number).ok();
        let is_margin =
            |name: &str| name.starts_with("word/header") || name.starts_with("word/footer");
        let Some(part) = part.filter(|part| part.name().is_ok_and(|name| is_margin(&name))) else {
            continue;
        };
        let xml = sink.unpack(part)?;
        if let Some(xml) = std::str::from_utf8(&xml)
            .ok()
            .filter(|xml| xml.contains(":ptab"))
        {
            sink.line(&text_of(xml, element).unwrap_or_default())?;
        }
    }
    Ok(())
}
