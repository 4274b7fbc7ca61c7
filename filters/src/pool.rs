//! Long-lived workers, started when needed and replaced when they fail or have served long enough.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use parking_lot::Mutex;
use tokio::{fs::File, sync::Semaphore};

use crate::{
    Extraction, Settings, Status,
    formats::FILTERS,
    job::{Job, Setup},
    process::{Worker, WorkerError},
    programs::{self, TESSERACT},
    sandbox::Sandbox,
    scratch,
};

/// Extracts text from files, in two pools of worker processes: one for OCR and one for the rest.
pub struct Filters {
    settings: Settings,
    worker_command: Vec<OsString>,
    can_ocr: bool,
    private_paths: Vec<PathBuf>,
    sandbox_gaps: OnceLock<Vec<String>>,
    plain: Pool,
    ocr: Pool,
    /// Limits how many instances of each external filter run at once.
    external_limits: Vec<Semaphore>,
}

struct Pool {
    size: usize,
    permits: Semaphore,
    /// Each with the number of the external filter that it runs, since that decides its sandbox.
    idle: Mutex<Vec<(Option<usize>, Worker)>>,
}

/// A file to extract text from.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// Where the file is on the disk.
    pub path: &'a Path,
    /// The document's name. Its extension helps to tell the format.
    pub name: &'a str,
    /// The declared media type. It selects an external filter, and helps to tell the format.
    pub media_type: &'a str,
}

impl Pool {
    fn new(size: usize) -> Self {
        Self {
            size,
            permits: Semaphore::new(size),
            idle: Mutex::default(),
        }
    }

    fn take_idle(&self, external: Option<usize>) -> Option<Worker> {
        let mut idle = self.idle.lock();
        let position = idle.iter().rposition(|(runs, _)| *runs == external)?;
        Some(idle.remove(position).1)
    }

    fn keep_idle(&self, external: Option<usize>, worker: Worker) {
        let mut idle = self.idle.lock();
        idle.push((external, worker));
        if idle.len() > self.size {
            idle.remove(0);
        }
    }
}

impl Filters {
    /// Makes the pools, whose workers start on demand.
    ///
    /// `worker_command` starts a process that calls [`crate::run_worker`].
    pub fn new(settings: Settings, worker_command: Vec<OsString>) -> Self {
        scratch::remove_abandoned();
        let external_limits = settings
            .external
            .iter()
            .map(|filter| {
                let permits = if filter.one_at_a_time {
                    1
                } else {
                    Semaphore::MAX_PERMITS
                };
                Semaphore::new(permits)
            })
            .collect();
        let can_ocr = settings.ocr && TESSERACT.is_installed();
        Self {
            plain: Pool::new(settings.workers),
            ocr: Pool::new(settings.ocr_workers),
            external_limits,
            can_ocr,
            private_paths: Vec::new(),
            sandbox_gaps: OnceLock::new(),
            settings,
            worker_command,
        }
    }

    /// Keeps these files and folders out of the sandbox even if they lie among the system's, as in `/usr/share`.
    #[must_use]
    pub fn hiding(self, private_paths: Vec<PathBuf>) -> Self {
        Self {
            private_paths,
            ..self
        }
    }

    /// What the sandbox cannot prevent on this machine, in words for an operator.
    pub fn sandbox_gaps(&self) -> &[String] {
        self.sandbox_gaps.get_or_init(Sandbox::gaps)
    }

    /// The filters, and the optional programs that can be used, as an [`Extraction`] would name them.
    pub fn readers(&self) -> Vec<String> {
        let mut readers = Vec::from(FILTERS.map(str::to_owned));
        for program in programs::ALL {
            if program.is_installed() && (self.can_ocr || !program.is_for_ocr) {
                readers.push(program.label(&self.settings));
            }
        }
        readers
    }

    /// The optional programs that are not installed.
    pub fn missing_programs(&self) -> Vec<String> {
        let missing = programs::ALL
            .iter()
            .filter(|program| !program.is_installed());
        missing.map(|program| program.name.to_owned()).collect()
    }

    /// The settings that the pools were made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whether OCR is turned on and Tesseract is installed.
    pub fn can_ocr(&self) -> bool {
        self.can_ocr
    }

    /// How many workers are busy, and how many there may be.
    pub fn load(&self) -> (usize, usize) {
        let total = self.plain.size + self.ocr.size;
        let free = self.plain.permits.available_permits() + self.ocr.permits.available_permits();
        (total - free, total)
    }

    fn external(&self, media_type: &str) -> Option<usize> {
        self.settings
            .external
            .iter()
            .position(|filter| filter.media_type.eq_ignore_ascii_case(media_type))
    }

    fn setup(&self, external: Option<usize>) -> Setup {
        let sandbox = match external.map(|number| &self.settings.external[number]) {
            None => Some(Sandbox::for_built_in_filters(&self.private_paths)),
            Some(filter) if filter.sandbox => {
                Some(Sandbox::for_external(filter, &self.private_paths))
            }
            Some(_) => None,
        };
        // Another filter's arguments may hold a secret.
        let settings = Settings {
            external: Vec::new(),
            ..self.settings.clone()
        };
        Setup { settings, sandbox }
    }

    /// The result, if the media type and size decide it without the file being read.
    pub fn foregone(&self, media_type: &str, size: u64) -> Option<Extraction> {
        let is_recording = ["audio/", "video/"]
            .iter()
            .any(|kind| media_type.starts_with(kind))
            && size > 1 << 20;
        if size == 0 {
            return Some(Extraction::without_text(Status::Empty, "the file is empty"));
        }
        if is_recording && self.external(media_type).is_none() {
            let reason = format!("no filter reads {media_type}");
            return Some(Extraction::without_text(Status::Unsupported, reason));
        }
        if size > self.settings.max_file_bytes() {
            let reason = format!(
                "the file is larger than filters.max_file_mb, {}",
                self.settings.max_file_mb
            );
            return Some(Extraction::without_text(Status::Failed, reason));
        }
        None
    }

    /// Extracts a file's text.
    ///
    /// A crash or timeout that the file causes is reported in the [`Extraction`]. An error is the
    /// machine's fault, and the file should be tried again.
    pub async fn extract(&self, input: Input<'_>, with_ocr: bool) -> io::Result<Extraction> {
        let file = File::open(input.path).await?;
        self.extract_file(file, input.name, input.media_type, with_ocr)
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
        // Taken before the pool's permit, so that a file waiting for its filter holds no worker.
        let _external_permit = match external {
            Some(number) => Some(
                self.external_limits[number]
                    .acquire()
                    .await
                    .map_err(io::Error::other)?,
            ),
            None => None,
        };
        let pool = if with_ocr { &self.ocr } else { &self.plain };
        let _permit = pool.permits.acquire().await.map_err(io::Error::other)?;

        let command = external.map(|number| self.settings.external[number].command.clone());
        let job = Job {
            size: file.metadata().await?.len(),
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            with_ocr,
            command,
        };
        let timeout = job.timeout(&self.settings);
        let max_text_bytes = self.settings.max_text_bytes();

        let mut idle_worker = pool.take_idle(external);
        loop {
            let mut worker = match idle_worker.take() {
                Some(worker) => worker,
                None => Worker::start(&self.worker_command, &self.setup(external)).await?,
            };
            let reason = match worker.run(&job, &mut file, timeout, max_text_bytes).await {
                Ok(extraction) => {
                    // A failed filter may have left processes or a corrupt heap behind.
                    if worker.files_done < self.settings.files_per_worker
                        && extraction.status != Status::Failed
                    {
                        pool.keep_idle(external, worker);
                    }
                    return Ok(extraction);
                }
                Err(WorkerError::Stopped) => {
                    return Err(io::Error::other("the filter was told to stop"));
                }
                Err(WorkerError::TimedOut) => job.timeout_reason(&self.settings),
                // An earlier file may be the cause, so only a new worker's crash counts.
                Err(WorkerError::Crashed(_)) if worker.files_done > 0 => continue,
                Err(WorkerError::Crashed(how)) => format!("the filter {how}"),
            };
            return Ok(Extraction::without_text(Status::Failed, reason));
        }
    }
}
