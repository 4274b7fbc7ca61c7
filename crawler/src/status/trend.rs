//! The last few minutes of this node's background work, for charts.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

const INTERVAL: Duration = Duration::from_secs(1);

/// One second of this node's background work.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// How fast crawls read documents.
    pub documents_per_second: f64,
    /// The highest latency that the throttle saw.
    pub read_latency_ms: f64,
    /// How long background work waited between its steps.
    pub throttle_delay_ms: f64,
}

impl Reading {
    /// How many are kept, at one a second.
    pub const KEPT: usize = 300;
}

pub(crate) struct Trend(Mutex<State>);

struct State {
    readings: VecDeque<Reading>,
    since: Instant,
    documents: usize,
    latency: Duration,
}

impl Trend {
    pub fn new() -> Self {
        Self(Mutex::new(State {
            readings: VecDeque::new(),
            since: Instant::now(),
            documents: 0,
            latency: Duration::ZERO,
        }))
    }

    pub fn count(&self, documents: usize) {
        self.0.lock().documents += documents;
    }

    pub fn observe(&self, latency: Duration, delay: Duration) {
        let mut state = self.0.lock();
        state.latency = state.latency.max(latency);
        if state.since.elapsed() < INTERVAL {
            return;
        }

        let reading = Reading {
            documents_per_second: state.documents as f64 / state.since.elapsed().as_secs_f64(),
            read_latency_ms: state.latency.as_secs_f64() * 1000.0,
            throttle_delay_ms: delay.as_secs_f64() * 1000.0,
        };
        state.readings.push_front(reading);
        state.readings.truncate(Reading::KEPT);

        state.since = Instant::now();
        state.documents = 0;
        state.latency = Duration::ZERO;
    }

    pub fn readings(&self) -> Vec<Reading> {
        self.0.lock().readings.iter().copied().collect()
    }
}
