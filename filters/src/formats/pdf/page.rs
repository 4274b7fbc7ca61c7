//! What one page draws: its text, and the signs that it shows more words than that.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, InterpreterWarning, Paint, RenderContent, SoftMask,
    TransformExt,
    font::{Glyph, GlyphRun},
    hayro_cmap::{BfString, WritingMode},
    interpret, interpret_page,
    kurbo::{Affine, BezPath, PathEl, Point, Rect, Vec2},
    pattern::Pattern,
};
use hayro_syntax::{content::TypedIter, object::Dict, page::Page};

use super::{
    content::LAST_TAG,
    line_numbers,
    lines::{Lines, Placement},
    objects::text_at,
    substitute_font,
};

/// Glyphs are measured in thousandths of their font's size.
const UNITS_PER_EM: f64 = 1000.0;
/// A picture that stays within this much of the top or the bottom is a letterhead.
const LETTERHEAD_SHARE: f64 = 0.17;
/// A scan may reach this far over the edges of its page, as a share of the page, and hide nothing.
const BLEED_SHARE: f64 = 0.03;
/// A rule or a box has five steps, and a letter's outline more.
const STEPS_OF_A_BOX: usize = 6;

#[derive(Default)]
pub(super) struct Drawn {
    pub text: String,
    pub page_area: f64,
    /// The area of the glyphs, and of the pictures, in the units of `page_area`.
    pub text_area: f64,
    pub picture_area: f64,
    pub picture_pixels: u64,
    pub glyphs: usize,
    /// Glyphs for which their font names no character.
    pub unknown_glyphs: usize,
    /// The most of those in a row. One that only repeats, as in a row of check boxes, counts once.
    pub unknown_in_a_row: usize,
    /// Its glyphs may not have been counted at all.
    pub has_unreadable_font: bool,
    /// Filled shapes that could be letters.
    pub outlines: usize,
    pub is_parsed_to_its_end: bool,
    /// Text or a picture lies beyond its edges, as on a page that was cropped.
    pub overflows: bool,
}

pub(super) fn draw<'a>(
    page: &Page<'a>,
    instructions: &[u8],
    cache: &InterpreterCache<'a>,
) -> Drawn {
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = page.initial_transform(false).to_kurbo();
    let has_unreadable_font = Arc::new(AtomicBool::new(false));
    let settings = settings(has_unreadable_font.clone());
    let mut context = Context::new(transform, bounds, cache, page.xref(), settings);
    let mut recorder = Recorder {
        bounds,
        ..Recorder::default()
    };
    interpret(
        TypedIter::new(instructions),
        page.resources(),
        &mut context,
        &mut recorder,
    );
    interpret_page(page, &mut context, &mut recorder);
    Drawn {
        text: line_numbers::set_aside(&recorder.lines.finish()),
        page_area: bounds.area(),
        has_unreadable_font: has_unreadable_font.load(Ordering::Relaxed),
        ..recorder.drawn
    }
}

fn settings(has_unreadable_font: Arc<AtomicBool>) -> InterpreterSettings {
    InterpreterSettings {
        render_content: RenderContent::ANNOTATIONS,
        font_resolver: Arc::new(|_| Some((substitute_font::FONT.clone(), 0))),
        warning_sink: Arc::new(move |warning| {
            if matches!(warning, InterpreterWarning::UnsupportedFont) {
                has_unreadable_font.store(true, Ordering::Relaxed);
            }
        }),
        ..InterpreterSettings::default()
    }
}

#[derive(Default)]
struct Recorder {
    bounds: Rect,
    drawn: Drawn,
    lines: Lines,
    /// The codes of the unknown glyphs since the last known one.
    unknown_codes: Vec<u32>,
    marked_depth: usize,
    replacement: Option<Replacement>,
}

/// Text that the file gives for a span of glyphs, as it does for ligatures and Indic syllables.
struct Replacement {
    text: String,
    marked_depth: usize,
    covers: Option<Placement>,
}

impl Replacement {
    fn extend_over(&mut self, glyph: Placement) {
        let span = self.covers.get_or_insert(glyph);
        let start = span.direction.dot(glyph.origin - span.origin);
        span.advance = span.advance.max(start + glyph.advance);
    }
}

impl Recorder {
    fn record(&mut self, glyph: &Glyph<'_>, at: Placement) {
        self.drawn.glyphs += 1;
        self.drawn.overflows |= !self.bounds.contains(at.origin);
        self.drawn.text_area += at.advance * at.font_size;
        if let Some(replacement) = &mut self.replacement {
            return replacement.extend_over(at);
        }
        match glyph.as_unicode() {
            Some(BfString::Char(c)) if c.is_whitespace() => return self.lines.push(" ", at),
            Some(BfString::Char(c)) if is_meaningful(c) => {
                self.lines.push(c.encode_utf8(&mut [0; 4]), at);
            }
            Some(BfString::String(text)) => self.lines.push(&text, at),
            _ => return self.record_unknown(glyph.char_code()),
        }
        self.unknown_codes.clear();
    }

    fn record_unknown(&mut self, code: u32) {
        self.drawn.unknown_glyphs += 1;
        if self.unknown_codes.last() != Some(&code) {
            self.unknown_codes.push(code);
        }
        self.drawn.unknown_in_a_row = self.drawn.unknown_in_a_row.max(self.unknown_codes.len());
    }

    /// Some scanners paint a page's picture as a pattern.
    fn record_pattern(&mut self, shape: Rect, props: &DrawProps<'_>) {
        if matches!(&props.paint, Paint::Pattern(pattern) if matches!(**pattern, Pattern::Tiling(_)))
        {
            self.record_picture(props.transform.transform_rect_bbox(shape));
        }
    }

    fn record_picture(&mut self, shown: Rect) {
        let bleed = self.bounds.size() * BLEED_SHARE;
        let widest = self.bounds.inflate(bleed.width, bleed.height);
        self.drawn.overflows |= !widest.contains_rect(shown);
        let body = self
            .bounds
            .inflate(0.0, -LETTERHEAD_SHARE * self.bounds.height());
        if shown.overlaps(body) {
            self.drawn.picture_area += shown.intersect(self.bounds).area();
        }
    }
}

fn is_meaningful(c: char) -> bool {
    let is_private_use = matches!(c, '\u{E000}'..='\u{F8FF}' | '\u{F0000}'..);
    !(c.is_control() || is_private_use || c == char::REPLACEMENT_CHARACTER)
}

fn place(glyph: &Glyph<'_>, transform: Affine, mode: WritingMode) -> Placement {
    let [a, b, c, d, x, y] = transform.as_coeffs();
    let along = Vec2::new(a, b);
    let up = Vec2::new(c, d);
    let width = match glyph {
        Glyph::Outline(glyph) => glyph.advance_width(),
        Glyph::Type3(glyph) => glyph.advance_width(),
    };
    let width = width.map_or(UNITS_PER_EM / 2.0, f64::from);
    let step = match mode {
        WritingMode::Horizontal => along,
        WritingMode::Vertical => -up,
    };
    let units = match mode {
        WritingMode::Horizontal => width,
        WritingMode::Vertical => UNITS_PER_EM,
    };
    Placement {
        origin: Point::new(x, y),
        direction: step.normalize(),
        advance: units * step.length(),
        font_size: UNITS_PER_EM * up.length(),
    }
}

impl<'a> Device<'a> for Recorder {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in run.glyphs() {
            let transform = props.transform * glyph.transform();
            self.record(glyph, place(glyph, transform, run.writing_mode()));
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        self.record_picture(props.transform.transform_rect_bbox(pixels));
        self.drawn.picture_pixels += pixels.area() as u64;
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        if matches!(mode, DrawMode::Fill(_) | DrawMode::FillAndStroke(..)) {
            self.record_pattern(path.control_box(), &props);
            let shapes = path
                .elements()
                .split(|step| matches!(step, PathEl::MoveTo(_)));
            self.drawn.outlines += shapes.filter(|steps| steps.len() > STEPS_OF_A_BOX).count();
        }
    }

    fn draw_rect(&mut self, rect: &Rect, props: DrawProps<'a>, _: &DrawMode) {
        self.record_pattern(*rect, &props);
    }

    fn begin_marked_content(&mut self, tag: &[u8], properties: Option<&Dict<'_>>) {
        self.drawn.is_parsed_to_its_end |= tag == LAST_TAG && self.replacement.is_none();
        self.marked_depth += 1;
        if self.replacement.is_none() {
            let text = properties.and_then(|properties| text_at(properties, "ActualText"));
            self.replacement = text
                .filter(|text| !text.is_empty())
                .map(|text| Replacement {
                    text,
                    marked_depth: self.marked_depth,
                    covers: None,
                });
        }
    }

    fn end_marked_content(&mut self) {
        let ended = self
            .replacement
            .take_if(|replacement| replacement.marked_depth == self.marked_depth);
        if let Some(Replacement {
            text,
            covers: Some(span),
            ..
        }) = ended
        {
            self.lines.push(&text, span);
        }
        self.marked_depth = self.marked_depth.saturating_sub(1);
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
}
