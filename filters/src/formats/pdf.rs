//! PDF, read by Poppler where it is installed and by a built-in reader where it is not.

use std::{collections::HashSet, fs::File, process::Command};

use anydoc::ConvertError;

use super::{Outcome, Sink, Stop, image, program};

/// A scan may carry this much real text: a stamp, a Bates number, a fax header.
const STAMP_LETTERS: usize = 100;
const SMALLEST_SCAN_PIXELS: u64 = 40_000;

/// The long side of a page as it is drawn for OCR: 300 dots an inch for A4.
const PAGE_PIXELS: &str = "3500";
const PICTURE_BYTES: usize = 64 * 1024 * 1024;

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    // Offsets inside the file count from its header, not from any junk before it.
    let bytes = &bytes[bytes
        .windows(5)
        .position(|start| start == b"%PDF-")
        .unwrap_or(0)..];
    if !program::is_installed("pdftotext") {
        return read_built_in(bytes, sink);
    }
    let file = program::as_file(bytes)?;
    let most = 2 * sink.settings.max_text_bytes();
    let text = match program::output(
        poppler("pdftotext", &["-enc", "UTF-8"], &file)?.arg("-"),
        most,
    ) {
        Err(Stop::Failed(reason)) if reason.contains("Incorrect password") => {
            return Err(Stop::Encrypted);
        }
        text => text?,
    };
    let text = String::from_utf8_lossy(&text);
    let is_bare = |page: &str| {
        page.chars()
            .filter(|c| c.is_alphanumeric())
            .nth(STAMP_LETTERS)
            .is_none()
    };
    let pages = || text.split_terminator('\u{C}').zip(1..);
    let pictured = if pages().any(|(page, _)| is_bare(page)) {
        pages_with_pictures(&file)?
    } else {
        HashSet::new()
    };
    // Some programs draw every letter as a shape, which leaves neither text nor pictures.
    let is_drawn = bytes.len() > 20_000 && !text.contains(char::is_alphanumeric);
    for (page, number) in pages() {
        sink.line(page)?;
        if is_drawn || (is_bare(page) && pictured.contains(&number)) {
            read_scanned_page(&file, number, sink)?;
        }
    }
    Ok(())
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
    let page = |row: &str| {
        let cell = |column| row.split_whitespace().nth(column)?.parse::<u64>().ok();
        cell(0).filter(|_| {
            cell(3)
                .zip(cell(4))
                .is_some_and(|(width, height)| width.saturating_mul(height) >= SMALLEST_SCAN_PIXELS)
        })
    };
    Ok(String::from_utf8_lossy(&list)
        .lines()
        .filter_map(page)
        .collect())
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
