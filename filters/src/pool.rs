//! Long-lived workers, started when needed and replaced when they fail or have served long enough.

use std::{ffi::OsString, io, path::Path, time::Duration};

use parking_lot::Mutex;
use tokio::{fs::File, sync::Semaphore};

use crate::{
    Extraction, Settings, Status,
    formats::is_installed,
    process::{Death, Worker},
    scratch,
    worker::Job,
};

pub struct Filters {
    settings: Settings,
    worker_command: Vec<OsString>,
    can_ocr: bool,
    plain: Pool,
    ocr: Pool,
    /// One for each external filter.
    gates: Vec<Semaphore>,
}

struct Pool {
    size: usize,
    places: Semaphore,
    idle: Mutex<Vec<Worker>>,
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub path: &'a Path,
    pub name: &'a str,
    pub media_type: &'a str,
}

impl Pool {
    fn new(size: usize) -> Self {
        Self {
            size,
            places: Semaphore::new(size),
            idle: Mutex::default(),
        }
    }
}

impl Filters {
    /// `worker_command` starts a process that calls [`crate::run_worker`].
    pub fn new(settings: Settings, worker_command: Vec<OsString>) -> Self {
        scratch::remove_abandoned();
        let gates = settings
            .external
            .iter()
            .map(|filter| {
                Semaphore::new(if filter.one_at_a_time {
                    1
                } else {
                    Semaphore::MAX_PERMITS
                })
            })
            .collect();
        let can_ocr = settings.ocr && is_installed("tesseract");
        Self {
            plain: Pool::new(settings.workers),
            ocr: Pool::new(settings.ocr_workers),
            gates,
            can_ocr,
            settings,
            worker_command,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn can_ocr(&self) -> bool {
        self.can_ocr
    }

    /// How many workers are busy, and how many there may be.
    pub fn load(&self) -> (usize, usize) {
        let total = self.plain.size + self.ocr.size;
        (
            total - self.plain.places.available_permits() - self.ocr.places.available_permits(),
            total,
        )
    }

    fn external(&self, media_type: &str) -> Option<usize> {
        self.settings
            .external
            .iter()
            .position(|filter| filter.media_type.eq_ignore_ascii_case(media_type))
    }

    /// The outcome, if it is plain without reading the file.
    pub fn foregone(&self, media_type: &str, size: u64) -> Option<Extraction> {
        let is_recording = ["audio/", "video/"]
            .iter()
            .any(|kind| media_type.starts_with(kind))
            && size > 1 << 20;
        match size {
            0 => Some(Extraction::without_text(Status::Empty, "the file is empty")),
            _ if is_recording && self.external(media_type).is_none() => {
                Some(Extraction::without_text(
                    Status::Unsupported,
                    format!("no filter reads {media_type}"),
                ))
            }
            _ if size > self.settings.max_file_bytes() => Some(Extraction::without_text(
                Status::Failed,
                format!(
                    "the file is larger than filters.max_file_mb, {}",
                    self.settings.max_file_mb
                ),
            )),
            _ => None,
        }
    }

    /// Whatever the file does to its worker is part of the result. An error is the machine's fault,
    /// and the file should be tried again.
    pub async fn extract(&self, input: Input<'_>, with_ocr: bool) -> io::Result<Extraction> {
        self.extract_file(
            File::open(input.path).await?,
            input.name,
            input.media_type,
            with_ocr,
        )
        .await
    }

    /// As [`Self::extract`], for a file that need have no path.
    pub async fn extract_file(
        &self,
        mut file: File,
        name: &str,
        media_type: &str,
        with_ocr: bool,
    ) -> io::Result<Extraction> {
        let external = self.external(media_type);
        // Before the place in the pool, so that files which wait their turn hold no worker.
        let _gate = match external {
            Some(number) => Some(
                self.gates[number]
                    .acquire()
                    .await
                    .map_err(io::Error::other)?,
            ),
            None => None,
        };
        let (pool, seconds, setting) = match with_ocr {
            true => (
                &self.ocr,
                self.settings.ocr_timeout_seconds,
                "ocr_timeout_seconds",
            ),
            false => (
                &self.plain,
                self.settings.timeout_seconds,
                "timeout_seconds",
            ),
        };
        let _place = pool.places.acquire().await.map_err(io::Error::other)?;
        let command = external.map(|number| self.settings.external[number].command.clone());
        let job = Job {
            size: file.metadata().await?.len(),
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            with_ocr,
            command,
        };
        let mut seasoned = pool.idle.lock().pop();
        loop {
            let mut worker = match seasoned.take() {
                Some(worker) => worker,
                None => Worker::start(&self.worker_command, &self.settings).await?,
            };
            let reason = match worker
                .run(
                    &job,
                    &mut file,
                    Duration::from_secs(seconds),
                    self.settings.max_text_bytes(),
                )
                .await
            {
                Ok(extraction) => {
                    // A failed filter may have left processes or a spoilt heap behind.
                    if worker.files_done < self.settings.files_per_worker
                        && extraction.status != Status::Failed
                    {
                        pool.idle.lock().push(worker);
                    }
                    return Ok(extraction);
                }
                Err(Death::Stopped) => return Err(io::Error::other("the filter was told to stop")),
                Err(Death::TooSlow) => {
                    format!("the filter took longer than filters.{setting}, {seconds}")
                }
                // An earlier file may have doomed this worker, so only a fresh one's death is blamed on this file.
                Err(Death::Crashed(_)) if worker.files_done > 0 => continue,
                Err(Death::Crashed(how)) => format!("the filter {how}"),
            };
            return Ok(Extraction::without_text(Status::Failed, reason));
        }
    }
}
