//! The pages of a PDF. Poppler draws them, and says where their words lie.

use std::{
    cell::OnceCell,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use hayro_syntax::{Pdf, page::Page};
use image::{DynamicImage, ImageFormat};
use quick_xml::escape::unescape;
use regex::Regex;

use super::{
    copy::Copier,
    failure::{Result, refused},
    right_to_left,
};
use crate::{
    formats::{pdf, program},
    pages::{Area, PageSize, Word},
    programs::{PDFTOPPM, PDFTOTEXT, Program},
};

const PRINT_PIXELS_A_POINT: f32 = 300.0 / 72.0;
const LONGEST_SIDE_PIXELS: f32 = 5000.0;

/// A page's start, a line's end, or a word with its edges.
const LAYOUT: &str =
    r#"<page |</line>|<word xMin="(.+?)" yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">([^<]*)</word>"#;

pub(super) struct PdfFile {
    path: PathBuf,
    /// Drawing a page does not need it.
    parsed: OnceCell<Result<Pdf>>,
}

impl PdfFile {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            parsed: OnceCell::new(),
        }
    }

    fn parsed(&self) -> Result<&Pdf> {
        let parse = || {
            let bytes = pdf::from_header(std::fs::read(&self.path)?);
            Ok(pdf::parse(&Arc::new(bytes))?)
        };
        self.parsed
            .get_or_init(parse)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn page(&self, number: u32) -> Result<&Page<'_>> {
        let page = self
            .parsed()?
            .pages()
            .get((number as usize).wrapping_sub(1));
        page.ok_or_else(|| refused("it has no such page"))
    }

    pub fn sizes(&self) -> Result<Vec<PageSize>> {
        Ok(self.parsed()?.pages().iter().map(size_of).collect())
    }

    pub fn size(&self, page: u32) -> Result<PageSize> {
        self.page(page).map(size_of)
    }

    pub fn is_scan(&self, page: u32) -> Result<bool> {
        Ok(pdf::needs_ocr(self.page(page)?))
    }

    pub fn has_more_than_pages(&self) -> Result<bool> {
        Ok(pdf::has_more_than_pages(self.parsed()?))
    }

    pub fn jpeg(&self, page: u32, width: u32) -> Result<Vec<u8>> {
        let mut command = poppler(&PDFTOPPM, page..=page)?;
        // Despite its name, this has the width apply to the page as it is shown.
        command.arg("-scale-dimension-before-rotation");
        command
            .args([
                "-cropbox",
                "-jpeg",
                "-jpegopt",
                "quality=85",
                "-scale-to-y",
                "-1",
                "-scale-to-x",
            ])
            .arg(width.to_string());
        self.draw(command)
    }

    pub fn picture(&self, page: u32) -> Result<DynamicImage> {
        let size = self.size(page)?;
        let pixels = (size.width.max(size.height) * PRINT_PIXELS_A_POINT).min(LONGEST_SIDE_PIXELS);
        let mut command = poppler(&PDFTOPPM, page..=page)?;
        command.args(["-cropbox", "-scale-to", &pixels.ceil().to_string()]);
        Ok(image::load_from_memory_with_format(
            &self.draw(command)?,
            ImageFormat::Pnm,
        )?)
    }

    fn draw(&self, mut command: Command) -> Result<Vec<u8>> {
        let picture = program::whole_output(command.arg(&self.path))?;
        // Poppler gives one pixel for a page that does not fit in memory, and nothing for one that it cannot load.
        match imagesize::blob_size(&picture) {
            Ok(size) if size.width > 1 => Ok(picture),
            _ => Err(refused("the page is damaged, or too large to draw")),
        }
    }

    pub fn copier(&self) -> Result<Option<Copier>> {
        Ok(Copier::open(&self.path, self.parsed()?.pages().len()))
    }

    pub fn page_texts(&self) -> Result<Vec<String>> {
        let mut command = program::installed(&PDFTOTEXT)?;
        let text = program::whole_output(command.arg(&self.path).arg("-"))?;
        let text = String::from_utf8_lossy(&text);
        Ok(text.split_terminator('\u{C}').map(str::to_owned).collect())
    }

    /// The words of each of these pages.
    pub fn words(&self, pages: RangeInclusive<u32>) -> Result<Vec<Vec<Word>>> {
        let sizes = pages
            .clone()
            .map(|page| self.size(page))
            .collect::<Result<Vec<_>>>()?;
        let mut command = poppler(&PDFTOTEXT, pages)?;
        command
            .args(["-bbox-layout", "-cropbox"])
            .arg(&self.path)
            .arg("-");
        let layout = program::whole_output(&mut command)?;
        let layout = String::from_utf8_lossy(&layout);

        let mut all: Vec<Vec<Word>> = Vec::new();
        for tag in Regex::new(LAYOUT)?.captures_iter(&layout) {
            if &tag[0] == "<page " {
                all.push(Vec::new());
                continue;
            }
            let size = sizes.get(all.len().wrapping_sub(1));
            let (Some(size), Some(words)) = (size, all.last_mut()) else {
                continue;
            };
            if tag.get(1).is_some() {
                let left = tag[1].parse::<f32>()? / size.width;
                let top = tag[2].parse::<f32>()? / size.height;
                let right = tag[3].parse::<f32>()? / size.width;
                let bottom = tag[4].parse::<f32>()? / size.height;
                words.push(Word {
                    text: right_to_left::reorder_letters(&unescape(&tag[5])?),
                    area: Area::new(left, top, right - left, bottom - top),
                    ends_line: false,
                });
            } else if let Some(last) = words.last_mut() {
                last.ends_line = true;
            }
        }
        if all.len() != sizes.len() {
            return Err(refused("some of its pages are damaged"));
        }
        let lines = all
            .iter_mut()
            .flat_map(|words| words.split_inclusive_mut(|word| word.ends_line));
        lines.for_each(right_to_left::reorder_words);
        Ok(all)
    }
}

pub(super) fn size_of(page: &Page<'_>) -> PageSize {
    let (width, height) = page.render_dimensions();
    PageSize { width, height }
}

fn poppler(program: &'static Program, pages: RangeInclusive<u32>) -> Result<Command> {
    let mut command = program::installed(program)?;
    command.args([
        "-f",
        &pages.start().to_string(),
        "-l",
        &pages.end().to_string(),
    ]);
    Ok(command)
}
