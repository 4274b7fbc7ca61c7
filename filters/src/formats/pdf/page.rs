//! What one page draws: its text, and the signs that it shows more words than that.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, InterpreterWarning, SoftMask, TransformExt,
    font::{Glyph, GlyphRun},
    hayro_cmap::{BfString, WritingMode},
    interpret_page,
    kurbo::{Affine, BezPath, PathEl, Point, Rect, Vec2},
};
use hayro_syntax::{object::Dict, page::Page};

use super::{
    lines::{Lines, Placement},
    objects::text_at,
};

/// Glyphs are measured in thousandths of their font's size.
const UNITS_PER_EM: f64 = 1000.0;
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
    /// Its glyphs may not have been counted at all.
    pub has_unreadable_font: bool,
    /// Filled shapes that could be letters.
    pub outlines: usize,
}

pub(super) fn draw<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Drawn {
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = page.initial_transform(false).to_kurbo();
    let has_unreadable_font = Arc::new(AtomicBool::new(false));
    let flag = has_unreadable_font.clone();
    let settings = InterpreterSettings {
        warning_sink: Arc::new(move |warning| {
            flag.fetch_or(
                matches!(warning, InterpreterWarning::UnsupportedFont),
                Ordering::Relaxed,
            );
        }),
        ..InterpreterSettings::default()
    };
    let mut context = Context::new(transform, bounds, cache, page.xref(), settings);
    let mut recorder = Recorder {
        bounds,
        ..Recorder::default()
    };
    interpret_page(page, &mut context, &mut recorder);
    Drawn {
        text: recorder.lines.finish(),
        page_area: bounds.area(),
        has_unreadable_font: has_unreadable_font.load(Ordering::Relaxed),
        ..recorder.drawn
    }
}

#[derive(Default)]
struct Recorder {
    bounds: Rect,
    drawn: Drawn,
    lines: Lines,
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
        self.drawn.text_area += at.advance * at.font_size;
        if let Some(replacement) = &mut self.replacement {
            return replacement.extend_over(at);
        }
        match glyph.as_unicode() {
            Some(BfString::Char(c)) if c.is_whitespace() => self.lines.push(" ", at),
            Some(BfString::Char(c)) if is_meaningful(c) => {
                self.lines.push(c.encode_utf8(&mut [0; 4]), at);
            }
            Some(BfString::String(text)) => self.lines.push(&text, at),
            _ => self.drawn.unknown_glyphs += 1,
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
        let shown = props.transform.transform_rect_bbox(pixels);
        self.drawn.picture_area += shown.intersect(self.bounds).area();
        self.drawn.picture_pixels += pixels.area() as u64;
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, mode: &DrawMode) {
        if matches!(mode, DrawMode::Fill(_) | DrawMode::FillAndStroke(..)) {
            let shapes = path
                .elements()
                .split(|step| matches!(step, PathEl::MoveTo(_)));
            self.drawn.outlines += shapes.filter(|steps| steps.len() > STEPS_OF_A_BOX).count();
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        self.marked_depth += 1;
        if self.replacement.is_none() {
            let text = properties.and_then(|properties| text_at(properties, "ActualText"));
            self.replacement = text.map(|text| Replacement {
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

    fn draw_rect(&mut self, _: &Rect, _: DrawProps<'a>, _: &DrawMode) {}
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
