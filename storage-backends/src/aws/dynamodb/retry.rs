//! Retries, with jittered backoff, for a bounded time.

use std::time::Duration;

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use casestore_core::{Error, Result, kv::Keyspace};
use tokio::time::Instant;

use super::DynamoStore;

/// No attempt starts later than this after the first has failed, so an outage is reported and not waited out.
const GIVE_UP_AFTER: Duration = Duration::from_secs(4);

/// DynamoDB settles a transaction that is stuck when it is asked again at least 5 s after it began.
const GIVE_UP_ON_STUCK: Duration = Duration::from_secs(7);

const TRANSIENT_CODES: [&str; 6] = [
    "LimitExceededException",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "ThrottlingException",
    "TransactionConflictException",
    "TransactionInProgressException",
];

pub(super) struct Retries {
    delays: ExponentialBackoff,
    first_failure: Option<Instant>,
    give_up_after: Duration,
}

impl Retries {
    pub fn new() -> Self {
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(10))
            .with_max_delay(Duration::from_millis(400));
        Self {
            delays: delays.with_jitter().without_max_times().build(),
            first_failure: None,
            give_up_after: GIVE_UP_AFTER,
        }
    }

    pub fn wait_out_stuck_transaction(&mut self) {
        self.give_up_after = GIVE_UP_ON_STUCK;
    }

    /// After a reply that did part of a batch, or none of it. Any progress starts the clock again.
    pub async fn after_partial(&mut self, has_progressed: bool, error: Error) -> Result<()> {
        if has_progressed {
            *self = Self::new();
        }
        self.after(error).await
    }

    /// Waits before the next attempt, or gives `error` back if there is to be none.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        let failing_for = self
            .first_failure
            .get_or_insert_with(Instant::now)
            .elapsed();
        match self.delays.next() {
            Some(delay) if failing_for < self.give_up_after => {
                tokio::time::sleep(delay).await;
                Ok(())
            }
            _ => Err(error),
        }
    }
}

/// Whether the request may have been carried out, though no answer says so.
pub(super) fn is_in_doubt<E: ProvideErrorMetadata>(cause: &SdkError<E>) -> bool {
    match cause {
        SdkError::ConstructionFailure(_) => false,
        SdkError::ServiceError(answer) => {
            answer.raw().status().is_server_error()
                || cause.code() == Some("TransactionInProgressException")
        }
        _ => true,
    }
}

pub(super) fn is_retryable<E: ProvideErrorMetadata>(cause: &SdkError<E>) -> bool {
    is_in_doubt(cause)
        || cause
            .code()
            .is_some_and(|code| TRANSIENT_CODES.contains(&code))
}

impl DynamoStore {
    pub(super) fn failure<E: ProvideErrorMetadata + std::error::Error + 'static>(
        &self,
        keyspace: Keyspace,
        cause: &SdkError<E>,
    ) -> Error {
        self.service
            .failure(&format!("table {}", self.table(keyspace)), cause)
    }

    pub(super) fn overloaded(&self) -> Error {
        Error::unavailable(format!(
            "{} is throttling requests, or they keep conflicting; try again",
            self.service.name
        ))
    }

    /// Sends an idempotent request, and retries it after transient failures.
    pub(super) async fn retrying<T, E, F>(
        &self,
        keyspace: Keyspace,
        send: impl Fn() -> F,
    ) -> Result<T>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        let mut retries = Retries::new();
        loop {
            let error = match Box::pin(send()).await {
                Ok(output) => return Ok(output),
                Err(cause) if is_retryable(&cause) => self.failure(keyspace, &cause),
                Err(cause) => return Err(self.failure(keyspace, &cause)),
            };
            retries.after(error).await?;
        }
    }
}

pub(super) fn build_error(cause: aws_sdk_dynamodb::error::BuildError) -> Error {
    Error::internal("cannot form a DynamoDB request").caused_by(&cause)
}
