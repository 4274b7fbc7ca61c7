//! The clock and the source of randomness, real or simulated.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};

/// The clock and the source of randomness. They are passed in so that a seeded test replays.
#[derive(Clone, Default)]
pub struct Environment(Option<Arc<Simulation>>);

struct Simulation {
    start: Timestamp,
    started: tokio::time::Instant,
    random: Mutex<StdRng>,
}

impl Environment {
    /// The system's clock and real randomness. This is the default.
    pub fn system() -> Self {
        Self(None)
    }

    /// A clock that begins at `start` and follows tokio's, which a test can pause and advance.
    pub fn simulated(start: Timestamp, seed: u64) -> Self {
        let random = Mutex::new(StdRng::seed_from_u64(seed));
        Self(Some(Arc::new(Simulation {
            start,
            started: tokio::time::Instant::now(),
            random,
        })))
    }

    /// The present time by this clock.
    pub fn now(&self) -> Timestamp {
        match &self.0 {
            None => Timestamp::now(),
            Some(simulation) => later(simulation.start, simulation.started.elapsed()),
        }
    }

    /// The time that lies `wait` from now, or the latest possible one if that overflows.
    pub fn after(&self, wait: Duration) -> Timestamp {
        later(self.now(), wait)
    }

    /// How long ago `moment` was; zero if it is still to come.
    pub fn since(&self, moment: Timestamp) -> Duration {
        self.now()
            .duration_since(moment)
            .try_into()
            .unwrap_or_default()
    }

    /// A random number. In a simulation it follows from the seed, so it is unfit for secrets.
    pub fn random(&self) -> u64 {
        match &self.0 {
            None => rand::random(),
            Some(simulation) => simulation.random.lock().random(),
        }
    }

    pub(crate) fn random_bytes<const COUNT: usize>(&self) -> [u8; COUNT] {
        std::array::from_fn(|_| self.random() as u8)
    }

    pub(crate) fn salt(&self) -> u128 {
        u128::from(self.random()) << 64 | u128::from(self.random())
    }

    /// Sixteen random hexadecimal digits.
    pub fn random_name(&self) -> String {
        format!("{:016x}", self.random())
    }
}

fn later(moment: Timestamp, wait: Duration) -> Timestamp {
    moment.checked_add(wait).unwrap_or(Timestamp::MAX)
}
