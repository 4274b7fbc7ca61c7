//! Writing a new PDF, which holds nothing but what it is given here.

use std::collections::HashSet;

use hayro_syntax::page::Page;
use image::DynamicImage;
use lopdf::{Dictionary, Document, Object, ObjectId, Stream, dictionary, text_string};

use super::{copy::Copier, failure::Result, pdf, picture::as_jpeg, text_layer::TextLayer};
use crate::pages::{PageSize, Stamp, Word};

/// A stamped page shrinks by this many points, so that the stamp covers nothing.
const STAMP_BAND: f32 = 28.0;
const STAMP_POINTS: f32 = 10.0;
const STAMP_MARGIN: f32 = 14.0;
/// Of every letter in Courier, as a share of the font's size.
const COURIER_WIDTH: f32 = 0.6;

/// What a page shows.
#[derive(Clone, Copy)]
pub(super) struct Artwork {
    id: ObjectId,
    size: PageSize,
    /// A picture is drawn one unit wide and high.
    is_picture: bool,
}

pub(super) struct PdfWriter {
    document: Document,
    tree: ObjectId,
    pages: Vec<ObjectId>,
    /// Each with the position of its page.
    bookmarks: Vec<(String, usize)>,
    stamp: Option<Stamp>,
}

impl PdfWriter {
    pub fn new(stamp: Option<Stamp>) -> Self {
        let mut document = Document::with_version("1.7");
        Self {
            tree: document.new_object_id(),
            document,
            pages: Vec::new(),
            bookmarks: Vec::new(),
            stamp,
        }
    }

    /// `None` if the page cannot be copied as it is.
    pub fn add_copy(
        &mut self,
        copier: &mut Copier,
        number: u32,
        page: &Page<'_>,
    ) -> Option<Artwork> {
        Some(Artwork {
            id: copier.copy(number, page, &mut self.document)?,
            size: pdf::size_of(page),
            is_picture: false,
        })
    }

    pub fn add_picture(&mut self, picture: &DynamicImage, size: PageSize) -> Result<Artwork> {
        let mut header = dictionary! {
            "Type" => "XObject",
            "Subtype" => "Image",
            "Width" => picture.width(),
            "Height" => picture.height(),
            "BitsPerComponent" => 8,
            "ColorSpace" => if picture.color().has_color() { "DeviceRGB" } else { "DeviceGray" },
        };
        let mut stream = if let Some(bits) = as_bits(picture) {
            header.set("BitsPerComponent", 1);
            header.set("ColorSpace", "DeviceGray");
            Stream::new(header, bits)
        } else {
            header.set("Filter", "DCTDecode");
            Stream::new(header, as_jpeg(picture)?)
        };
        stream.compress()?;
        Ok(Artwork {
            id: self.document.add_object(stream),
            size,
            is_picture: true,
        })
    }

    pub fn bookmark_next_page(&mut self, title: &str) {
        self.bookmarks.push((title.to_owned(), self.pages.len()));
    }

    /// `words` become invisible text over the artwork.
    pub fn add_page(&mut self, artwork: Artwork, quarter_turns: u8, words: &[Word]) -> Result<()> {
        let size = artwork.size.turned(quarter_turns);
        let layer = TextLayer::new(words, size, quarter_turns);
        let mut fonts = layer.add_fonts(&mut self.document);

        let mut content = String::from("q\n");
        if self.stamp.is_some() {
            let band = STAMP_BAND.min(size.height / 2.0);
            let scale = 1.0 - band / size.height;
            let left = size.width * (1.0 - scale) / 2.0;
            content += &format!("{scale} 0 0 {scale} {left} {band} cm\n");
        }
        content += &format!(
            "q {} /Artwork Do Q\n{}Q\n",
            placing(artwork, quarter_turns),
            layer.content
        );
        if let Some(stamp) = &self.stamp {
            let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Courier-Bold", "Encoding" => "WinAnsiEncoding" };
            fonts.set("Stamp", font);
            content += &stamping(stamp, self.pages.len(), size);
        }

        let content = self
            .document
            .add_object(Stream::new(Dictionary::new(), content.into_bytes()));
        self.pages.push(self.document.add_object(dictionary! {
            "Type" => "Page",
            "Parent" => self.tree,
            "MediaBox" => vec![0.into(), 0.into(), size.width.into(), size.height.into()],
            "Contents" => content,
            "Resources" => dictionary! { "XObject" => dictionary! { "Artwork" => artwork.id }, "Font" => fonts },
        }));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let kids: Vec<Object> = self.pages.iter().map(|id| (*id).into()).collect();
        let tree = dictionary! { "Type" => "Pages", "Count" => kids.len() as i64, "Kids" => kids };
        self.document.set_object(self.tree, tree);
        let mut catalogue = dictionary! { "Type" => "Catalog", "Pages" => self.tree };
        if let Some(outline) = self.add_outline() {
            catalogue.set("Outlines", outline);
            catalogue.set("PageMode", "UseOutlines");
        }
        let catalogue = self.document.add_object(catalogue);
        self.document.trailer.set("Root", catalogue);

        // A copy that was given up leaves objects that nothing uses.
        let used: HashSet<_> = self.document.traverse_objects(|_| {}).into_iter().collect();
        self.document.objects.retain(|id, _| used.contains(id));
        self.document.compress();
        let mut bytes = Vec::new();
        self.document.save_to(&mut bytes)?;
        Ok(bytes)
    }

    fn add_outline(&mut self) -> Option<ObjectId> {
        let root = self.document.new_object_id();
        let ids: Vec<_> = self
            .bookmarks
            .iter()
            .map(|_| self.document.new_object_id())
            .collect();
        for (position, (title, page)) in self.bookmarks.iter().enumerate() {
            let mut item = dictionary! {
                "Title" => text_string(title),
                "Parent" => root,
                "Dest" => vec![(*self.pages.get(*page)?).into(), "Fit".into()],
            };
            for (key, neighbour) in [("Prev", position.wrapping_sub(1)), ("Next", position + 1)] {
                if let Some(id) = ids.get(neighbour) {
                    item.set(key, *id);
                }
            }
            self.document.set_object(ids[position], item);
        }
        let outline = dictionary! { "Type" => "Outlines", "First" => *ids.first()?, "Last" => *ids.last()?, "Count" => ids.len() as i64 };
        self.document.set_object(root, outline);
        Some(root)
    }
}

/// The instructions that turn the artwork clockwise, and make it fill its page.
fn placing(artwork: Artwork, quarter_turns: u8) -> String {
    let PageSize { width, height } = artwork.size;
    let turn = match quarter_turns {
        1 => format!("0 -1 1 0 0 {width} cm"),
        2 => format!("-1 0 0 -1 {width} {height} cm"),
        3 => format!("0 1 -1 0 {height} 0 cm"),
        _ => String::new(),
    };
    match artwork.is_picture {
        true => format!("{turn} {width} 0 0 {height} 0 0 cm"),
        false => turn,
    }
}

fn stamping(stamp: &Stamp, position: usize, page: PageSize) -> String {
    let text = format!(
        "{}{:06}",
        stamp.prefix,
        stamp.first.saturating_add(position as u64)
    );
    let width = text.len() as f32 * COURIER_WIDTH;
    let points = STAMP_POINTS.min(0.8 * page.width / width);
    let left = (page.width - width * points - 2.0 * STAMP_MARGIN).max(0.0);
    let bottom = STAMP_MARGIN.min(page.height / 4.0);
    let codes: String = text.bytes().map(|byte| format!("{byte:02X}")).collect();
    format!("BT /Stamp {points} Tf {left} {bottom} Td <{codes}> Tj ET\n")
}

/// One bit for each pixel, if they are all black or white. That loses nothing, and is far smaller than a JPEG.
fn as_bits(picture: &DynamicImage) -> Option<Vec<u8>> {
    let channels = usize::from(picture.color().channel_count());
    let mut bits = Vec::new();
    for row in picture
        .as_bytes()
        .chunks((picture.width() as usize * channels).max(1))
    {
        for eight in row.chunks(8 * channels) {
            let mut byte = 0;
            for (position, pixel) in eight.chunks(channels).enumerate() {
                match pixel {
                    [0] | [0, 0, 0] => {}
                    [255] | [255, 255, 255] => byte |= 0x80 >> position,
                    _ => return None,
                }
            }
            bits.push(byte);
        }
    }
    Some(bits)
}
