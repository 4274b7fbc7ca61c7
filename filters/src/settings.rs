//! The `[filters]` section of the configuration.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Processes for everything but OCR, which has its own.
    pub workers: usize,
    pub ocr_workers: usize,
    /// A worker is replaced after this many files.
    pub files_per_worker: u32,
    pub timeout_seconds: u64,
    pub ocr_timeout_seconds: u64,
    pub memory_mb: u32,
    /// Also the most that a file's members may expand to, together.
    pub max_file_mb: u32,
    pub max_text_mb: u32,
    /// How many archives or emails deep a member may lie.
    pub max_nesting: u32,
    pub ocr: bool,
    /// Tesseract's names for them.
    pub ocr_languages: Vec<String>,
    pub external: Vec<External>,
}

/// An operator's own filter: a program that writes a file's text to standard output.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct External {
    pub media_type: String,
    /// An argument `{}` becomes the file's path. The file is also the program's standard input.
    pub command: Vec<String>,
    #[serde(default)]
    pub one_at_a_time: bool,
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
            max_file_mb: 1024,
            max_text_mb: 10,
            max_nesting: 10,
            ocr: true,
            ocr_languages: vec!["eng".to_owned()],
            external: Vec::new(),
        }
    }
}

impl Settings {
    pub fn max_file_bytes(&self) -> u64 {
        u64::from(self.max_file_mb) << 20
    }

    pub(crate) fn max_text_bytes(&self) -> usize {
        (self.max_text_mb as usize) << 20
    }

    /// The first rule that is broken.
    pub fn fault(&self) -> Option<&'static str> {
        let rules = [
            (
                [self.workers, self.ocr_workers]
                    .iter()
                    .all(|count| (1..=256).contains(count)),
                "filters.workers and filters.ocr_workers must be from 1 to 256",
            ),
            (
                self.timeout_seconds > 0 && self.ocr_timeout_seconds > 0,
                "the filters' timeouts must be at least 1 second",
            ),
            (
                self.memory_mb >= 128,
                "filters.memory_mb must be at least 128",
            ),
            (
                (1..=64).contains(&self.max_text_mb) && self.max_file_mb > 0,
                "filters.max_text_mb must be from 1 to 64, and filters.max_file_mb at least 1",
            ),
            (
                !self.ocr_languages.is_empty(),
                "filters.ocr_languages must name a language, such as \"eng\"",
            ),
            (
                self.external
                    .iter()
                    .all(|filter| !filter.command.is_empty()),
                "each external filter's command must name a program",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map(|(_, rule)| rule)
    }
}
