//! Threads that get the processor time which nothing else wants.

use casestore_core::{Error, Result};
use tokio::runtime::{Builder, Handle, Runtime};

/// A Tokio runtime of the lowest priority. Threads that its tasks start, such as an index's writer,
/// inherit that priority.
pub(super) struct IdleRuntime {
    handle: Handle,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
}

impl IdleRuntime {
    pub fn start() -> Result<Self> {
        let has_one_core = std::thread::available_parallelism().map_or(1, usize::from) == 1;
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("spare-time")
            .on_thread_start(move || lower_priority(has_one_core))
            .enable_all()
            .build()
            .map_err(|cause| Error::io("cannot start a thread", &cause))?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
        })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for IdleRuntime {
    fn drop(&mut self) {
        // A plain drop blocks, which Tokio forbids inside a task.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// On one core, a mere `nice` would let a crawl finish its time slice while a request waits. On several, the
/// idle policy would make the crawl's cores look free, so that requests go there and not to the one kept for them.
fn lower_priority(has_one_core: bool) {
    #[cfg(target_os = "linux")]
    {
        use thread_priority::*;
        let policy = ThreadSchedulePolicy::Normal(if has_one_core {
            NormalThreadSchedulePolicy::Idle
        } else {
            NormalThreadSchedulePolicy::Batch
        });
        if let Err(error) =
            set_thread_priority_and_policy(thread_native_id(), ThreadPriority::Min, policy)
        {
            tracing::debug!(%error, "cannot lower a thread's priority");
        }
    }
}
