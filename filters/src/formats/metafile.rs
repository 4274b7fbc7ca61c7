//! EMF and WMF, the drawings in which Office keeps much of what is pasted: their text, and their bitmaps.

use bytes::{Buf, BufMut};

use super::{
    binary::{slice_at, take, u32_at, utf16},
    image,
    outcome::{Outcome, Stop},
    plain,
    sink::Sink,
};

const EMF_END: u32 = 14;
const EMF_BIT_BLT: u32 = 76;
const EMF_STRETCH_BLT: u32 = 77;
const EMF_SET_DIBITS: u32 = 80;
const EMF_STRETCH_DIBITS: u32 = 81;
const EMF_TEXT: u32 = 83;
const EMF_WIDE_TEXT: u32 = 84;
const GLYPH_INDEXES: u32 = 0x10;

const WMF_PLACEABLE: &[u8] = b"\xD7\xCD\xC6\x9A";
const WMF_END: u16 = 0;
const WMF_TEXT: u16 = 0x0521;
const WMF_EXTENDED_TEXT: u16 = 0x0A32;
const WMF_BIT_BLT: u16 = 0x0940;
const WMF_STRETCH_BLT: u16 = 0x0B41;
const WMF_STRETCH_DIB: u16 = 0x0F43;
const HAS_RECTANGLE: u16 = 0x6;

const BITMAP_HEADER_BYTES: usize = 40;

#[derive(Default)]
struct Drawing {
    text: String,
    last_baseline: u32,
    bitmaps: Vec<Vec<u8>>,
}

impl Drawing {
    /// Some programs draw a word letter by letter.
    fn write(&mut self, piece: &str, baseline: u32) {
        if baseline != self.last_baseline {
            self.text.push('\n');
        } else if piece.chars().nth(1).is_some() {
            self.text.push(' ');
        }
        self.text.push_str(piece);
        self.last_baseline = baseline;
    }

    fn read(self, sink: &mut Sink<'_>) -> Outcome {
        sink.line(&self.text)?;
        for bitmap in &self.bitmaps {
            if bitmap.len() > BITMAP_HEADER_BYTES {
                sink.member("a bitmap", |sink| read_bitmap(bitmap, sink))?;
            }
        }
        Ok(())
    }
}

pub(super) fn read_emf(mut rest: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let mut drawing = Drawing::default();
    let mut has_glyph_indexes = false;
    while !rest.is_empty() {
        let size = u32_at(rest, 4)?.max(8);
        let record = take(&mut rest, size as usize)?;
        let field = |offset| u32_at(record, offset);
        let bitmap_at = |offset| -> Result<Vec<u8>, Stop> {
            let header = slice_at(record, field(offset)?, field(offset + 4)? as usize)?;
            let pixels = slice_at(record, field(offset + 8)?, field(offset + 12)? as usize)?;
            Ok([header, pixels].concat())
        };
        match field(0)? {
            EMF_END => break,
            EMF_WIDE_TEXT if field(52)? & GLYPH_INDEXES != 0 => has_glyph_indexes = true,
            EMF_WIDE_TEXT => {
                let piece = slice_at(record, field(48)?, 2 * field(44)? as usize)?;
                drawing.write(&utf16(piece), field(40)?);
            }
            EMF_TEXT => {
                let piece = slice_at(record, field(48)?, field(44)? as usize)?;
                drawing.write(&plain::decode(piece), field(40)?);
            }
            EMF_SET_DIBITS | EMF_STRETCH_DIBITS => drawing.bitmaps.push(bitmap_at(48)?),
            EMF_BIT_BLT | EMF_STRETCH_BLT => drawing.bitmaps.push(bitmap_at(84)?),
            _ => {}
        }
    }
    if has_glyph_indexes {
        sink.omit(Stop::failed(
            "some of its text names glyphs, not characters",
        ));
    }
    drawing.read(sink)
}

pub(super) fn read_wmf(mut rest: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let header_bytes = if rest.starts_with(WMF_PLACEABLE) {
        40
    } else {
        18
    };
    take(&mut rest, header_bytes)?;
    let mut drawing = Drawing::default();
    while !rest.is_empty() {
        let words = rest.try_get_u32_le()?.max(3) as usize;
        let mut record = take(&mut rest, 2 * words - 4)?;
        let kind = record.try_get_u16_le()?;
        let bitmap_at = |offset: usize| record.get(offset..).unwrap_or_default().to_vec();
        match kind {
            WMF_END => break,
            WMF_BIT_BLT => drawing.bitmaps.push(bitmap_at(16)),
            WMF_STRETCH_BLT => drawing.bitmaps.push(bitmap_at(20)),
            WMF_STRETCH_DIB => drawing.bitmaps.push(bitmap_at(22)),
            WMF_TEXT => {
                let length = usize::from(record.try_get_u16_le()?);
                let piece = &take(&mut record, length.next_multiple_of(2))?[..length];
                drawing.write(&plain::decode(piece), record.try_get_u16_le()?.into());
            }
            WMF_EXTENDED_TEXT => {
                let baseline = record.try_get_u16_le()?;
                take(&mut record, 2)?;
                let length = record.try_get_u16_le()?;
                if record.try_get_u16_le()? & HAS_RECTANGLE != 0 && length > 0 {
                    take(&mut record, 8)?;
                }
                let piece = take(&mut record, length.into())?;
                drawing.write(&plain::decode(piece), baseline.into());
            }
            _ => {}
        }
    }
    drawing.read(sink)
}

/// A device-independent bitmap is a BMP file without its first 14 bytes.
pub(super) fn read_bitmap(bitmap: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let depth = u32_at(bitmap, 12)? >> 16;
    let colours = match u32_at(bitmap, 32)? {
        0 if depth <= 8 => 1 << depth,
        colours => colours,
    };
    let pixels_at = u32_at(bitmap, 0)?.saturating_add(colours.saturating_mul(4));

    let mut file = b"BM".to_vec();
    file.put_u32_le((bitmap.len() as u32).saturating_add(14));
    file.put_u32_le(0);
    file.put_u32_le(pixels_at.saturating_add(14));
    file.put_slice(bitmap);
    image::read(&file, sink)
}
