//! What a worker is told about one file.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub size: u64,
    pub name: String,
    pub media_type: String,
    pub with_ocr: bool,
    /// The operator's filter for this file, if there is one.
    pub command: Option<Vec<String>>,
}
