//! Threads that run only when the processor has nothing else to do.

use casestore_core::{Error, Result};
use tokio::runtime::{Builder, Handle, Runtime};

/// Whatever its tasks start, such as an index's writer, inherits its priority.
pub(crate) struct SpareTime(Option<Runtime>);

impl SpareTime {
    pub fn start() -> Result<Self> {
        let mut runtime = Builder::new_multi_thread();
        runtime
            .worker_threads(1)
            .thread_name("spare-time")
            .on_thread_start(step_back)
            .enable_all();
        Ok(Self(Some(runtime.build().map_err(|cause| {
            Error::io("cannot start a thread", &cause)
        })?)))
    }

    pub fn handle(&self) -> Option<Handle> {
        self.0.as_ref().map(Runtime::handle).cloned()
    }
}

impl Drop for SpareTime {
    fn drop(&mut self) {
        self.0
            .take()
            .into_iter()
            .for_each(Runtime::shutdown_background);
    }
}

/// A mere `nice` would still let a crawl finish its time slice while a request waits.
fn step_back() {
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
