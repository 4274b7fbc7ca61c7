//! The words in a picture, and where they lie.

use image::DynamicImage;
use tempfile::NamedTempFile;

use super::failure::Result;
use crate::{
    Settings,
    formats::program,
    pages::{Area, Word},
    programs::TESSERACT,
};

/// In Tesseract's table, rows of lower levels begin a page, a block, a paragraph or a line.
const WORD_LEVEL: &str = "5";

pub(super) struct Ocr {
    languages: String,
}

impl Ocr {
    pub fn new(settings: &Settings) -> Self {
        Self {
            languages: settings.ocr_languages.join("+"),
        }
    }

    pub fn words(&self, picture: &DynamicImage) -> Result<Vec<Word>> {
        let file = NamedTempFile::with_suffix(".pgm")?;
        picture.grayscale().save(file.path())?;
        let mut command = program::installed(&TESSERACT)?;
        command
            .arg(file.path())
            .args(["stdout", "--psm", "1", "-l", &self.languages])
            .args(["-c", "tessedit_create_tsv=1"]);
        let table = program::whole_output(&mut command)?;

        let across = |pixels: &str| {
            pixels
                .parse()
                .map(|pixels: f32| pixels / picture.width() as f32)
        };
        let down = |pixels: &str| {
            pixels
                .parse()
                .map(|pixels: f32| pixels / picture.height() as f32)
        };
        let mut words: Vec<Word> = Vec::new();
        for row in String::from_utf8_lossy(&table).lines() {
            match row.split('\t').collect::<Vec<_>>()[..] {
                [WORD_LEVEL, .., left, top, width, height, _confidence, text]
                    if !text.trim().is_empty() =>
                {
                    words.push(Word {
                        text: text.trim().to_owned(),
                        area: Area::new(across(left)?, down(top)?, across(width)?, down(height)?),
                        ends_line: false,
                    });
                }
                _ => {
                    if let Some(last) = words.last_mut() {
                        last.ends_line = true;
                    }
                }
            }
        }
        Ok(words)
    }
}
