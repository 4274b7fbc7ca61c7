//! Commits as transactions, and deletes in batches.

use std::{collections::HashMap, time::Duration};

use aws_sdk_dynamodb::{
    error::BuildError,
    operation::transact_write_items::TransactWriteItemsError,
    types::{
        AttributeValue, ConditionCheck, Delete, DeleteRequest, Put, TransactWriteItem, WriteRequest,
    },
};
use casestore_core::{
    Environment, Error, Result,
    kv::{self, Expect, Key, Operation, Outcome, Write},
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::timeout;

use super::{
    DynamoStore,
    items::{self, binary, key_attributes},
    retry::{Retries, build_error, is_in_doubt, is_retryable},
};

/// How long a commit waits for earlier commits that share a key with it.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

const BATCH_DELETES: usize = 25;
const CONCURRENT_BATCHES: usize = 8;

type Attributes = HashMap<String, AttributeValue>;

/// Names one commit, through all its attempts.
pub(super) fn new_token() -> String {
    let environment = Environment::system();
    environment.random_name() + &environment.random_name()
}

/// The whole item of a put, and the key of any other write.
pub(super) fn attributes(write: &Write, token: &str) -> Attributes {
    let mut attributes = key_attributes(&write.key.partition, &write.key.sort);
    if let Operation::Put(value) = &write.operation {
        attributes.insert(items::VALUE.to_owned(), binary(value));
        attributes.insert(
            items::COMMIT.to_owned(),
            AttributeValue::S(token.to_owned()),
        );
    }
    attributes
}

/// The write's expectation as an expression, and the values that this names.
pub(super) fn condition(write: &Write) -> (Option<String>, Option<Attributes>) {
    let (expression, values) = match &write.expect {
        Expect::Anything if write.operation == Operation::Check => {
            (Some("attribute_exists(p) OR attribute_not_exists(p)"), None)
        }
        Expect::Anything => (None, None),
        Expect::Absent => (Some("attribute_not_exists(p)"), None),
        Expect::Value(value) => (
            Some("v = :v"),
            Some([(":v".to_owned(), binary(value))].into()),
        ),
    };
    (expression.map(str::to_owned), values)
}

impl DynamoStore {
    pub(super) async fn transact(&self, writes: &[Write]) -> Result<Outcome> {
        kv::check_commit(writes)?;
        let Some(keyspace) = writes.first().map(|write| write.key.keyspace) else {
            return Ok(Outcome::Committed);
        };
        let token = new_token();
        let items = writes
            .iter()
            .map(|write| self.transaction_item(write, &token))
            .collect::<Result<_, _>>()
            .map_err(build_error)?;
        let request = self
            .client
            .transact_write_items()
            .client_request_token(&token)
            .set_transact_items(Some(items));

        let _guard = self.lock(writes).await?;
        let mut retries = Retries::new();
        let mut may_have_applied = false;
        loop {
            let Err(cause) = Box::pin(request.clone().send()).await else {
                return Ok(Outcome::Committed);
            };
            may_have_applied |= is_in_doubt(&cause);
            let error = match cause.as_service_error() {
                Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                    let has_reason = |code| {
                        cancelled
                            .cancellation_reasons()
                            .iter()
                            .any(|reason| reason.code() == Some(code))
                    };
                    if has_reason("ConditionalCheckFailed") {
                        return if may_have_applied {
                            self.find_own_writes(writes, &token).await
                        } else {
                            Ok(Outcome::Rejected)
                        };
                    }
                    if has_reason("ValidationError") {
                        return Err(
                            Error::internal("DynamoDB refused a commit").caused_by(cancelled)
                        );
                    }
                    self.overloaded()
                }
                Some(TransactWriteItemsError::TransactionInProgressException(_)) => {
                    retries.wait_out_stuck_transaction();
                    self.failure(keyspace, &cause)
                }
                _ if is_retryable(&cause) => self.failure(keyspace, &cause),
                _ => return Err(self.failure(keyspace, &cause)),
            };
            retries.after(error).await?;
        }
    }

    pub(super) async fn lock(&self, writes: &[Write]) -> Result<impl Sized> {
        let acquired = timeout(LOCK_TIMEOUT, self.locks.acquire(writes)).await;
        acquired.map_err(|_| self.overloaded())
    }

    /// A retry can fail its condition against its own first attempt. Calling that a rejection would
    /// have the caller make the change a second time.
    pub(super) async fn find_own_writes(&self, writes: &[Write], token: &str) -> Result<Outcome> {
        let mut is_unapplied = false;
        for write in writes {
            if !matches!(write.operation, Operation::Put(_)) {
                continue;
            }
            let item = self.get_item(&write.key).await?;
            if let Some(item) = &item
                && let Some(AttributeValue::S(commit)) = item.get(items::COMMIT)
                && commit == token
            {
                return Ok(Outcome::Committed);
            }
            // History is never deleted, so an entry that is absent or another's was never ours.
            is_unapplied |=
                write.key.keyspace == kv::Keyspace::History && write.expect == Expect::Absent;
        }
        if is_unapplied {
            return Ok(Outcome::Rejected);
        }
        Err(Error::unavailable(format!(
            "{} did not say whether a change was made; look, and try again",
            self.service.name
        )))
    }

    fn transaction_item(
        &self,
        write: &Write,
        token: &str,
    ) -> Result<TransactWriteItem, BuildError> {
        let table = self.table(write.key.keyspace);
        let attributes = attributes(write, token);
        let (condition, values) = condition(write);

        let item = TransactWriteItem::builder();
        let item = match &write.operation {
            Operation::Put(_) => item.put(
                Put::builder()
                    .table_name(table)
                    .set_item(Some(attributes))
                    .set_condition_expression(condition)
                    .set_expression_attribute_values(values)
                    .build()?,
            ),
            Operation::Delete => item.delete(
                Delete::builder()
                    .table_name(table)
                    .set_key(Some(attributes))
                    .set_condition_expression(condition)
                    .set_expression_attribute_values(values)
                    .build()?,
            ),
            Operation::Check => item.condition_check(
                ConditionCheck::builder()
                    .table_name(table)
                    .set_key(Some(attributes))
                    .set_condition_expression(condition)
                    .set_expression_attribute_values(values)
                    .build()?,
            ),
        };
        Ok(item.build())
    }

    pub(super) async fn delete_items(&self, mut keys: Vec<Key>) -> Result<()> {
        keys.sort_unstable();
        keys.dedup();
        let batches: Vec<_> = keys
            .chunk_by(|a, b| a.keyspace == b.keyspace)
            .flat_map(|keys| keys.chunks(BATCH_DELETES))
            .map(|batch| self.delete_batch(batch))
            .collect();
        stream::iter(batches)
            .buffer_unordered(CONCURRENT_BATCHES)
            .try_collect()
            .await
    }

    async fn delete_batch(&self, keys: &[Key]) -> Result<()> {
        let Some(keyspace) = keys.first().map(|key| key.keyspace) else {
            return Ok(());
        };
        let delete = |key: &Key| {
            let delete = DeleteRequest::builder()
                .set_key(Some(key_attributes(&key.partition, &key.sort)))
                .build()
                .map_err(build_error)?;
            Ok(WriteRequest::builder().delete_request(delete).build())
        };
        let table = self.table(keyspace);
        let mut retries = Retries::new();
        let mut remaining: Vec<_> = keys.iter().map(delete).collect::<Result<_>>()?;
        loop {
            let requested = remaining.len();
            let request = self
                .client
                .batch_write_item()
                .request_items(&table, remaining);
            let answer = self.retrying(keyspace, || request.clone().send()).await?;
            remaining = answer
                .unprocessed_items
                .and_then(|mut tables| tables.remove(&table))
                .unwrap_or_default();
            if remaining.is_empty() {
                return Ok(());
            }
            retries
                .after_partial(remaining.len() < requested, self.overloaded())
                .await?;
        }
    }
}
