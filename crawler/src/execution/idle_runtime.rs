//! Threads that run only when the processor has nothing else to do.

use casestore_core::{Error, Result};
use tokio::runtime::{Builder, Handle, Runtime};

/// A Tokio runtime of idle priority. Threads that its tasks start, such as an index's writer,
/// inherit that priority.
pub(super) struct IdleRuntime {
    handle: Handle,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
}

impl IdleRuntime {
    pub fn start() -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("spare-time")
            .on_thread_start(lower_priority)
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

/// A mere `nice` would still let a crawl finish its time slice while a request waits.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    {
        use thread_priority::*;
        let idle = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Idle);
        if let Err(error) =
            set_thread_priority_and_policy(thread_native_id(), ThreadPriority::Min, idle)
        {
            tracing::debug!(%error, "cannot lower a thread's priority");
        }
    }
}
