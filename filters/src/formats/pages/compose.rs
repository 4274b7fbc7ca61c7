//! Making one PDF of pages from several files.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    copy::Copier,
    failure::{Result, refused},
    ocr::Ocr,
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
        for (first, last) in runs(&part.pages) {
            written.extend((first..).zip(source.written_words(first..=last)?));
        }
        // A copy of one page could bring along a picture or a form that it shares with a redacted one.
        let may_copy = !part.is_of_redacted_file && !part.pages.iter().any(is_redacted);
        let mut copier = match &source {
            Source::Pdf(pdf) if may_copy => pdf.copier()?,
            _ => None,
        };
        if let Source::Pdf(pdf) = &source
            && pdf.has_more_than_pages()?
        {
            self.report
                .with_more_than_pages
                .push(original.name.to_owned());
        }
        let mut redactor = Redactor {
            source: &source,
            phrases: (!part.phrases.is_empty()).then(|| Phrases::new(&part.phrases)),
            ocr: self.ocr,
            found: BTreeSet::new(),
        };

        if let Some(title) = &part.bookmark {
            self.writer.bookmark_next_page(title);
        }
        for placed in &part.pages {
            let page = placed.page;
            let written = written.get(&page).cloned().unwrap_or_default();
            if self.composition.is_searchable
                && self.ocr.is_none()
                && written.is_empty()
                && source.is_scan(page)?
            {
                self.report.unread_scans += 1;
            }
            let (artwork, words) = if is_redacted(placed) {
                let (picture, words) = redactor.redact(page, &placed.boxes, written)?;
                (
                    self.writer.add_picture(&picture, source.size(page)?)?,
                    words,
                )
            } else {
                self.unredacted(&source, copier.as_mut(), page, written)?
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

    /// The page as text and lines if it can be, or else as a picture, and the words that this lacks.
    fn unredacted(
        &mut self,
        source: &Source,
        copier: Option<&mut Copier>,
        page: u32,
        written: Vec<Word>,
    ) -> Result<(Artwork, Vec<Word>)> {
        let ocr = self.ocr.filter(|_| self.composition.is_searchable);
        let mut words = source.all_words(page, written.clone(), ocr)?;
        if let (Source::Pdf(pdf), Some(copier)) = (source, copier)
            && let Some(artwork) = self.writer.add_copy(copier, page, pdf.page(page)?)
        {
            words.retain(|word| {
                !written
                    .iter()
                    .any(|it| it.text == word.text && it.area.touches(&word.area))
            });
            return Ok((artwork, words));
        }
        Ok((
            self.writer
                .add_picture(&source.picture(page)?, source.size(page)?)?,
            words,
        ))
    }
}

/// The first and last of each run of neighbouring pages, whose words one program can read.
fn runs(pages: &[Placement]) -> Vec<(u32, u32)> {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for page in pages
        .iter()
        .map(|placed| placed.page)
        .collect::<BTreeSet<_>>()
    {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == page => *last = page,
            _ => runs.push((page, page)),
        }
    }
    runs
}
