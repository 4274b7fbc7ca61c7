//! What a worker is told as it starts, and about each file.

use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Extraction, Settings, Status,
    pages::{Failure, Reply, Task},
    sandbox::Sandbox,
};

/// A new PDF has its timeout once more for each of these in its length.
const PAGES_A_TIMEOUT: usize = 200;
/// A file has its timeout once more for each of these in its size.
const BYTES_A_TIMEOUT: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub settings: Settings,
    pub sandbox: Option<Sandbox>,
    /// Otherwise someone is waiting for its work.
    pub is_background: bool,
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

/// One line of a worker's input. The files that it speaks of follow it.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Text(Job),
    Pages(PageJob),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PageJob {
    pub task: Task,
    /// The name and size of each file.
    pub files: Vec<(String, u64)>,
    pub can_ocr: bool,
}

impl Request {
    pub fn file_sizes(&self) -> Vec<u64> {
        match self {
            Self::Text(job) => vec![job.size],
            Self::Pages(job) => job.files.iter().map(|(_, size)| *size).collect(),
        }
    }

    fn is_slow(&self) -> bool {
        match self {
            Self::Text(job) => job.with_ocr,
            Self::Pages(job) => matches!(job.task, Task::Compose(_)),
        }
    }

    pub fn timeout(&self, settings: &Settings) -> Duration {
        let by_size = timeout(settings, self.is_slow(), self.file_sizes().iter().sum());
        by_size.saturating_mul(1 + (self.pages_to_compose() / PAGES_A_TIMEOUT) as u32)
    }

    fn pages_to_compose(&self) -> usize {
        match self {
            Self::Pages(PageJob {
                task: Task::Compose(composition),
                ..
            }) => composition.parts.iter().map(|part| part.pages.len()).sum(),
            _ => 0,
        }
    }

    pub fn timeout_reason(&self, settings: &Settings) -> String {
        timeout_reason(self.is_slow(), self.timeout(settings))
    }
}

/// The line that a worker answers with.
pub(crate) trait Answer: DeserializeOwned {
    /// The size of the file that follows it, if one does.
    fn file_size(&self) -> Option<u64>;
    /// A failure may have left processes or a corrupt heap behind.
    fn spoils_worker(&self) -> bool;
}

impl Answer for Extraction {
    fn file_size(&self) -> Option<u64> {
        None
    }

    fn spoils_worker(&self) -> bool {
        self.status == Status::Failed
    }
}

impl Answer for Result<Reply, Failure> {
    fn file_size(&self) -> Option<u64> {
        self.as_ref().ok().map(|reply| reply.size)
    }

    fn spoils_worker(&self) -> bool {
        matches!(self, Err(Failure::Refused(_)))
    }
}

impl Job {
    pub fn timeout(&self, settings: &Settings) -> Duration {
        timeout(settings, self.with_ocr, self.size)
    }

    pub fn timeout_reason(&self, settings: &Settings) -> String {
        timeout_reason(self.with_ocr, self.timeout(settings))
    }
}

fn timeout(settings: &Settings, is_slow: bool, size: u64) -> Duration {
    let seconds = if is_slow {
        settings.ocr_timeout_seconds
    } else {
        settings.timeout_seconds
    };
    Duration::from_secs(seconds.saturating_mul(1 + size / BYTES_A_TIMEOUT))
}

fn timeout_reason(is_slow: bool, timeout: Duration) -> String {
    let prefix = if is_slow { "ocr_" } else { "" };
    let seconds = timeout.as_secs();
    format!(
        "the filter needs longer than the {seconds} s that filters.{prefix}timeout_seconds allows"
    )
}
