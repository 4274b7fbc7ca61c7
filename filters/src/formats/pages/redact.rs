//! Redacting a page: it becomes a picture, which is painted over and then read again.

use std::collections::BTreeSet;

use image::{DynamicImage, GenericImage, Rgba};

use super::{
    failure::{Result, refused},
    ocr::Ocr,
    source::{Source, merged},
};
use crate::pages::{Area, Phrases, Word};

/// Paint changes how OCR reads what is left, so a page is read until it shows no phrase.
const MOST_READINGS: usize = 5;
/// Around a word, as a share of its height: OCR's areas are tight, and leave out accents.
const MARGIN: f32 = 0.12;
const WHITE: Rgba<u8> = Rgba([u8::MAX; 4]);
const BLACK: Rgba<u8> = Rgba([0, 0, 0, u8::MAX]);

pub(super) struct Redactor<'a> {
    pub source: &'a Source,
    /// `None` if there are only boxes.
    pub phrases: Option<Phrases>,
    pub ocr: Option<&'a Ocr>,
    /// The positions of the phrases that any page has shown.
    pub found: BTreeSet<usize>,
}

/// It is painted white while it is being read, since OCR takes black bars for pictures and skips the words beside them.
struct Canvas {
    picture: DynamicImage,
    /// The words and boxes that are gone.
    painted: Vec<Area>,
    /// The same, with their margins.
    bars: Vec<Area>,
}

impl Redactor<'_> {
    /// The painted page, and the words that are left on it.
    pub fn redact(
        &mut self,
        page: u32,
        boxes: &[Area],
        written: Vec<Word>,
    ) -> Result<(DynamicImage, Vec<Word>)> {
        let is_scan = self.source.is_scan(page)?;
        let mut canvas = Canvas {
            picture: self.source.picture(page)?,
            painted: Vec::new(),
            bars: Vec::new(),
        };
        self.paint_phrases(&mut canvas, &written);

        let mut seen = Vec::new();
        match self.ocr {
            // Even a page of text may show a phrase in a logo, a stamp or a signature.
            Some(ocr) if self.phrases.is_some() => {
                seen = self.read_until_clean(&mut canvas, ocr)?
            }
            None if is_scan && self.phrases.is_some() => {
                return Err(refused(&format!(
                    "page {page} is a scan, in which words can be found only by OCR; install Tesseract and leave filters.ocr on, or draw boxes"
                )));
            }
            _ => {}
        }
        boxes.iter().for_each(|area| canvas.paint(*area, *area));
        if let Some(ocr) = self.ocr.filter(|_| is_scan && !boxes.is_empty()) {
            seen = self.read_until_clean(&mut canvas, ocr)?;
        }

        // A scan's own text need not lie where its picture shows the words, so none of it is kept.
        let mut words = if is_scan { seen } else { merged(written, seen) };
        words.retain(|word| !canvas.painted.iter().any(|area| area.touches(&word.area)));
        for bar in std::mem::take(&mut canvas.bars) {
            canvas.fill(bar, BLACK);
        }
        Ok((canvas.picture, words))
    }

    fn read_until_clean(&mut self, canvas: &mut Canvas, ocr: &Ocr) -> Result<Vec<Word>> {
        let mut seen = Vec::new();
        for _ in 0..MOST_READINGS {
            let words = ocr.words(&canvas.picture)?;
            let is_clean = !self.paint_phrases(canvas, &words);
            // OCR may skip what is left of a line once the rest is gone.
            seen = merged(seen, words);
            if is_clean {
                return Ok(seen);
            }
        }
        Err(refused(
            "OCR still finds the words after they are painted over; draw boxes instead",
        ))
    }

    /// Says whether there were any.
    fn paint_phrases(&mut self, canvas: &mut Canvas, words: &[Word]) -> bool {
        let Some(phrases) = &self.phrases else {
            return false;
        };
        let matches = phrases.find(words.iter().map(|word| word.text.as_str()));
        for (phrase, positions) in &matches {
            self.found.insert(*phrase);
            for word in &words[positions.clone()] {
                canvas.paint_word(word.area);
            }
        }
        !matches.is_empty()
    }
}

impl Canvas {
    fn paint_word(&mut self, word: Area) {
        let width = self.picture.width() as f32;
        let height = self.picture.height() as f32;
        let pixels = MARGIN * (word.width * width).min(word.height * height);
        let across = pixels / width;
        let down = pixels / height;
        let bar = Area::new(
            word.x - across,
            word.y - down,
            word.width + 2.0 * across,
            word.height + 2.0 * down,
        );
        self.paint(word, bar);
    }

    fn paint(&mut self, area: Area, bar: Area) {
        self.fill(bar, WHITE);
        self.bars.push(bar);
        self.painted.push(area);
    }

    fn fill(&mut self, area: Area, colour: Rgba<u8>) {
        let pixels = |from: f32, to: f32, length: u32| {
            (from * length as f32).floor() as u32..((to * length as f32).ceil() as u32).min(length)
        };
        for y in pixels(area.y, area.bottom(), self.picture.height()) {
            for x in pixels(area.x, area.right(), self.picture.width()) {
                self.picture.put_pixel(x, y, colour);
            }
        }
    }
}
