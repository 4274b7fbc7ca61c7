//! PDF, read by Poppler where it is installed and by a built-in reader where it is not.

use std::{collections::HashSet, fs::File, process::Command};

use anydoc::ConvertError;

use super::{
    image, program,
    sink::{Outcome, Sink, Stop},
};

/// A scan may carry this much real text: a stamp, a Bates number, a fax header.
const STAMP_LETTERS: usize = 100;
const SMALLEST_SCAN_PIXELS: u64 = 40_000;

/// The long side of a page as it is drawn for OCR: 300 dots an inch for A4.
const PAGE_PIXELS: &str = "3500";
const PICTURE_BYTES: usize = 64 * 1024 * 1024;

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    // Offsets inside the file count from its header, not from any junk before it.
    let header = bytes.windows(5).position(|start| start == b"%PDF-");
    let bytes = &bytes[header.unwrap_or(0)..];
    if !program::is_installed("pdftotext") {
        return read_built_in(bytes, sink);
    }

    let file = program::as_file(bytes)?;
    let max_bytes = 2 * sink.settings.max_text_bytes();
    let text = match program::output(
        poppler("pdftotext", &["-enc", "UTF-8"], &file)?.arg("-"),
        max_bytes,
    ) {
        Err(Stop::Failed(reason)) if reason.contains("Incorrect password") => {
            return Err(Stop::Encrypted);
        }
        text => text?,
    };
    let text = String::from_utf8_lossy(&text);

    let pages = || text.split_terminator('\u{C}').zip(1..);
    let pictured = if pages().any(|(page, _)| has_little_text(page)) {
        pages_with_pictures(&file)?
    } else {
        HashSet::new()
    };
    // Some programs draw every letter as a shape, which leaves neither text nor pictures.
    let is_drawn = bytes.len() > 20_000 && !text.contains(char::is_alphanumeric);
    for (page, number) in pages() {
        sink.line(page)?;
        if is_drawn || (has_little_text(page) && pictured.contains(&number)) {
            read_scanned_page(&file, number, sink)?;
        }
    }
    Ok(())
}

fn has_little_text(page: &str) -> bool {
    let mut letters = page.chars().filter(|c| c.is_alphanumeric());
    letters.nth(STAMP_LETTERS).is_none()
}

fn poppler(program: &str, options: &[&str], file: &File) -> Result<Command, Stop> {
    let mut command = Command::new(program);
    command
        .args(options)
        .arg("/dev/stdin")
        .stdin(program::as_input(file)?);
    Ok(command)
}

fn pages_with_pictures(file: &File) -> Result<HashSet<u64>, Stop> {
    let list = program::output(&mut poppler("pdfimages", &["-list"], file)?, PICTURE_BYTES)?;
    Ok(String::from_utf8_lossy(&list)
        .lines()
        .filter_map(page_of_scan)
        .collect())
}

/// The page number in a row of `pdfimages -list`, if its picture is large enough to be a scan.
fn page_of_scan(row: &str) -> Option<u64> {
    let cell = |column: usize| row.split_whitespace().nth(column)?.parse::<u64>().ok();
    let page = cell(0)?;
    let width = cell(3)?;
    let height = cell(4)?;
    (width.saturating_mul(height) >= SMALLEST_SCAN_PIXELS).then_some(page)
}

fn read_scanned_page(file: &File, number: u64, sink: &mut Sink<'_>) -> Outcome {
    if !sink.with_ocr {
        sink.needs_ocr = true;
        return Ok(());
    }
    let page = number.to_string();
    let picture = program::output(
        &mut poppler(
            "pdftoppm",
            &["-f", &page, "-l", &page, "-gray", "-scale-to", PAGE_PIXELS],
            file,
        )?,
        PICTURE_BYTES,
    );
    match picture.and_then(|picture| image::recognise(&picture, sink)) {
        Err(Stop::Failed(reason)) => {
            sink.omit(format!("page {number} could not be read: {reason}"))
        }
        outcome => outcome?,
    }
    Ok(())
}

fn read_built_in(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    match anydoc::to_markdown_bytes(bytes, anydoc::Format::Pdf) {
        Err(ConvertError::Encrypted) => Err(Stop::Encrypted),
        Err(ConvertError::NeedsOcr { .. }) => {
            sink.needs_ocr = true;
            Ok(())
        }
        text => sink.line(&text?),
    }
}
