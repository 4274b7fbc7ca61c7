//! Keeps the threads of an `IdleRuntime` off one core while people are making requests.
//!
//! Their priority alone is not enough. A request that wakes on a busy core may wait there for the scheduler's next
//! tick, which takes many times as long as a listing.

use std::{convert::Infallible, time::Duration};

use casestore_core::Throttle;

const TICK: Duration = Duration::from_millis(250);
/// After this long with no request, the crawl gets the core back.
const KEPT_FOR: Duration = Duration::from_secs(1);

pub(super) async fn keep_for_requests(throttle: &Throttle) -> Infallible {
    let mut was_kept = false;
    loop {
        let is_kept = throttle
            .time_since_request()
            .is_some_and(|time| time < KEPT_FOR);
        // Again at each tick, for a thread that was just starting.
        if (is_kept || was_kept)
            && let Err(error) = place_idle_threads(is_kept)
        {
            tracing::debug!(%error, "cannot choose the cores that a crawl runs on");
        }
        was_kept = is_kept;
        tokio::time::sleep(TICK).await;
    }
}

/// The threads that they start later inherit their cores.
#[cfg(target_os = "linux")]
fn place_idle_threads(leaves_a_core: bool) -> std::io::Result<()> {
    use rustix::{
        process::getpid,
        thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity},
    };

    let mut cores = sched_getaffinity(Some(getpid()))?;
    if leaves_a_core
        && cores.count() > 1
        && let Some(first) = (0..CpuSet::MAX_CPU).find(|core| cores.is_set(*core))
    {
        cores.unset(first);
    }
    for thread in std::fs::read_dir("/proc/self/task")? {
        // A thread may end at any moment, which is no failure.
        let status = std::fs::read_to_string(thread?.path().join("stat")).unwrap_or_default();
        if let Some(id) = id_if_idle(&status).and_then(Pid::from_raw)
            && id != getpid()
        {
            let _ = sched_setaffinity(Some(id), &cores);
        }
    }
    Ok(())
}

/// `status` is a thread's line of proc_pid_stat(5).
#[cfg(target_os = "linux")]
fn id_if_idle(status: &str) -> Option<i32> {
    const NICE_AFTER_NAME: usize = 16;
    const POLICY_AFTER_NAME: usize = 38;
    const SCHED_BATCH: &str = "3";
    let (id, _) = status.split_once(' ')?;
    let (_, after_name) = status.rsplit_once(") ")?;
    let field = |number| after_name.split(' ').nth(number);
    let is_idle = field(POLICY_AFTER_NAME)? == SCHED_BATCH && field(NICE_AFTER_NAME)? == "19";
    id.parse().ok().filter(|_| is_idle)
}

#[cfg(not(target_os = "linux"))]
fn place_idle_threads(_leaves_a_core: bool) -> std::io::Result<()> {
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::sched_getaffinity;

    use super::{super::idle_runtime::IdleRuntime, *};

    #[tokio::test]
    async fn only_idle_threads_give_up_a_core_and_they_get_it_back() {
        let cores = || sched_getaffinity(None).unwrap().count();
        let all = cores();
        let idle = IdleRuntime::start().unwrap();
        let cores_of_idle = async || idle.handle().spawn(async move { cores() }).await.unwrap();
        assert_eq!(cores_of_idle().await, all);

        let kept = u32::from(std::thread::available_parallelism().unwrap().get() > 1);
        place_idle_threads(true).unwrap();
        assert_eq!((cores_of_idle().await, cores()), (all - kept, all));
        place_idle_threads(false).unwrap();
        assert_eq!(cores_of_idle().await, all);
    }
}
