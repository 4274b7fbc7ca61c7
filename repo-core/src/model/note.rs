//! A note on a document, on one of its pages, or on an area of a page.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result, limits};

/// A rectangle on a page, in shares of the page's width and height from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Area {
    /// Its left edge, from 0 to 1.
    pub x: f32,
    /// Its top edge, from 0 to 1.
    pub y: f32,
    /// How far it reaches to the right.
    pub width: f32,
    /// How far it reaches down.
    pub height: f32,
}

/// What someone has written about a document. It is no part of the file, and is never edited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DocumentNote {
    /// Unique among the document's notes.
    pub id: String,
    /// Searches find the document by these words.
    pub text: String,
    /// The version that it was written on.
    pub version: u64,
    /// Of that version, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// Of that page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub area: Option<Area>,
    /// Who wrote it.
    pub created_by: String,
    /// When they did.
    pub created_at: Timestamp,
}

/// What a caller says to add a note.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewNote {
    /// It may have several lines.
    pub text: String,
    /// Without it, the newest.
    pub version: Option<u64>,
    /// Without it, the note is on the whole document.
    pub page: Option<u32>,
    /// It needs a page.
    pub area: Option<Area>,
}

impl Area {
    /// Each measure is from 0 to 1.
    pub fn new(x: f32, y: f32, width: f32, height: f32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    /// Refuses one that is empty, or that leaves its page.
    pub fn check(&self) -> Result<()> {
        // A sum of rounded shares may pass 1 by a little.
        const FAR_EDGE: f32 = 1.001;
        let fits =
            |start: f32, length: f32| start >= 0.0 && length > 0.0 && start + length <= FAR_EDGE;
        if fits(self.x, self.width) && fits(self.y, self.height) {
            return Ok(());
        }
        Err(Error::invalid(
            "the area is empty, or leaves the page; give x, y, width and height as shares of the page, from 0 to 1",
        ))
    }
}

impl NewNote {
    pub(crate) fn check(&self) -> Result<()> {
        let on_one_line = self.text.replace(['\n', '\r', '\t'], " ");
        limits::check_line("the note", &on_one_line, limits::NOTE_BYTES)?;
        match (self.page, &self.area) {
            (Some(0), _) => Err(Error::invalid("pages count from 1; correct the page")),
            (None, Some(_)) => Err(Error::invalid("the area has no page; give it one")),
            (_, Some(area)) => area.check(),
            (_, None) => Ok(()),
        }
    }
}
