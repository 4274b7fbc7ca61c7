//! Pictures, read by Tesseract.

use std::process::Command;

use super::{
    program,
    sink::{Outcome, Sink},
};

/// A smaller picture inside an email or an archive is a logo or an icon.
const SMALLEST_MEMBER_BYTES: usize = 10_000;

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    if sink.is_member() && bytes.len() < SMALLEST_MEMBER_BYTES {
        return Ok(());
    }
    if !sink.with_ocr {
        sink.needs_ocr = true;
        return Ok(());
    }
    recognise(bytes, sink)
}

pub(super) fn recognise(picture: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let file = program::as_file(picture)?;
    let languages = sink.settings.ocr_languages.join("+");
    let mut command = Command::new("tesseract");
    // Mode 1 also turns a page that was scanned sideways or upside down.
    command
        .args(["stdin", "stdout", "--psm", "1", "-l", &languages])
        .stdin(program::as_input(&file)?);
    let text = program::output(&mut command, 2 * sink.settings.max_text_bytes())?;
    sink.line(&String::from_utf8_lossy(&text))
}
