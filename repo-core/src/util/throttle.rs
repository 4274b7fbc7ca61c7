//! Slowing background work down while people's requests are slow.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Result;

/// Where people's work and background work meet: reads and requests report how long they took,
/// the throttle turns that into a delay, and crawls and bulk work wait that long between steps.
#[derive(Default)]
pub struct Throttle(Mutex<State>);

#[derive(Default)]
struct State {
    reads: Mean,
    requests: Mean,
    last_request: Option<Instant>,
    delay: Duration,
}

#[derive(Default)]
struct Mean {
    total: Duration,
    count: u32,
}

impl Mean {
    fn add(&mut self, took: Duration) {
        if let Some(count) = self.count.checked_add(1) {
            *self = Self {
                total: self.total.saturating_add(took),
                count,
            };
        }
    }

    fn take(&mut self) -> Option<Duration> {
        let Self { total, count } = std::mem::take(self);
        total.checked_div(count)
    }
}

impl Throttle {
    /// Reports a single-record read from the store.
    pub(crate) fn observe_read(&self, took: Duration) {
        self.0.lock().reads.add(took);
    }

    /// Reports a request that should be quick. It shows a full CPU where reads do not.
    pub fn observe_request(&self, took: Duration) {
        let mut state = self.0.lock();
        state.requests.add(took);
        state.last_request = Some(Instant::now());
    }

    /// How long ago the last such request ended.
    pub fn time_since_request(&self) -> Option<Duration> {
        self.0.lock().last_request.map(|last| last.elapsed())
    }

    /// The higher of the two mean latencies since the last call, if anything was reported.
    pub fn take_latency(&self) -> Option<Duration> {
        let mut state = self.0.lock();
        state.reads.take().max(state.requests.take())
    }

    /// Sets how long background work waits before each step.
    pub fn set_delay(&self, delay: Duration) {
        self.0.lock().delay = delay;
    }

    /// How long background work waits before each step.
    pub fn delay(&self) -> Duration {
        self.0.lock().delay
    }

    /// Called before each step of background work, and never for a live change.
    pub async fn back_off(&self) {
        let delay = self.delay();
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
    }

    /// Runs background work until this future is dropped. `step` says whether there is more to do
    /// at once; otherwise it is polled. `what` completes "cannot ..." in the log.
    pub async fn run_in_steps<F>(&self, what: &str, step: impl Fn() -> F)
    where
        F: Future<Output = Result<bool>>,
    {
        const POLL: Duration = Duration::from_secs(1);

        let mut was_failing = false;
        loop {
            tokio::task::yield_now().await;
            let outcome = step().await;
            if let Err(error) = &outcome
                && !was_failing
            {
                tracing::warn!(%error, "cannot {what}; trying again");
            }
            was_failing = outcome.is_err();
            match outcome {
                Ok(true) => self.back_off().await,
                Ok(false) | Err(_) => tokio::time::sleep(POLL).await,
            }
        }
    }
}
