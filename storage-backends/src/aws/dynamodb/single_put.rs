//! A commit of one put as a plain write, which costs half as much as a transaction.

use casestore_core::{
    Result,
    kv::{self, Expect, Keyspace, Operation, Outcome, Write},
};

use super::{
    DynamoStore,
    retry::{Retries, is_in_doubt, is_retryable},
    writes::{attributes, condition, new_token},
};

/// DynamoDB cannot tell that a plain write is a repeat, so it must do no harm if it arrives twice, or late. An
/// outbox entry may come back, and a document's record never returns to an earlier value.
fn is_safe(write: &Write) -> bool {
    matches!(write.operation, Operation::Put(_))
        && matches!(
            (write.key.keyspace, &write.expect),
            (Keyspace::Queues, Expect::Anything) | (Keyspace::Documents, Expect::Value(_))
        )
}

impl DynamoStore {
    pub(super) async fn put_or_transact(&self, writes: &[Write]) -> Result<Outcome> {
        match writes {
            [write] if is_safe(write) => self.put_alone(write).await,
            _ => self.transact(writes).await,
        }
    }

    async fn put_alone(&self, write: &Write) -> Result<Outcome> {
        let writes = std::slice::from_ref(write);
        kv::check_commit(writes)?;
        let keyspace = write.key.keyspace;
        let token = new_token();
        let (condition, values) = condition(write);
        let request = self
            .client
            .put_item()
            .table_name(self.table(keyspace))
            .set_item(Some(attributes(write, &token)))
            .set_condition_expression(condition)
            .set_expression_attribute_values(values);

        let _guard = self.lock(writes).await?;
        let mut retries = Retries::new();
        let mut may_have_applied = false;
        loop {
            let Err(cause) = Box::pin(request.clone().send()).await else {
                return Ok(Outcome::Committed);
            };
            may_have_applied |= is_in_doubt(&cause);
            let is_rejected = cause
                .as_service_error()
                .is_some_and(|error| error.is_conditional_check_failed_exception());
            if is_rejected && may_have_applied {
                return self.find_own_writes(writes, &token).await;
            } else if is_rejected {
                return Ok(Outcome::Rejected);
            } else if !is_retryable(&cause) {
                return Err(self.failure(keyspace, &cause));
            }
            retries.after(self.failure(keyspace, &cause)).await?;
        }
    }
}
