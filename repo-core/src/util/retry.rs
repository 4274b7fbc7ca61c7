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
    attempt: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    retry(environment, MAX_ATTEMPTS, attempt).await
}

/// As [`retry_on_conflict`], but never gives up. For background work that no caller waits for, and
/// where each lost race means that another worker has got on.
pub async fn retry_without_limit<T, F>(
    environment: &Environment,
    attempt: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    retry(environment, u64::MAX, attempt).await
}

async fn retry<T, F>(
    environment: &Environment,
    max_attempts: u64,
    mut attempt: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    for earlier_attempts in 0..max_attempts {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn winning_at(last: u64) -> impl FnMut() -> std::future::Ready<Result<Option<u64>>> {
        let mut attempts = 0;
        move || {
            attempts += 1;
            std::future::ready(Ok((attempts == last).then_some(attempts)))
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_callers_change_gives_up() {
        let environment = Environment::system();

        let in_time = retry_on_conflict(&environment, winning_at(60)).await;
        assert_eq!(in_time.unwrap(), 60);
        let too_late = retry_on_conflict(&environment, winning_at(61)).await;
        assert!(too_late.unwrap_err().to_string().contains("try again"));
        let unlimited = retry_without_limit(&environment, winning_at(500)).await;
        assert_eq!(unlimited.unwrap(), 500);
    }
}
