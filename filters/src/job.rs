//! What a worker is told as it starts, and about each file.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Settings, sandbox::Sandbox};

/// A file has its timeout once more for each of these in its size.
const BYTES_A_TIMEOUT: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub settings: Settings,
    pub sandbox: Option<Sandbox>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub size: u64,
    pub name: String,
    pub media_type: String,
    pub with_ocr: bool,
    /// The operator's filter for this file, if there is one.
    pub command: Option<Vec<String>>,
}

impl Job {
    pub fn timeout(&self, settings: &Settings) -> Duration {
        let seconds = if self.with_ocr {
            settings.ocr_timeout_seconds
        } else {
            settings.timeout_seconds
        };
        Duration::from_secs(seconds.saturating_mul(1 + self.size / BYTES_A_TIMEOUT))
    }

    pub fn timeout_reason(&self, settings: &Settings) -> String {
        let prefix = if self.with_ocr { "ocr_" } else { "" };
        let seconds = self.timeout(settings).as_secs();
        format!(
            "the filter needs longer than the {seconds} s that filters.{prefix}timeout_seconds allows"
        )
    }
}
