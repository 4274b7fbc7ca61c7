//! Turns the store's read latency into the delay that background work waits between its steps.

use std::time::Duration;

use crate::{Crawler, ThrottleSettings};

const TICK: Duration = Duration::from_millis(250);

/// A delay this short is not worth a timer.
const NEGLIGIBLE: Duration = Duration::from_millis(1);

impl ThrottleSettings {
    /// The old delay is added, not taken away: with a minus it would oscillate and go negative.
    fn next_delay(&self, delay: Duration, latency: Duration) -> Duration {
        let error = latency.saturating_sub(Duration::from_millis(self.threshold_ms.into()));
        let next =
            (1.0 - self.alpha) * self.gain * error.as_secs_f64() + self.alpha * delay.as_secs_f64();
        let next = Duration::try_from_secs_f64(next)
            .unwrap_or(Duration::MAX)
            .min(Duration::from_millis(self.max_delay_ms.into()));
        if next < NEGLIGIBLE {
            Duration::ZERO
        } else {
            next
        }
    }
}

impl Crawler {
    pub(crate) async fn throttle(&self) {
        let repository = self.repository();
        loop {
            // With nobody reading, a crawl would never learn that it slows the store, or no longer does.
            if self.scheduler().has_jobs() || !repository.pace().delay().is_zero() {
                let _ = repository.probe().await;
            }
            let latency = repository.pace().take_latency().unwrap_or_default();
            repository.pace().set_delay(
                self.settings()
                    .throttle
                    .next_delay(repository.pace().delay(), latency),
            );
            self.scheduler().sample(latency);
            self.trend().observe(latency, repository.pace().delay());
            tokio::time::sleep(TICK).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delays(latencies: &[u64]) -> Vec<u128> {
        let step = |delay: &mut Duration, latency: &u64| {
            *delay =
                ThrottleSettings::default().next_delay(*delay, Duration::from_millis(*latency));
            Some((delay.as_micros() + 500) / 1000)
        };
        latencies.iter().scan(Duration::ZERO, step).collect()
    }

    #[test]
    fn the_delay_closes_half_the_gap_at_each_step() {
        assert_eq!(delays(&[20, 52, 52, 52, 5, 5]), [0, 160, 240, 280, 140, 70]);
    }

    #[test]
    fn the_delay_stops_at_its_maximum() {
        assert_eq!(delays(&[5000, 5000, 0]), [1000, 1000, 500]);
    }
}
