//! PDF. A page that shows more than its text gives is drawn by Poppler, and read by OCR.

mod annotations;
mod attachments;
mod content;
mod legibility;
mod line_numbers;
mod lines;
mod objects;
mod page;
mod substitute_font;

use std::sync::Arc;

use hayro_interpret::InterpreterCache;
use hayro_syntax::{LoadPdfError, Pdf, object::Dict, page::Page};
use tempfile::NamedTempFile;

use super::{
    image,
    outcome::{Outcome, Stop},
    program,
    sink::Sink,
};
use crate::programs::PDFTOPPM;

/// The long side of a page as it is drawn for OCR: 300 dots an inch for A4.
const PAGE_PIXELS: &str = "3500";
const PICTURE_BYTES: usize = 64 * 1024 * 1024;

/// Offsets inside the file count from its header, not from any junk before it.
pub(super) fn from_header(mut bytes: Vec<u8>) -> Vec<u8> {
    let header = memchr::memmem::find(&bytes, b"%PDF-");
    bytes.drain(..header.unwrap_or(0));
    bytes
}

pub(super) fn parse(bytes: &Arc<Vec<u8>>) -> Result<Pdf, Stop> {
    Pdf::new(bytes.clone()).map_err(|cause| match cause {
        LoadPdfError::Decryption(_) => Stop::Encrypted,
        // The parser finds no catalogue where that is itself encrypted.
        _ if memchr::memmem::find(bytes, b"/Encrypt").is_some() => Stop::Encrypted,
        _ => Stop::failed("the PDF is damaged"),
    })
}

pub(super) fn needs_ocr(page: &Page<'_>) -> bool {
    legibility::need_for_ocr(&draw_alone(page)).is_some()
}

/// Whether the page has text or a picture beyond its edges.
pub(super) fn overflows(page: &Page<'_>) -> bool {
    draw_alone(page).overflows
}

fn draw_alone(page: &Page<'_>) -> page::Drawn {
    let content = content::of_page(page.raw());
    page::draw(page, &content.instructions, &InterpreterCache::new())
}

/// Whether it holds attached files or an XFA form, which its pages do not show.
pub(super) fn has_more_than_pages(pdf: &Pdf) -> bool {
    attachments::has_any(&catalogue(pdf))
}

fn catalogue(pdf: &Pdf) -> Dict<'_> {
    pdf.xref().get(pdf.xref().root_id()).unwrap_or_default()
}

pub(super) fn read(bytes: Vec<u8>, sink: &mut Sink<'_>) -> Outcome {
    let bytes = Arc::new(from_header(bytes));
    let pdf = parse(&bytes)?;
    let catalogue = catalogue(&pdf);
    let mut scanner = Scanner {
        bytes: &bytes,
        copy: None,
    };
    let cache = InterpreterCache::new();
    for (page, number) in pdf.pages().iter().zip(1..) {
        let outcome = sink.part(&format!("page {number}"), |sink| {
            let start = sink.position();
            let content = content::of_page(page.raw());
            let drawn = page::draw(page, &content.instructions, &cache);
            sink.line(&drawn.text)?;
            sink.new_lines(start, &annotations::of_page(page.raw()))?;
            if content.is_damaged {
                sink.omit(Stop::failed("it is damaged"));
            }
            match legibility::need_for_ocr(&drawn) {
                Some(what) => scanner.read_page(number, what, sink),
                None => Ok(()),
            }
        });
        sink.end_page();
        outcome?;
    }
    if pdf.pages().len() < declared_pages(&catalogue) {
        sink.omit(Stop::failed("some of its pages are missing"));
    }
    annotations::read_bookmarks(&catalogue, sink)?;
    attachments::read_xfa(&catalogue, sink)?;
    attachments::read_files(&pdf, &catalogue, sink)
}

fn declared_pages(catalogue: &Dict<'_>) -> usize {
    let tree: Option<Dict<'_>> = catalogue.get("Pages");
    tree.and_then(|tree| tree.get("Count")).unwrap_or(0)
}

struct Scanner<'a> {
    bytes: &'a [u8],
    /// Made for the first page that needs it.
    copy: Option<NamedTempFile>,
}

impl Scanner<'_> {
    fn read_page(&mut self, number: u32, what: &'static str, sink: &mut Sink<'_>) -> Outcome {
        sink.require_ocr(what)?;
        let mut command = program::command(&PDFTOPPM, sink)?;
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(program::as_file(self.bytes)?),
        };
        let page = number.to_string();
        command
            .args(["-f", &page, "-l", &page, "-gray", "-scale-to", PAGE_PIXELS])
            .arg(copy.path());
        let drawn = program::run(&mut command, PICTURE_BYTES)?;
        let text = image::recognise(program::as_file(&drawn.output[..])?.path(), sink)?;
        // Poppler leaves out a picture that it cannot decode, and only says so.
        if !text.contains(char::is_alphanumeric) && !drawn.complaints.is_empty() {
            return Err(Stop::Failed(format!(
                "it could not be drawn: {}",
                drawn.complaints
            )));
        }
        sink.line(&line_numbers::set_aside(&text))
    }
}
