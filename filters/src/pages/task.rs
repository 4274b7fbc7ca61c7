//! The tasks, and how one ends.

use serde::{Deserialize, Serialize};
use tokio::fs::File;

use super::{Composition, Report};

/// Work on a file. Its result is a file too. Pages and attachments count from 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Task {
    /// Gives an [`Outline`](super::Outline), as JSON.
    Outline,
    /// Gives a page as a JPEG.
    Image {
        /// Which page.
        page: u32,
        /// In pixels.
        width: u32,
    },
    /// Gives a page's [`Word`](super::Word)s, as JSON. A scan is read by OCR.
    Words {
        /// Which page.
        page: u32,
    },
    /// Gives the text of each page of a PDF, as JSON, with no OCR.
    PageTexts,
    /// Gives a file that can be drawn, in place of one that ended in [`Failure::NeedsConversion`].
    Convert,
    /// Gives an email's [`Message`](super::Message), as JSON.
    Message,
    /// Gives one of an email's attachments.
    Attachment(u32),
    /// Gives a PDF that is made of the pages of several files.
    Compose(Composition),
}

/// A file to work on.
#[non_exhaustive]
pub struct Input {
    /// Its content.
    pub file: File,
    /// Its extension helps to tell the format.
    pub name: String,
}

impl Input {
    /// The file need have no path.
    pub fn new(file: File, name: &str) -> Self {
        Self {
            file,
            name: name.to_owned(),
        }
    }
}

/// The result of a task.
#[non_exhaustive]
pub struct Made {
    /// It has no name, and is read from its start.
    pub file: File,
    /// In bytes.
    pub size: u64,
    /// Empty for all but [`Task::Compose`].
    pub report: Report,
}

/// Why a file gave no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Failure {
    /// The input at this position must go through [`Task::Convert`] first.
    NeedsConversion(usize),
    /// The reason, such as "it needs a password".
    Refused(String),
}

/// The line that a worker sends before the result's bytes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reply {
    pub size: u64,
    pub report: Report,
}
