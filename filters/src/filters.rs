//! [`Filters`]: which pool of workers gets a file, and in which sandbox.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use tokio::{fs::File, sync::Semaphore};

use crate::{
    Extraction, Settings, Status,
    formats::FILTERS,
    job::{Job, PageJob, Request, Setup},
    pages::{self, Failure, Made, Reply, Task},
    pool::{Pool, Recipe},
    programs::{self, TESSERACT},
    sandbox::Sandbox,
    scratch,
};

/// Extracts text from files and draws their pages, in pools of worker processes. Each kind of work has
/// its own, so that a slow kind holds up no other.
pub struct Filters {
    settings: Settings,
    worker_command: Vec<OsString>,
    can_ocr: bool,
    private_paths: Vec<PathBuf>,
    sandbox_gaps: OnceLock<Vec<String>>,
    plain: Pool,
    ocr: Pool,
    drawing: Pool,
    words: Pool,
    conversion: Pool,
    composition: Pool,
    /// Limits how many instances of each external filter run at once.
    external_limits: Vec<Semaphore>,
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
            drawing: Pool::new(settings.workers),
            words: Pool::new(settings.workers),
            conversion: Pool::new(settings.ocr_workers.max(2)),
            composition: Pool::new(settings.ocr_workers.max(2)),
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

    /// How many workers are busy with text, and how many there may be.
    pub fn load(&self) -> (usize, usize) {
        (
            self.plain.busy() + self.ocr.busy(),
            self.plain.size + self.ocr.size,
        )
    }

    fn external(&self, media_type: &str) -> Option<usize> {
        self.settings
            .external
            .iter()
            .position(|filter| filter.media_type.eq_ignore_ascii_case(media_type))
    }

    fn text_sandbox(&self, external: Option<usize>) -> Option<Sandbox> {
        match external.map(|number| &self.settings.external[number]) {
            None => Some(Sandbox::for_built_in_filters(&self.private_paths)),
            Some(filter) if filter.sandbox => {
                Some(Sandbox::for_external(filter, &self.private_paths))
            }
            Some(_) => None,
        }
    }

    fn setup(&self, sandbox: Option<Sandbox>, is_background: bool) -> Setup {
        // Another filter's arguments may hold a secret.
        let settings = Settings {
            external: Vec::new(),
            ..self.settings.clone()
        };
        Setup {
            settings,
            sandbox,
            is_background,
        }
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
        let request = Request::Text(Job {
            size: file.metadata().await?.len(),
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            with_ocr,
            command: external.map(|number| self.settings.external[number].command.clone()),
        });
        let setup = || self.setup(self.text_sandbox(external), true);
        let recipe = self.recipe(external, &setup);
        Ok(match pool.run(recipe, &request, &mut [&mut file]).await? {
            Ok((extraction, _)) => extraction,
            Err(reason) => Extraction::without_text(Status::Failed, reason),
        })
    }

    /// Works on the pages of files. The outer error is the machine's fault, and the inner one a file's.
    pub async fn perform(
        &self,
        task: Task,
        inputs: &mut [pages::Input],
    ) -> io::Result<Result<Made, Failure>> {
        let is_conversion = matches!(task, Task::Convert);
        let pool = match task {
            Task::Convert => &self.conversion,
            Task::Words { .. } => &self.words,
            Task::Compose(_) => &self.composition,
            _ => &self.drawing,
        };
        let is_background = matches!(task, Task::Compose(_));
        let mut job = PageJob {
            task,
            files: Vec::new(),
            can_ocr: self.can_ocr,
        };
        let mut files = Vec::new();
        for input in inputs {
            job.files
                .push((input.name.clone(), input.file.metadata().await?.len()));
            files.push(&mut input.file);
        }
        let setup = || {
            let sandbox = match is_conversion {
                true => Sandbox::for_conversion(&self.private_paths),
                false => Sandbox::for_built_in_filters(&self.private_paths),
            };
            self.setup(Some(sandbox), is_background)
        };
        let request = Request::Pages(job);
        Ok(
            match pool
                .run(self.recipe(None, &setup), &request, &mut files)
                .await?
            {
                Ok((Ok(Reply { size, report }), Some(file))) => Ok(Made { file, size, report }),
                Ok((Ok(_), None)) => return Err(io::Error::other("a worker sent no file")),
                Ok((Err(failure), _)) => Err(failure),
                Err(reason) => Err(Failure::Refused(reason)),
            },
        )
    }

    /// Why no file of this media type can be drawn here, if a program for it is missing.
    pub fn lack_for_drawing(&self, media_type: &str) -> Option<String> {
        let mut needed = programs::to_draw(media_type).iter();
        needed
            .find(|program| !program.is_installed())
            .map(|program| program.lack())
    }

    fn recipe<'a>(
        &'a self,
        external: Option<usize>,
        setup: &'a (dyn Fn() -> Setup + Sync),
    ) -> Recipe<'a> {
        Recipe {
            command: &self.worker_command,
            settings: &self.settings,
            external,
            setup,
        }
    }
}
