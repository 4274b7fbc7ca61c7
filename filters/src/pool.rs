//! Long-lived workers, started when needed and replaced when they fail or have served long enough.

use std::{ffi::OsString, io};

use parking_lot::Mutex;
use tokio::{fs::File, sync::Semaphore};

use crate::{
    Settings,
    job::{Answer, Request, Setup},
    process::{Worker, WorkerError},
};

pub(crate) struct Pool {
    pub size: usize,
    permits: Semaphore,
    /// Each with the number of the external filter that it runs, since that decides its sandbox.
    idle: Mutex<Vec<(Option<usize>, Worker)>>,
}

/// How to get a worker for a request.
pub(crate) struct Recipe<'a> {
    pub command: &'a [OsString],
    pub settings: &'a Settings,
    pub external: Option<usize>,
    pub setup: &'a (dyn Fn() -> Setup + Sync),
}

impl Pool {
    pub fn new(size: usize) -> Self {
        Self {
            size,
            permits: Semaphore::new(size),
            idle: Mutex::default(),
        }
    }

    pub fn busy(&self) -> usize {
        self.size - self.permits.available_permits()
    }

    /// The inner error is a crash or a timeout that the files caused. The outer one is the machine's fault.
    pub async fn run<T: Answer>(
        &self,
        recipe: Recipe<'_>,
        request: &Request,
        files: &mut [&mut File],
    ) -> io::Result<Result<(T, Option<File>), String>> {
        let _permit = self.permits.acquire().await.map_err(io::Error::other)?;
        let settings = recipe.settings;
        let mut idle_worker = self.take_idle(recipe.external);
        loop {
            let mut worker = match idle_worker.take() {
                Some(worker) => worker,
                None => Worker::start(recipe.command, &(recipe.setup)()).await?,
            };
            let reason = match worker.run::<T>(request, files, settings).await {
                Ok((answer, file)) => {
                    if worker.files_done < settings.files_per_worker && !answer.spoils_worker() {
                        self.keep_idle(recipe.external, worker);
                    }
                    return Ok(Ok((answer, file)));
                }
                Err(WorkerError::Stopped) => {
                    return Err(io::Error::other("the filter was told to stop"));
                }
                Err(WorkerError::TimedOut) => request.timeout_reason(settings),
                // An earlier file may be the cause, so only a new worker's crash counts.
                Err(WorkerError::Crashed(_)) if worker.files_done > 0 => continue,
                Err(WorkerError::Crashed(how)) => format!("the filter {how}"),
            };
            return Ok(Err(reason));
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
