//! Whether a page shows words that its text lacks, so that OCR must read it.

use super::page::Drawn;

/// The share of a page that pictures must cover for it to be a scan, whatever text it has.
const SCAN_SHARE: f64 = 0.5;
/// The share that suffices where the pictures take more room than the text. A logo has less.
const PASTED_SCAN_SHARE: f64 = 0.06;
/// Beside no more text than a stamp or a caption has, any picture but an icon may hold the page's words.
const STAMP_GLYPHS: usize = 100;
const SMALLEST_SCAN_PIXELS: u64 = 40_000;

/// Bullets, ticks and mathematical signs often have no character, but seldom come this many in a row.
const UNKNOWN_WORD_GLYPHS: usize = 8;

const WORD_OUTLINES: usize = 4;
const PHRASE_OUTLINES: usize = 20;
/// A logo has fewer shapes than this.
const SENTENCE_OUTLINES: usize = 60;

/// These make up more than half of the unaccented letters of any language in Latin script.
const COMMON_LETTERS: &str = "aeilnorstu";
const LEAST_COMMON_SHARE: f64 = 0.43;
const DOUBTFUL_COMMON_SHARE: f64 = 0.6;
const LETTERS_TO_JUDGE: usize = 30;
/// Shorter words are often codes.
const SHORTEST_JUDGED_WORD: usize = 4;

/// What the page is, if only OCR can read all of it.
pub(super) fn need_for_ocr(page: &Drawn) -> Option<&'static str> {
    if is_mostly_picture(page) {
        Some("is a picture")
    } else if has_broken_character_map(page) {
        Some("has a font with a broken character map")
    } else if has_outlined_text(page) {
        Some("has text drawn as outlines")
    } else if !page.is_parsed_to_its_end {
        Some("has instructions that the parser cannot follow")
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
        || page.unknown_in_a_row >= UNKNOWN_WORD_GLYPHS
        || 4 * page.unknown_glyphs > page.glyphs
        || is_gibberish(&page.text)
        || is_shifted_to_ideographs(&page.text)
}

/// The more shapes there are, the more text may stand beside them.
fn has_outlined_text(page: &Drawn) -> bool {
    let glyphs_an_outline = match page.outlines {
        SENTENCE_OUTLINES.. => 10,
        PHRASE_OUTLINES.. => 4,
        WORD_OUTLINES.. => 1,
        _ => 0,
    };
    glyphs_an_outline * page.outlines > page.glyphs
}

/// A map that names the wrong characters gives letters and signs in shares that no language has.
fn is_gibberish(text: &str) -> bool {
    let mut all = 0;
    let mut unaccented = 0;
    let mut accented = 0;
    let mut common = 0;
    let mut judged_words = 0;
    let mut unpronounceable = 0;
    let words = text.split(|c: char| c.is_whitespace() || ".,:-_/()%$£*·".contains(c));
    for word in words.filter(|word| word.chars().nth(SHORTEST_JUDGED_WORD - 1).is_some()) {
        judged_words += 1;
        unpronounceable += usize::from(has_four_consonants_in_a_row(word));
        for c in word.chars() {
            all += 1;
            unaccented += usize::from(c.is_ascii() && !c.is_ascii_digit());
            accented += usize::from(('\u{A1}'..'\u{250}').contains(&c));
            common += usize::from(COMMON_LETTERS.contains(c.to_ascii_lowercase()));
        }
    }
    let latin = unaccented + accented;
    let common_share = common as f64 / unaccented as f64;
    let has_few_common = common_share < LEAST_COMMON_SHARE
        || (common_share < DOUBTFUL_COMMON_SHARE && 3 * unpronounceable > judged_words);
    latin >= LETTERS_TO_JUDGE && 2 * latin > all && (has_few_common || accented > unaccented)
}

fn has_four_consonants_in_a_row(word: &str) -> bool {
    let mut runs = word.split(|c: char| !c.is_ascii_alphabetic() || "aeiouyAEIOUY".contains(c));
    runs.any(|consonants| consonants.len() >= 4)
}

/// Latin letters that a map has moved among the ideographs differ in only one of their two bytes.
fn is_shifted_to_ideographs(text: &str) -> bool {
    let ideographs = || {
        text.chars()
            .filter(|c| ('\u{3400}'..='\u{9FFF}').contains(c))
            .map(u32::from)
    };
    let span = ideographs().max().unwrap_or(0) - ideographs().min().unwrap_or(0);
    ideographs().count() >= LETTERS_TO_JUDGE
        && (span < 256 || ideographs().all(|code| code % 256 == 0))
}
