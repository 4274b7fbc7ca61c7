//! The sizes of pages, and where their words lie.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The pages of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outline {
    /// One for each page.
    pub sizes: Vec<PageSize>,
    /// Whether the file is a PDF.
    pub is_pdf: bool,
}

/// A page as it is shown, in points.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PageSize {
    /// From left to right.
    pub width: f32,
    /// From top to bottom.
    pub height: f32,
}

/// A rectangle on a page, in shares of the page's width and height from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = WordArea)]
#[non_exhaustive]
pub struct Area {
    /// Its left edge.
    pub x: f32,
    /// Its top edge.
    pub y: f32,
    /// How far it reaches to the right.
    pub width: f32,
    /// How far it reaches down.
    pub height: f32,
}

/// A word on a page.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Word {
    /// With its punctuation.
    pub text: String,
    /// Where it lies.
    pub area: Area,
    /// Whether it is the last of its line.
    pub ends_line: bool,
}

impl Area {
    /// Lines lie close enough for their words' areas to overlap by less than this share of their height.
    const SAME_LINE: f32 = 0.25;

    /// Each measure is from 0 to 1.
    pub fn new(x: f32, y: f32, width: f32, height: f32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    pub(crate) fn right(&self) -> f32 {
        self.x + self.width
    }

    pub(crate) fn bottom(&self) -> f32 {
        self.y + self.height
    }

    /// Whether it lies over any letter of a word.
    pub(crate) fn touches(&self, word: &Self) -> bool {
        let across = self.right().min(word.right()) - self.x.max(word.x);
        let down = self.bottom().min(word.bottom()) - self.y.max(word.y);
        across > 0.0 && down > Self::SAME_LINE * word.height.min(self.height)
    }

    /// Where it lies once its page has been turned clockwise.
    pub(crate) fn turned(mut self, quarter_turns: u8) -> Self {
        for _ in 0..quarter_turns {
            self = Self::new(1.0 - self.bottom(), self.x, self.height, self.width);
        }
        self
    }
}

impl PageSize {
    pub(crate) fn turned(self, quarter_turns: u8) -> Self {
        match quarter_turns % 2 {
            0 => self,
            _ => Self {
                width: self.height,
                height: self.width,
            },
        }
    }
}
