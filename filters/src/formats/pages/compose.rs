//! Making one PDF of pages from several files.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    failure::{Result, refused},
    ocr::Ocr,
    pdf::PdfFile,
    pdf_writer::{Artwork, PdfWriter},
    redact::Redactor,
    source::{Original, Source},
};
use crate::pages::{Composition, Failure, Part, Phrases, Placement, Report, Word};

struct Composer<'a> {
    writer: PdfWriter,
    composition: &'a Composition,
    ocr: Option<&'a Ocr>,
    report: Report,
}

/// A page that stays text and lines, and the words that it holds as such.
type Copied = (Artwork, Vec<Word>);

pub(super) fn compose(
    composition: &Composition,
    originals: &[Original<'_>],
    ocr: Option<&Ocr>,
) -> Result<(Vec<u8>, Report)> {
    let mut composer = Composer {
        writer: PdfWriter::new(composition.stamp.clone()),
        composition,
        ocr,
        report: Report::default(),
    };
    for part in &composition.parts {
        let original = originals.get(part.input);
        let original = original.ok_or_else(|| refused("a part names no file"))?;
        composer
            .add(part, original)
            .map_err(|failure| match failure {
                Failure::Refused(reason) => refused(&format!("{}: {reason}", original.name)),
                failure => failure,
            })?;
    }
    Ok((composer.writer.finish()?, composer.report))
}

impl Composer<'_> {
    fn add(&mut self, part: &Part, original: &Original<'_>) -> Result<()> {
        let source = Source::open(original)?;
        // Words can hide in what a page does not show, so with phrases every page becomes a picture.
        let is_redacted = |placed: &Placement| !part.phrases.is_empty() || !placed.boxes.is_empty();
        let mut written = BTreeMap::new();
        for (first, last) in runs(part.pages.iter()) {
            written.extend((first..).zip(source.written_words(first..=last)?));
        }
        let copies = match &source {
            Source::Pdf(pdf) => {
                self.copy(pdf, part.pages.iter().filter(|placed| !is_redacted(placed)))?
            }
            Source::Pictures(_) => BTreeMap::new(),
        };
        let mut redactor = Redactor {
            source: &source,
            phrases: (!part.phrases.is_empty()).then(|| Phrases::new(&part.phrases)),
            ocr: self.ocr,
            found: BTreeSet::new(),
        };

        if let Some(title) = &part.bookmark {
            self.writer.bookmark_next_page(title);
        }
        let wants_words = self.composition.is_searchable;
        for placed in &part.pages {
            let page = placed.page;
            let size = source.size(page)?;
            let written = written.get(&page).cloned().unwrap_or_default();
            if wants_words && self.ocr.is_none() && written.is_empty() && source.is_scan(page)? {
                self.report.unread_scans += 1;
            }
            let (artwork, words) = if is_redacted(placed) {
                let (picture, words) = redactor.redact(page, &placed.boxes, written)?;
                (self.writer.add_picture(&picture, size)?, words)
            } else {
                let mut words =
                    source.all_words(page, written, self.ocr.filter(|_| wants_words))?;
                match copies.get(&page) {
                    Some((artwork, kept)) => {
                        // A copy lacks the invisible text of a scan, and what only OCR can read.
                        words.retain(|word| {
                            !kept
                                .iter()
                                .any(|it| it.area.touches(&word.area) && it.text == word.text)
                        });
                        (*artwork, words)
                    }
                    None => (
                        self.writer.add_picture(&source.picture(page)?, size)?,
                        words,
                    ),
                }
            };
            self.writer
                .add_page(artwork, placed.quarter_turns, &words)?;
        }

        let found = redactor
            .found
            .into_iter()
            .map(|position| part.phrases[position].clone());
        self.report.found.push(found.collect());
        Ok(())
    }

    fn copy<'a>(
        &mut self,
        pdf: &PdfFile,
        pages: impl Iterator<Item = &'a Placement>,
    ) -> Result<BTreeMap<u32, Copied>> {
        let mut copies = BTreeMap::new();
        for (first, last) in runs(pages) {
            let copy = pdf.copy(first..=last)?;
            let words = PdfFile::new(copy.path()).words(1..=last - first + 1)?;
            let artworks = self.writer.import(copy.path())?;
            if artworks.len() != words.len() {
                return Err(refused("some of its pages are damaged"));
            }
            copies.extend((first..).zip(artworks.into_iter().zip(words)));
        }
        Ok(copies)
    }
}

/// The first and last of each run of neighbouring pages, which share their fonts when they are copied together.
fn runs<'a>(pages: impl Iterator<Item = &'a Placement>) -> Vec<(u32, u32)> {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for page in pages.map(|placed| placed.page).collect::<BTreeSet<_>>() {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == page => *last = page,
            _ => runs.push((page, page)),
        }
    }
    runs
}
