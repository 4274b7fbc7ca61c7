//! The `[filters]` section of the configuration.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The number of workers, their limits, and the settings for OCR and external filters.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Processes for everything but OCR, which has its own.
    pub workers: usize,
    /// Processes for OCR.
    pub ocr_workers: usize,
    /// A worker is replaced after this many files.
    pub files_per_worker: u32,
    /// How long a file may take without OCR, and again for each 256 MiB of its size.
    pub timeout_seconds: u64,
    /// The same, with OCR.
    pub ocr_timeout_seconds: u64,
    /// The memory limit, in MiB, of a worker and of each program that it starts.
    pub memory_mb: u32,
    /// The largest file to read, in MiB. Also the most that its members may expand to, together.
    pub max_file_mb: u32,
    /// The most text to keep from one file, in MiB.
    pub max_text_mb: u32,
    /// How many files deep a member may lie.
    pub max_nesting: u32,
    /// Whether to read pictures of text, if Tesseract is installed.
    pub ocr: bool,
    /// The languages for OCR, as Tesseract names them, such as `eng`.
    pub ocr_languages: Vec<String>,
    /// Programs that replace the built-in filters for particular media types.
    pub external: Vec<External>,
}

/// An operator's own filter: a program that writes a file's text to standard output.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct External {
    /// The media type that it reads, in any letter case.
    pub media_type: String,
    /// The program and its arguments. An argument `{}` becomes the file's path. The file is also
    /// the program's standard input.
    pub command: Vec<String>,
    /// Whether only one instance of the program may run at once.
    #[serde(default)]
    pub one_at_a_time: bool,
    /// Whether the program is confined as the built-in filters are.
    #[serde(default)]
    pub sandbox: bool,
    /// Files and folders that it may read in the sandbox, beside the system's.
    #[serde(default)]
    pub readable: Vec<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            // At least two, so that one file that hangs does not stop the rest.
            workers: cores.clamp(2, 16),
            ocr_workers: cores.div_ceil(2).min(8),
            files_per_worker: 500,
            timeout_seconds: 120,
            ocr_timeout_seconds: 1800,
            memory_mb: 2048,
            max_file_mb: 4096,
            max_text_mb: 10,
            max_nesting: 10,
            ocr: true,
            ocr_languages: vec!["eng".to_owned()],
            external: Vec::new(),
        }
    }
}

impl Settings {
    /// [`Self::max_file_mb`] in bytes.
    pub fn max_file_bytes(&self) -> u64 {
        u64::from(self.max_file_mb) << 20
    }

    pub(crate) fn max_text_bytes(&self) -> usize {
        (self.max_text_mb as usize) << 20
    }

    /// Validates the settings, and returns the first rule that they break.
    pub fn fault(&self) -> Option<&'static str> {
        if !(1..=256).contains(&self.workers) || !(1..=256).contains(&self.ocr_workers) {
            return Some("filters.workers and filters.ocr_workers must be from 1 to 256");
        }
        if self.timeout_seconds == 0 || self.ocr_timeout_seconds == 0 {
            return Some("the filters' timeouts must be at least 1 second");
        }
        if self.memory_mb < 128 {
            return Some("filters.memory_mb must be at least 128");
        }
        if !(1..=64).contains(&self.max_text_mb) || self.max_file_mb == 0 {
            return Some(
                "filters.max_text_mb must be from 1 to 64, and filters.max_file_mb at least 1",
            );
        }
        if self.ocr_languages.is_empty() {
            return Some("filters.ocr_languages must name a language, such as \"eng\"");
        }
        if self.external.iter().any(|filter| filter.command.is_empty()) {
            return Some("each external filter's command must name a program");
        }
        for filter in &self.external {
            if !filter.sandbox && !filter.readable.is_empty() {
                return Some("an external filter's `readable` needs `sandbox = true`");
            }
            if filter.readable.iter().any(|path| !path.is_absolute()) {
                return Some("each path in an external filter's `readable` must start with /");
            }
        }
        None
    }
}
