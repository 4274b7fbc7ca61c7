//! A file whose pages can be drawn, whatever its format.

use std::{fs::File, ops::RangeInclusive, path::Path};

use image::DynamicImage;

use super::{
    failure::{Result, refused},
    ocr::Ocr,
    pdf::PdfFile,
    picture::Pictures,
};
use crate::{
    Settings,
    formats::{dispatch, format::Format, mail::opened::Opened, outcome::Stop, recognise},
    job::Job,
    pages::{Failure, PageSize, Word},
};

const MAX_PAGES: usize = 100_000;

/// One of a task's inputs.
pub(super) struct Original<'a> {
    pub position: usize,
    pub path: &'a Path,
    pub name: &'a str,
    pub settings: &'a Settings,
}

impl Original<'_> {
    pub fn format(&self) -> Result<Format> {
        Ok(recognise::format(
            &mut File::open(self.path)?,
            self.name,
            "",
        )?)
    }

    /// The job that would read its text.
    pub fn text_job(&self) -> Result<Job> {
        Ok(Job {
            size: self.path.metadata()?.len(),
            name: self.name.to_owned(),
            media_type: String::new(),
            with_ocr: false,
            command: None,
        })
    }

    pub fn mail(&self) -> Result<Opened> {
        match self.format()? {
            Format::Email => Ok(Opened::of_mime(&std::fs::read(self.path)?)?),
            Format::Msg => {
                let job = self.text_job()?;
                let sink = dispatch::sink(&job, self.settings);
                Ok(Opened::of_msg(&mut File::open(self.path)?, sink)?)
            }
            _ => Err(refused("it is not an email")),
        }
    }
}

pub(super) enum Source {
    Pdf(PdfFile),
    Pictures(Pictures),
}

impl Source {
    pub fn open(original: &Original<'_>) -> Result<Self> {
        if original.path.metadata()?.len() == 0 {
            return Err(refused("it is empty"));
        }
        match original.format()? {
            Format::Pdf => Ok(Self::Pdf(PdfFile::new(original.path))),
            Format::Image => Ok(Self::Pictures(Pictures::open(
                original.path,
                original.position,
            )?)),
            Format::EncryptedOffice(_) => Err(Stop::Encrypted.into()),
            format if format.can_be_converted() => Err(Failure::NeedsConversion(original.position)),
            _ => Err(refused("it is not a kind of file that has pages")),
        }
    }

    pub fn sizes(&self) -> Result<Vec<PageSize>> {
        let sizes = match self {
            Self::Pdf(pdf) => pdf.sizes()?,
            Self::Pictures(pictures) => pictures.sizes(),
        };
        match sizes.len() {
            0 => Err(refused("it has no pages")),
            1..=MAX_PAGES => Ok(sizes),
            _ => Err(refused(&format!("it has more than {MAX_PAGES} pages"))),
        }
    }

    pub fn size(&self, page: u32) -> Result<PageSize> {
        match self {
            Self::Pdf(pdf) => pdf.size(page),
            Self::Pictures(pictures) => pictures.size(page),
        }
    }

    pub fn jpeg(&self, page: u32, width: u32) -> Result<Vec<u8>> {
        match self {
            Self::Pdf(pdf) => pdf.jpeg(page, width),
            Self::Pictures(pictures) => pictures.jpeg(page, width),
        }
    }

    /// The page, fine enough to print and to be read by OCR.
    pub fn picture(&self, page: u32) -> Result<DynamicImage> {
        match self {
            Self::Pdf(pdf) => pdf.picture(page),
            Self::Pictures(pictures) => pictures.picture(page),
        }
    }

    /// Whether the page may show words that only OCR can read.
    pub fn is_scan(&self, page: u32) -> Result<bool> {
        match self {
            Self::Pdf(pdf) => pdf.is_scan(page),
            Self::Pictures(_) => Ok(true),
        }
    }

    /// For each page, the words that the file holds as text.
    pub fn written_words(&self, pages: RangeInclusive<u32>) -> Result<Vec<Vec<Word>>> {
        match self {
            Self::Pdf(pdf) => pdf.words(pages),
            Self::Pictures(_) => Ok(pages.map(|_| Vec::new()).collect()),
        }
    }

    /// On a scan, what OCR reads takes the place of the `written` words under it, which may be garbled.
    pub fn all_words(&self, page: u32, written: Vec<Word>, ocr: Option<&Ocr>) -> Result<Vec<Word>> {
        match ocr {
            Some(ocr) if self.is_scan(page)? => {
                Ok(merged(ocr.words(&self.picture(page)?)?, written))
            }
            _ => Ok(written),
        }
    }
}

/// The `preferred` words, and those of the `others` that lie elsewhere.
pub(super) fn merged(mut preferred: Vec<Word>, mut others: Vec<Word>) -> Vec<Word> {
    others.retain(|other| !preferred.iter().any(|word| word.area.touches(&other.area)));
    preferred.extend(others);
    preferred
}
