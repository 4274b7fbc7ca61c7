//! Whether a page shows words that its text lacks, so that OCR must read it.

use super::page::Drawn;

/// The share of a page that pictures must cover for it to be a scan, whatever text it has.
const SCAN_SHARE: f64 = 0.5;
/// The share that suffices where the pictures take more room than the text.
const PASTED_SCAN_SHARE: f64 = 0.15;
/// Beside no more text than a stamp or a caption has, any picture but an icon may hold the page's words.
const STAMP_GLYPHS: usize = 100;
const SMALLEST_SCAN_PIXELS: u64 = 40_000;

/// Bullets, ticks and mathematical signs often have no character. They are fewer than this.
const UNKNOWN_GLYPHS: usize = 60;
const WORD_OUTLINES: usize = 4;
/// A logo has fewer shapes than this.
const LOGO_OUTLINES: usize = 60;

/// These make up more than half of the letters of any language in Latin script.
const COMMON_LETTERS: &str = "aeilnorst";
const LEAST_COMMON_SHARE: f64 = 0.43;
const LETTERS_TO_JUDGE: usize = 50;

/// What the page is, if only OCR can read all of it.
pub(super) fn need_for_ocr(page: &Drawn) -> Option<&'static str> {
    if is_mostly_picture(page) {
        Some("is a picture")
    } else if has_broken_character_map(page) {
        Some("has a font with a broken character map")
    } else if has_outlined_text(page) {
        Some("has text drawn as outlines")
    } else {
        None
    }
}

fn is_mostly_picture(page: &Drawn) -> bool {
    let share = page.picture_area / page.page_area;
    share >= SCAN_SHARE
        || (share >= PASTED_SCAN_SHARE && page.picture_area > page.text_area)
        || (page.glyphs <= STAMP_GLYPHS && page.picture_pixels >= SMALLEST_SCAN_PIXELS)
}

fn has_broken_character_map(page: &Drawn) -> bool {
    page.has_unreadable_font
        || page.unknown_glyphs >= UNKNOWN_GLYPHS
        || 4 * page.unknown_glyphs > page.glyphs
        || is_gibberish(&page.text)
}

fn has_outlined_text(page: &Drawn) -> bool {
    let outnumber_glyphs = page.outlines >= WORD_OUTLINES && page.outlines > page.glyphs;
    outnumber_glyphs || (page.outlines >= LOGO_OUTLINES && 10 * page.outlines > page.glyphs)
}

/// A map that names the wrong characters gives Latin letters and signs in shares that no language has.
fn is_gibberish(text: &str) -> bool {
    let mut all = 0;
    let mut latin = 0;
    let mut common = 0;
    for c in text.chars().filter(|c| !c.is_whitespace()) {
        all += 1;
        if c < '\u{250}' && !c.is_ascii_digit() && !".,:-_/()%$£*·".contains(c) {
            latin += 1;
            common += usize::from(COMMON_LETTERS.contains(c.to_ascii_lowercase()));
        }
    }
    latin >= LETTERS_TO_JUDGE
        && 2 * latin > all
        && (common as f64) < LEAST_COMMON_SHARE * latin as f64
}
