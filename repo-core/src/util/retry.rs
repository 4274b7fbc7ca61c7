//! The one retry loop, for every change that is a read followed by a conditional commit.

use std::time::Duration;

use crate::{Environment, Error, Result};

const MAX_ATTEMPTS: u64 = 60;
const JITTER_STEP_MS: u64 = 5;
const MAX_JITTER_MS: u64 = 100;

/// Runs `attempt` until it gives `Some` or fails. `None` says that it lost a race with another
/// writer, so each attempt must read afresh whatever it decides by.
pub async fn retry_on_conflict<T, F>(
    environment: &Environment,
    mut attempt: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    for earlier_attempts in 0..MAX_ATTEMPTS {
        // The first repeat is at once, since most races have only two runners.
        let jitter_ms = (earlier_attempts.saturating_sub(1) * JITTER_STEP_MS).min(MAX_JITTER_MS);
        if jitter_ms > 0 {
            tokio::time::sleep(Duration::from_millis(environment.random() % jitter_ms)).await;
        }
        if let Some(value) = attempt().await? {
            return Ok(value);
        }
    }
    Err(Error::unavailable(
        "too many changes to one record at once; try again, and if that fails too, run `casestore check`",
    ))
}
