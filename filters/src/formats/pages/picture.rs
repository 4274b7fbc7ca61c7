//! A photo, or the pages of a TIFF.

use std::{io::Cursor, path::Path};

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, Rgba, RgbaImage,
    codecs::jpeg::JpegEncoder,
    imageops::{self, FilterType},
    metadata::Orientation,
};
use tiff::{
    TiffResult,
    decoder::{Decoder, ifd::Value},
    tags::Tag,
};

use super::failure::{Result, refused};
use crate::pages::{Failure, PageSize};

const TOO_LARGE: &str = "the picture is too large to draw";
const JPEG_QUALITY: u8 = 85;
/// A picture that does not say how large it is gets the long side of A4.
const LONG_SIDE_POINTS: f32 = 842.0;
/// At fewer dots an inch, a TIFF's resolution is some program's default and no scanner's.
const SCANNER_DPI: f32 = 97.0;
const CENTIMETRES: u16 = 3;
const LOWEST_BIT_FIRST: u16 = 2;
/// Holds a photo of 200 megapixels.
const DECODED_BYTES: u64 = 1 << 30;
const MAX_PIXELS: f32 = 250e6;

pub(super) struct Pictures {
    bytes: Vec<u8>,
    pages: Vec<Page>,
    /// Among the task's inputs.
    position: usize,
}

struct Page {
    size: PageSize,
    /// Where a TIFF describes it.
    directory: Option<u64>,
}

impl Pictures {
    pub fn open(path: &Path, position: usize) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let pages = if matches!(image::guess_format(&bytes), Ok(ImageFormat::Tiff)) {
            let pages = tiff_pages(&bytes).ok().flatten();
            pages.ok_or(Failure::NeedsConversion(position))?
        } else {
            let mut decoder = decoder(&bytes)?;
            let (width, height) = decoder.dimensions();
            let size = upright(fitted(width as f32, height as f32), decoder.orientation()?);
            vec![Page {
                size,
                directory: None,
            }]
        };
        Ok(Self {
            bytes,
            pages,
            position,
        })
    }

    pub fn sizes(&self) -> Vec<PageSize> {
        self.pages.iter().map(|page| page.size).collect()
    }

    pub fn size(&self, page: u32) -> Result<PageSize> {
        Ok(self.page(page)?.size)
    }

    fn page(&self, number: u32) -> Result<&Page> {
        let page = self.pages.get((number as usize).wrapping_sub(1));
        page.ok_or_else(|| refused("it has no such page"))
    }

    /// Upright, and on white where it is transparent.
    pub fn picture(&self, page: u32) -> Result<DynamicImage> {
        let page = self.page(page)?;
        let decoded = match page.directory {
            None => decode(&self.bytes),
            Some(directory) => decode(&starting_at(&self.bytes, directory)),
        };
        let picture = decoded.map_err(|cause| match cause {
            ImageError::Limits(_) => refused(TOO_LARGE),
            _ if page.directory.is_some() => Failure::NeedsConversion(self.position),
            _ => refused(&format!("the picture is damaged ({cause})")),
        })?;
        // A fax's dots are twice as high as they are wide.
        let height = height_at(picture.width(), page.size)?;
        if height.abs_diff(picture.height()) > height / 50 + 1 {
            return Ok(picture.resize_exact(picture.width(), height, FilterType::Nearest));
        }
        Ok(picture)
    }

    pub fn jpeg(&self, page: u32, width: u32) -> Result<Vec<u8>> {
        let height = height_at(width, self.size(page)?)?;
        let picture = self.picture(page)?;
        let scaled = if picture.width() >= 3 * width {
            picture.thumbnail_exact(width, height)
        } else {
            picture.resize_exact(width, height, FilterType::Triangle)
        };
        as_jpeg(&scaled)
    }
}

pub(super) fn as_jpeg(picture: &DynamicImage) -> Result<Vec<u8>> {
    let mut jpeg = Vec::new();
    picture.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY))?;
    Ok(jpeg)
}

fn height_at(width: u32, size: PageSize) -> Result<u32> {
    let height = width as f32 * size.height / size.width;
    if height * width as f32 > MAX_PIXELS || !height.is_finite() {
        return Err(refused(TOO_LARGE));
    }
    Ok((height.round() as u32).max(1))
}

fn decoder(bytes: &[u8]) -> image::ImageResult<impl ImageDecoder> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    reader.no_limits();
    reader.into_decoder()
}

/// In 8-bit grey or colour.
fn decode(bytes: &[u8]) -> image::ImageResult<DynamicImage> {
    let mut decoder = decoder(bytes)?;
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);

    if picture.color().has_alpha() {
        let mut paper =
            RgbaImage::from_pixel(picture.width(), picture.height(), Rgba([u8::MAX; 4]));
        imageops::overlay(&mut paper, &picture.into_rgba8(), 0, 0);
        picture = paper.into();
    }
    Ok(match picture.color().has_color() {
        true => picture.into_rgb8().into(),
        false => picture.into_luma8().into(),
    })
}

/// The decoder reads only a TIFF's first page, so this makes another the first.
fn starting_at(tiff: &[u8], directory: u64) -> Vec<u8> {
    let is_big_tiff = matches!(tiff, [_, _, 43, 0, ..] | [_, _, 0, 43, ..]);
    let length = if is_big_tiff { 8 } else { 4 };
    let mut pointer = directory.to_le_bytes()[..length].to_vec();
    if tiff.starts_with(b"MM") {
        pointer.reverse();
    }
    // It follows a header of its own length.
    [&tiff[..length], &pointer, &tiff[2 * length..]].concat()
}

/// `None` if the decoder would draw a page wrongly.
fn tiff_pages(bytes: &[u8]) -> TiffResult<Option<Vec<Page>>> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    let mut pages = Vec::new();
    loop {
        if decoder.find_tag_unsigned(Tag::FillOrder)? == Some(LOWEST_BIT_FIRST) {
            return Ok(None);
        }
        pages.push(Page {
            size: tiff_page_size(&mut decoder)?,
            directory: decoder.ifd_pointer().map(|pointer| pointer.0),
        });
        if !decoder.more_images() {
            return Ok(Some(pages));
        }
        decoder.next_image()?;
    }
}

fn tiff_page_size(decoder: &mut Decoder<Cursor<&[u8]>>) -> TiffResult<PageSize> {
    let (width, height) = decoder.dimensions()?;
    let is_metric = decoder.find_tag_unsigned(Tag::ResolutionUnit)? == Some(CENTIMETRES);
    let mut dots_an_inch = |tag| match decoder.find_tag(tag) {
        Ok(Some(Value::Rational(dots @ 1.., per @ 1..))) => {
            Some(dots as f32 / per as f32 * if is_metric { 2.54 } else { 1.0 })
        }
        _ => None,
    };
    let size = match (
        dots_an_inch(Tag::XResolution),
        dots_an_inch(Tag::YResolution),
    ) {
        (Some(across), Some(down)) if across >= SCANNER_DPI => PageSize {
            width: 72.0 * width as f32 / across,
            height: 72.0 * height as f32 / down,
        },
        _ => fitted(width as f32, height as f32),
    };
    let orientation = decoder
        .find_tag_unsigned(Tag::Orientation)?
        .and_then(Orientation::from_exif);
    Ok(upright(
        size,
        orientation.unwrap_or(Orientation::NoTransforms),
    ))
}

fn fitted(width: f32, height: f32) -> PageSize {
    let scale = LONG_SIDE_POINTS / width.max(height).max(1.0);
    PageSize {
        width: width * scale,
        height: height * scale,
    }
}

fn upright(size: PageSize, orientation: Orientation) -> PageSize {
    // EXIF's orientations from 5 on lie on their side.
    size.turned(u8::from(orientation.to_exif() >= 5))
}
