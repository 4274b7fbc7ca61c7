//! Word, Excel and PowerPoint, old and new.

mod cells;
mod legacy;
mod package;

use std::{io::Cursor, sync::Arc};

use office_oxide::{
    Document, DocumentFormat, OfficeError, doc::DocError, options::ParseOptions, ppt::PptError,
    xls::XlsError,
};

use super::{
    outcome::{Outcome, Stop},
    sink::Sink,
};

pub(super) fn read(bytes: Vec<u8>, format: DocumentFormat, sink: &mut Sink<'_>) -> Outcome {
    let bytes = Arc::<[u8]>::from(bytes);
    let document = open(&bytes, format, sink).map_err(stop_of)?;
    let start = sink.position();
    read_text(&document, &bytes, sink)?;
    if document.format().is_legacy() {
        legacy::read_embedded(&document, &bytes, sink)
    } else {
        package::read_other_parts(&bytes, start, sink)
    }
}

/// Office encrypts a file that is only protected from changes with a password that the parser knows.
pub(super) fn read_encrypted(
    bytes: Vec<u8>,
    format: DocumentFormat,
    sink: &mut Sink<'_>,
) -> Outcome {
    let bytes = Arc::<[u8]>::from(bytes);
    let document = open(&bytes, format, sink).map_err(|_| Stop::Encrypted)?;
    read_text(&document, &bytes, sink)?;
    Err(Stop::failed(
        "it is protected, so any pictures and embedded files in it cannot be opened",
    ))
}

fn open(
    bytes: &Arc<[u8]>,
    format: DocumentFormat,
    sink: &Sink<'_>,
) -> Result<Document, OfficeError> {
    let mut options = ParseOptions::default();
    options.include_hidden_text = true;
    options.limits.package_bytes = options
        .limits
        .package_bytes
        .min(sink.settings.max_file_bytes());
    Document::from_reader_with(Cursor::new(bytes.clone()), format, &options)
}

fn stop_of(error: OfficeError) -> Stop {
    match error {
        OfficeError::Doc(DocError::Encrypted)
        | OfficeError::Xls(XlsError::Encrypted | XlsError::EncryptionNotSupported(_))
        | OfficeError::Ppt(PptError::Encrypted) => Stop::Encrypted,
        error => error.into(),
    }
}

fn read_text(document: &Document, bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let start = sink.position();
    let slides = slides(document);
    for slide in &slides {
        let outcome = sink.line(slide);
        sink.end_page();
        outcome?;
    }
    if slides.is_empty() {
        sink.line(&document.plain_text())?;
    } else {
        sink.new_lines(start, &document.plain_text())?;
    }
    cells::read_other_forms(document, bytes, sink)?;

    for damage in document.damage() {
        let part = damage.part.as_deref().unwrap_or("some of its text");
        // Embedded files are read, and reported, as members.
        if damage.is_loss() && !part.contains("embeddings/") {
            sink.part(part, |_| Err(Stop::failed(&damage.detail)))?;
        }
    }
    Ok(())
}

/// The text of each slide, with its notes.
fn slides(document: &Document) -> Vec<String> {
    let mut slides = Vec::new();
    if let Some(deck) = document.as_pptx() {
        for index in 0..deck.slides.len() {
            slides.push(deck.slide_plain_text(index).unwrap_or_default());
        }
    } else if let Some(deck) = document.as_ppt() {
        for slide in &deck.slides {
            let runs: Vec<_> = slide
                .text_runs
                .iter()
                .map(|run| run.text.as_str())
                .collect();
            slides.push(runs.join("\n").replace('\r', "\n"));
        }
    }
    slides
}
