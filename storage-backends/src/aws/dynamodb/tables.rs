//! Making the tables, and checking that they are there.

use std::time::Duration;

use aws_sdk_dynamodb::{
    error::ProvideErrorMetadata,
    types::{
        AttributeDefinition, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType,
        TableDescription, TableStatus,
    },
};
use casestore_core::{Error, Result, kv::Keyspace};
use futures::future::try_join_all;

use super::{DynamoStore, items, retry::build_error};

const KEY_SCHEMA: [(&str, KeyType); 2] = [
    (items::PARTITION, KeyType::Hash),
    (items::SORT, KeyType::Range),
];
const SECONDS_TO_BECOME_ACTIVE: usize = 300;

impl DynamoStore {
    /// Checks that the tables can be used. The error names a wrong endpoint, a refused credential,
    /// or a table that is missing or is not casestore's.
    pub async fn check(&self) -> Result<()> {
        try_join_all(
            Keyspace::ALL
                .iter()
                .map(|keyspace| self.check_table(*keyspace)),
        )
        .await?;
        Ok(())
    }

    async fn check_table(&self, keyspace: Keyspace) -> Result<()> {
        let name = &self.service.name;
        let table = self.table(keyspace);
        let Some(description) = self.describe(keyspace).await? else {
            return Err(Error::misconfigured(format!(
                "{name} has no table {table}; run `casestore init`, or correct store.table_prefix"
            )));
        };
        let keys: Vec<_> = description
            .key_schema()
            .iter()
            .map(|key| (key.attribute_name(), key.key_type().clone()))
            .collect();
        if keys == KEY_SCHEMA {
            Ok(())
        } else {
            Err(Error::misconfigured(format!(
                "the table {table} is not casestore's; choose another store.table_prefix"
            )))
        }
    }

    /// Makes the tables that are missing, waits until all can be used, and names those that it made.
    pub async fn create_tables(&self) -> Result<Vec<String>> {
        let created = try_join_all(
            Keyspace::ALL
                .iter()
                .map(|keyspace| self.create_table(*keyspace)),
        )
        .await?;
        Ok(created.into_iter().flatten().collect())
    }

    async fn create_table(&self, keyspace: Keyspace) -> Result<Option<String>> {
        let table = self.table(keyspace);
        let is_missing = self.describe(keyspace).await?.is_none();
        if is_missing {
            let mut request = self
                .client
                .create_table()
                .table_name(&table)
                .billing_mode(BillingMode::PayPerRequest);
            for (name, role) in KEY_SCHEMA {
                let attribute = AttributeDefinition::builder()
                    .attribute_name(name)
                    .attribute_type(ScalarAttributeType::B)
                    .build();
                let key = KeySchemaElement::builder()
                    .attribute_name(name)
                    .key_type(role)
                    .build();
                request = request
                    .attribute_definitions(attribute.map_err(build_error)?)
                    .key_schema(key.map_err(build_error)?);
            }
            self.retrying(keyspace, || async {
                ignore_code("ResourceInUseException", request.clone().send().await)
            })
            .await?;
        }

        for _ in 0..SECONDS_TO_BECOME_ACTIVE {
            let description = self.describe(keyspace).await?;
            if description.is_some_and(|table| table.table_status != Some(TableStatus::Creating)) {
                return Ok(is_missing.then_some(table));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Err(Error::unavailable(format!(
            "the table {table} is still being made; run `casestore init` again"
        )))
    }

    pub(super) async fn describe(&self, keyspace: Keyspace) -> Result<Option<TableDescription>> {
        let request = self
            .client
            .describe_table()
            .table_name(self.table(keyspace));
        let answer = self
            .retrying(keyspace, || async {
                ignore_code("ResourceNotFoundException", request.clone().send().await)
            })
            .await?;
        Ok(answer.and_then(|answer| answer.table))
    }
}

/// Turns one expected error into `None`.
fn ignore_code<T, E: ProvideErrorMetadata>(
    code: &str,
    result: Result<T, E>,
) -> Result<Option<T>, E> {
    match result {
        Err(cause) if cause.code() == Some(code) => Ok(None),
        result => result.map(Some),
    }
}
