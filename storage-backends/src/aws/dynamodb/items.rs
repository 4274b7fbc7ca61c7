//! Keys and values as DynamoDB items.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use bytes::Bytes;
use casestore_core::{
    Error, Result,
    kv::{Item, Key, Keyspace},
};

pub(super) const PARTITION: &str = "p";
pub(super) const SORT: &str = "s";
pub(super) const VALUE: &str = "v";
/// The token of the commit that wrote the item, so that a retry can recognise its first attempt.
pub(super) const COMMIT: &str = "t";

pub(super) type Attributes = HashMap<String, AttributeValue>;

pub(super) fn binary(bytes: &[u8]) -> AttributeValue {
    AttributeValue::B(bytes.to_vec().into())
}

pub(super) fn key_attributes(partition: &[u8], sort: &[u8]) -> Attributes {
    [
        (PARTITION.to_owned(), binary(partition)),
        (SORT.to_owned(), binary(sort)),
    ]
    .into()
}

fn take(item: &mut Attributes, name: &str) -> Result<Vec<u8>> {
    match item.remove(name) {
        Some(AttributeValue::B(bytes)) => Ok(bytes.into_inner()),
        _ => Err(Error::damaged(
            "a table holds an item that casestore did not write; check store.table_prefix",
        )),
    }
}

pub(super) fn value(item: &mut Attributes) -> Result<Bytes> {
    take(item, VALUE).map(Bytes::from)
}

pub(super) fn key(keyspace: Keyspace, item: &mut Attributes) -> Result<Key> {
    Ok(Key::new(
        keyspace,
        take(item, PARTITION)?,
        take(item, SORT)?,
    ))
}

pub(super) fn decode(keyspace: Keyspace, found: Option<Vec<Attributes>>) -> Result<Vec<Item>> {
    let found = found.unwrap_or_default();
    let mut items = Vec::with_capacity(found.len());
    for mut item in found {
        items.push(Item {
            key: key(keyspace, &mut item)?,
            value: value(&mut item)?,
        });
    }
    Ok(items)
}
