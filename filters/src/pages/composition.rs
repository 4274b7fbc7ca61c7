//! The plan of a PDF that is made of other files' pages.

use serde::{Deserialize, Serialize};

use super::Area;

/// What [`Task::Compose`](super::Task::Compose) makes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Composition {
    /// In order.
    pub parts: Vec<Part>,
    /// Numbers the pages.
    pub stamp: Option<Stamp>,
    /// Whether scans are read by OCR, so that the PDF holds their words.
    pub is_searchable: bool,
}

/// Pages of one file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// The file's position among the inputs.
    pub input: usize,
    /// Leads to the part's first page.
    pub bookmark: Option<String>,
    /// In order.
    pub pages: Vec<Placement>,
    /// Words to redact on all of those pages.
    pub phrases: Vec<String>,
    /// Some part redacts the same file, so these pages become pictures too.
    pub is_of_redacted_file: bool,
}

/// One page of a part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placement {
    /// Its number in its file.
    pub page: u32,
    /// Clockwise, from 0 to 3.
    pub quarter_turns: u8,
    /// What to redact, as the page lies before it is turned.
    pub boxes: Vec<Area>,
}

/// Bates numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stamp {
    /// ASCII text that stands before each number.
    pub prefix: String,
    /// The number of the first page.
    pub first: u64,
}

/// What was noticed while a PDF was composed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// For each part, those of its phrases that were found.
    pub found: Vec<Vec<String>>,
    /// How many pages are scans that no OCR has read.
    pub unread_scans: u32,
    /// The names of the PDFs that hold attached files or an XFA form, which were left out.
    pub with_more_than_pages: Vec<String>,
}
