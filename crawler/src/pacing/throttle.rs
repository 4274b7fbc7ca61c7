//! Turns the store's read latency into the delay that background work waits between its steps.

use std::time::Duration;

use crate::{crawler::Crawler, settings::ThrottleSettings};

const TICK: Duration = Duration::from_millis(250);

/// A delay this short is not worth a timer.
const NEGLIGIBLE: Duration = Duration::from_millis(1);

impl ThrottleSettings {
    /// The old delay is added, not taken away: with a minus it would oscillate and go negative.
    fn next_delay(&self, delay: Duration, latency: Duration) -> Duration {
        let threshold = Duration::from_millis(self.threshold_ms.into());
        let max_delay = Duration::from_millis(self.max_delay_ms.into());

        let excess = latency.saturating_sub(threshold).as_secs_f64();
        let seconds = (1.0 - self.alpha) * self.gain * excess + self.alpha * delay.as_secs_f64();
        let next = Duration::try_from_secs_f64(seconds)
            .unwrap_or(Duration::MAX)
            .min(max_delay);
        if next < NEGLIGIBLE {
            Duration::ZERO
        } else {
            next
        }
    }
}

impl Crawler {
    pub(crate) async fn run_throttle(&self) {
        let repository = self.repository();
        let throttle = repository.throttle();
        let settings = &self.settings().throttle;
        loop {
            // With nobody reading, a crawl would never learn that it slows the store, or no longer
            // does.
            if self.pool().has_clients() || !throttle.delay().is_zero() {
                let _ = repository.probe().await;
            }

            let latency = throttle.take_latency().unwrap_or_default();
            let delay = settings.next_delay(throttle.delay(), latency);
            throttle.set_delay(delay);

            self.pool().sample(latency);
            self.trend().observe(latency, delay);
            tokio::time::sleep(TICK).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The delay after each latency. Both are in milliseconds.
    fn delays(latencies: &[u64]) -> Vec<u128> {
        let settings = ThrottleSettings::default();
        let mut delay = Duration::ZERO;
        let mut delays = Vec::new();
        for latency in latencies {
            delay = settings.next_delay(delay, Duration::from_millis(*latency));
            delays.push((delay.as_micros() + 500) / 1000);
        }
        delays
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
