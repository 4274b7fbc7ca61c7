//! Slows changes of access down while many are pending, so that searches need not be refused.

use std::time::Duration;

use tokio::time::Instant;

/// Every search by anyone but an admin reads them all.
pub(crate) const MAX_PENDING: usize = 20_000;
/// With more than this, a change of access waits: longer the more there are, up to [`MAX_DELAY`].
const PENDING_WITHOUT_DELAY: usize = 1000;
const MAX_DELAY: Duration = Duration::from_secs(2);
/// They are counted again after this many changes here, or after this long while there are too many.
const RECOUNT_AFTER: usize = 250;
const RECOUNT_EVERY: Duration = Duration::from_secs(1);

/// This process's estimate of how many are pending.
#[derive(Default)]
pub(crate) struct Backlog {
    counted: usize,
    counted_at: Option<Instant>,
    added_since: usize,
}

impl Backlog {
    /// Allows for one more, and says whether this caller should count them all.
    pub fn add(&mut self) -> bool {
        self.added_since += 1;
        let is_old = self
            .counted_at
            .is_some_and(|at| at.elapsed() > RECOUNT_EVERY);
        let is_due =
            self.added_since >= RECOUNT_AFTER || (self.counted > PENDING_WITHOUT_DELAY && is_old);
        if is_due {
            self.added_since = 0;
            self.counted_at = Some(Instant::now());
        }
        is_due
    }

    pub fn set_count(&mut self, counted: usize) {
        self.counted = counted;
    }

    pub fn delay(&self) -> Duration {
        let excess = self.counted.saturating_sub(PENDING_WITHOUT_DELAY);
        MAX_DELAY.mul_f64(excess as f64 / (MAX_PENDING - PENDING_WITHOUT_DELAY) as f64)
    }
}
