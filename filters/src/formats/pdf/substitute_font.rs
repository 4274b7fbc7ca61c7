//! What stands in for a font that a PDF does not embed.
//!
//! The interpreter stretches a substitute's letters to the widths that the PDF gives, which hides where they
//! end. It leaves a glyph of no width alone, and nothing is drawn here, so this font has only such a glyph.

use std::sync::{Arc, LazyLock};

use bytes::BufMut;
use hayro_interpret::font::FontData;

const TRUE_TYPE: u32 = 0x0001_0000;
const HEADER_BYTES: usize = 12;
const ENTRY_BYTES: usize = 16;
/// Enough for the longest of the tables.
const TABLE_BYTES: usize = 56;

/// Each table is all zeros but for one number, at this offset.
const TABLES: [(&[u8; 4], usize, u16); 4] = [
    // Units to an em.
    (b"head", 18, 1000),
    // How many widths there are.
    (b"hhea", 34, 1),
    // That width.
    (b"hmtx", 0, 0),
    // How many glyphs there are.
    (b"maxp", 4, 1),
];

pub(super) static FONT: LazyLock<FontData> = LazyLock::new(|| {
    let mut font = Vec::new();
    font.put_u32(TRUE_TYPE);
    font.put_u16(TABLES.len() as u16);
    font.resize(HEADER_BYTES, 0);
    let first_table = HEADER_BYTES + TABLES.len() * ENTRY_BYTES;
    for (index, (tag, ..)) in TABLES.into_iter().enumerate() {
        let checksum = 0;
        font.put_slice(tag);
        font.put_u32(checksum);
        font.put_u32((first_table + index * TABLE_BYTES) as u32);
        font.put_u32(TABLE_BYTES as u32);
    }
    for (_, offset, number) in TABLES {
        font.put_bytes(0, offset);
        font.put_u16(number);
        font.put_bytes(0, TABLE_BYTES - offset - 2);
    }
    Arc::new(font)
});
