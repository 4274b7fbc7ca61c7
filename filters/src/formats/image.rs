//! Pictures, read by Tesseract.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use imagesize::ImageSize;
use tempfile::TempDir;

use super::{
    binary::Source,
    outcome::{Outcome, Stop},
    program,
    sink::Sink,
};
use crate::programs::{HEIF_CONVERT, TESSERACT};

/// Inside another file, a picture that is small by all these measures is a logo or an icon.
const ICON_BYTES: usize = 10_000;
const ICON_PIXELS: usize = 40_000;
const ICON_WIDTH: usize = 300;
/// A lower picture is a rule or a spacer, however wide.
const LETTER_HEIGHT: usize = 10;
const MESSAGE_BYTES: usize = 1 << 20;

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    if sink.is_member() && is_icon(bytes) {
        return Ok(());
    }
    sink.require_ocr("is a picture")?;
    let text = recognise(program::as_file(bytes)?.path(), sink)?;
    sink.pages(&text)
}

fn is_icon(picture: &[u8]) -> bool {
    let Ok(ImageSize { width, height }) = imagesize::blob_size(picture) else {
        return false;
    };
    let is_small = width < ICON_WIDTH && width.saturating_mul(height) < ICON_PIXELS;
    height < LETTER_HEIGHT || (is_small && picture.len() < ICON_BYTES)
}

/// A photo from a phone, which Tesseract cannot open. One file may hold several.
pub(super) fn read_heif(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    sink.require_ocr("is a picture")?;
    let command = program::command(&HEIF_CONVERT, sink)?;
    let original = program::as_file(file)?;
    let folder = TempDir::new()?;
    for photo in photos_in_heif(command, original.path(), folder.path())? {
        let text = recognise(&photo, sink)?;
        sink.line(&text)?;
    }
    Ok(())
}

/// Has `heif_convert` write them as JPEGs into an empty folder. There is at least one.
pub(super) fn photos_in_heif(
    mut heif_convert: Command,
    original: &Path,
    folder: &Path,
) -> Result<Vec<PathBuf>, Stop> {
    heif_convert
        .args(["-q", "95"])
        .arg(original)
        .arg(folder.join("photo.jpg"));
    program::output(&mut heif_convert, MESSAGE_BYTES)?;

    let mut photos = Vec::new();
    for entry in fs::read_dir(folder)? {
        photos.push(entry?.path());
    }
    if photos.is_empty() {
        return Err(Stop::failed("heif-convert found no picture in it"));
    }
    photos.sort();
    Ok(photos)
}

/// The words in a picture, with a form feed between pages.
pub(super) fn recognise(picture: &Path, sink: &mut Sink<'_>) -> Result<String, Stop> {
    let mut command = program::command(&TESSERACT, sink)?;
    let languages = sink.settings.ocr_languages.join("+");
    // Mode 1 also turns a page that was scanned sideways or upside down.
    command
        .args(["stdin", "stdout", "--psm", "1", "-l", &languages])
        .stdin(fs::File::open(picture)?);
    let text = program::output(&mut command, 2 * sink.settings.max_text_bytes())?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
