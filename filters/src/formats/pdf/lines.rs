//! Lines of words, made of the glyphs that a page places one by one.
//!
//! Lines keep the order in which they are drawn, which is the order of reading in nearly every file.
//! Distances are in ems, which are multiples of the font's size.

use std::ops::Range;

use hayro_interpret::kurbo::{Point, Vec2};
use unicode_bidi::{BidiClass, BidiInfo, Level, ParagraphBidiInfo, bidi_class};

/// A wider gap is a space.
const WORD_GAP: f64 = 0.11;
/// The letters of a heading, or of a word that OCR has fitted to a scan, may be set this far apart.
const WIDEST_LETTER_GAP: f64 = 0.4;
/// Kerning draws letters closer by less than this.
const OVERLAP: f64 = 0.45;
/// A glyph that is raised or lowered this much is a word of its own, such as a footnote's number.
const RAISED: f64 = 0.25;
const NEXT_LINE: f64 = 0.6;
/// Bold type and shadows are often made by drawing a glyph again, this near.
const OVERPRINT: f64 = 0.08;
const LONGEST_OVERPRINT_GLYPHS: usize = 250;

/// Accents that TeX draws as glyphs of their own, and the marks that stand for them after a letter.
const ACCENTS: [(&str, char); 11] = [
    ("`", '\u{300}'),
    ("´", '\u{301}'),
    ("ˆ", '\u{302}'),
    ("˜", '\u{303}'),
    ("¯", '\u{304}'),
    ("˘", '\u{306}'),
    ("¨", '\u{308}'),
    ("˚", '\u{30A}'),
    ("˝", '\u{30B}'),
    ("ˇ", '\u{30C}'),
    ("¸", '\u{327}'),
];

/// Where a glyph lies on its page.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub origin: Point,
    /// The unit vector along which the text runs.
    pub direction: Vec2,
    pub advance: f64,
    pub font_size: f64,
}

/// A glyph of the current line, measured along it and across it.
struct Glyph {
    text: Range<usize>,
    start: f64,
    end: f64,
    baseline: f64,
    font_size: f64,
}

impl Glyph {
    fn gap_to(&self, next: &Self) -> f64 {
        (next.start - self.end) / self.font_size.min(next.font_size)
    }

    fn shift_to(&self, next: &Self) -> f64 {
        (next.baseline - self.baseline).abs() / self.font_size.max(next.font_size)
    }

    fn is_apart_from(&self, next: &Self, word_gap: f64) -> bool {
        let is_mark = next.end <= next.start;
        let goes_back = !is_mark && self.gap_to(next) < -OVERLAP;
        goes_back || self.gap_to(next) > word_gap || self.shift_to(next) > RAISED
    }

    fn lies_over(&self, other: &Self) -> bool {
        (other.start..other.end).contains(&self.start.midpoint(self.end))
    }
}

#[derive(Default)]
pub(super) struct Lines {
    finished: String,
    direction: Vec2,
    glyphs: Vec<Glyph>,
    glyph_texts: String,
}

impl Lines {
    pub fn push(&mut self, text: &str, at: Placement) {
        if self.direction.dot(at.direction) < 0.95 {
            self.end_line();
        }
        let mut glyph = self.measure(at);
        let last = self.glyphs.last();
        if last.is_none_or(|last| last.shift_to(&glyph) > NEXT_LINE) {
            self.end_line();
            self.direction = at.direction;
            glyph = self.measure(at);
        }
        if !self.is_overprint(text, &glyph) {
            glyph.text.end += text.len();
            self.glyph_texts.push_str(text);
            self.glyphs.push(glyph);
        }
    }

    pub fn finish(mut self) -> String {
        self.end_line();
        self.finished
    }

    fn measure(&self, at: Placement) -> Glyph {
        let start = self.direction.dot(at.origin.to_vec2());
        Glyph {
            text: self.glyph_texts.len()..self.glyph_texts.len(),
            start,
            end: start + at.advance,
            baseline: self.direction.cross(at.origin.to_vec2()),
            font_size: at.font_size,
        }
    }

    fn text_of(&self, glyph: &Glyph) -> &str {
        &self.glyph_texts[glyph.text.clone()]
    }

    fn is_overprint(&self, text: &str, glyph: &Glyph) -> bool {
        let is_near =
            |other: &Glyph| (other.start - glyph.start).abs() < OVERPRINT * glyph.font_size;
        let earlier = self.glyphs.iter().rev().take(LONGEST_OVERPRINT_GLYPHS);
        earlier
            .take_while(|other| other.start > glyph.start || is_near(other))
            .any(|other| is_near(other) && self.text_of(other) == text)
    }

    fn end_line(&mut self) {
        if self.glyphs.is_empty() {
            return;
        }
        let has_right_to_left =
            !self.glyph_texts.is_ascii() && self.glyph_texts.chars().any(is_right_to_left);
        self.put_accents_on_letters();
        if has_right_to_left || self.is_drawn_out_of_order() {
            self.glyphs.sort_by(|a, b| a.start.total_cmp(&b.start));
        }

        let mut finished = std::mem::take(&mut self.finished);
        let pieces = self.pieces();
        if has_right_to_left {
            finished.extend(in_reading_order(&pieces));
        } else {
            finished.extend(pieces);
        }
        finished.push('\n');
        self.finished = finished;
        self.glyphs.clear();
        self.glyph_texts.clear();
    }

    /// Some programs draw a line's bold words, say, after the rest. Text that lies over other text is not such a line.
    fn is_drawn_out_of_order(&self) -> bool {
        let overlap = |pair: &[&Glyph]| pair[0].gap_to(pair[1]) < -OVERLAP;
        if self
            .glyphs
            .is_sorted_by(|a, b| a.start <= b.start || b.end <= b.start)
        {
            return false;
        }
        let mut glyphs: Vec<_> = self.glyphs.iter().collect();
        glyphs.sort_by(|a, b| a.start.total_cmp(&b.start));
        !glyphs.windows(2).any(overlap)
    }

    fn put_accents_on_letters(&mut self) {
        let mut index = 0;
        while let Some(glyph) = self.glyphs.get(index) {
            let text = self.text_of(glyph);
            let accent = ACCENTS.iter().find(|(alone, _)| *alone == text);
            let is_under = |other: &usize| {
                self.glyphs
                    .get(*other)
                    .is_some_and(|it| glyph.lies_over(it))
            };
            let neighbours = [index + 1, index.wrapping_sub(1)];
            if let Some((_, mark)) = accent
                && let Some(letter) = neighbours.into_iter().find(is_under)
            {
                let accented = format!("{}{mark}", self.text_of(&self.glyphs[letter]));
                let start = self.glyph_texts.len();
                self.glyph_texts.push_str(&accented);
                self.glyphs[letter].text = start..self.glyph_texts.len();
                self.glyphs.remove(index);
            } else {
                index += 1;
            }
        }
    }

    /// The text of each glyph, with a space wherever a gap stands for one.
    fn pieces(&self) -> Vec<&str> {
        let mut pieces = Vec::with_capacity(2 * self.glyphs.len());
        for run in self
            .glyphs
            .split_inclusive(|glyph| self.text_of(glyph) == " ")
        {
            let letters = match run {
                [letters @ .., last] if self.text_of(last) == " " => letters,
                _ => run,
            };
            let word_gap = word_gap(letters).max(word_gap(run));
            let mut previous: Option<&Glyph> = None;
            for glyph in run {
                let text = self.text_of(glyph);
                let is_apart =
                    previous.is_some_and(|previous| previous.is_apart_from(glyph, word_gap));
                if (is_apart || text == " ") && pieces.last().is_some_and(|last| *last != " ") {
                    pieces.push(" ");
                }
                if text != " " {
                    pieces.push(text);
                }
                // A mark has no width, and says nothing of where its letter ends.
                if previous.is_none() || is_apart || glyph.end > glyph.start {
                    previous = Some(glyph);
                }
            }
        }
        pieces
    }
}

/// Where every glyph stands off from the next, only a wider gap is a space.
fn word_gap(run: &[Glyph]) -> f64 {
    let gaps = run.windows(2).map(|pair| pair[0].gap_to(&pair[1]));
    let narrowest = gaps.fold(f64::INFINITY, f64::min);
    if run.len() > 2 && (WORD_GAP / 2.0..WIDEST_LETTER_GAP).contains(&narrowest) {
        narrowest + WORD_GAP
    } else {
        WORD_GAP
    }
}

fn is_right_to_left(c: char) -> bool {
    matches!(bidi_class(c), BidiClass::R | BidiClass::AL)
}

/// Reorders whole glyphs, so that the letters of a ligature such as lam-alef keep their order.
fn in_reading_order<'a>(left_to_right: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let first_letters: String = left_to_right
        .iter()
        .map(|piece| piece.chars().next().unwrap_or('\u{200C}'))
        .collect();
    let letters = first_letters.chars().filter(|c| c.is_alphabetic());
    let right_to_left = letters.clone().filter(|c| is_right_to_left(*c)).count();
    let base = if 2 * right_to_left >= letters.count() {
        Level::rtl()
    } else {
        Level::ltr()
    };
    let paragraph = ParagraphBidiInfo::new(&first_letters, Some(base));
    let levels = paragraph.reordered_levels_per_char(0..first_letters.len());
    BidiInfo::reorder_visual(&levels)
        .into_iter()
        .filter_map(|index| left_to_right.get(index).copied())
}
