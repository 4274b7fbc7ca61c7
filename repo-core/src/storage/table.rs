//! Small typed tables in the control keyspace, for whatever runs beside the documents.

use std::borrow::Cow;

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};

use super::{keys, stored};
use crate::{
    Result,
    kv::{Expect, Item, Key, Keyspace, KvStore, Scan, Write},
};

/// One partition of the control keyspace: values by name, in name order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table(Cow<'static, str>);

/// A value as it was read, which a later write can be made to depend on.
#[derive(Clone, Debug)]
pub struct Row<T> {
    /// The row's key in its table.
    pub name: String,
    /// What the row holds.
    pub value: T,
    raw: Bytes,
}

impl<T: DeserializeOwned> Row<T> {
    pub(crate) fn decode(item: Item) -> Result<Self> {
        let name = String::from_utf8(item.key.sort).map_err(|_| stored::damaged())?;
        Ok(Self {
            name,
            value: stored::decode(&item.value)?,
            raw: item.value,
        })
    }
}

impl<T> Row<T> {
    /// The version of the format that it is stored in.
    pub(crate) fn format(&self) -> Option<u8> {
        self.raw.first().copied()
    }
}

impl<T: Serialize> Row<T> {
    /// The row as it stands once `value` has been written under `name`.
    pub fn written(name: &str, value: T) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            raw: stored::encode(&value)?,
            value,
        })
    }

    /// Whether both rows were stored as the same bytes.
    pub fn is_unchanged_from(&self, earlier: &Self) -> bool {
        self.raw == earlier.raw
    }
}

impl Table {
    /// The table of this name. It needs no creating, and is empty until it is written to.
    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// A table of the same kind for one shard, index or job.
    #[must_use]
    pub fn shard(&self, shard: impl std::fmt::Display) -> Self {
        Self(format!("{}/{shard}", self.0).into())
    }

    pub(crate) fn name(&self) -> &str {
        &self.0
    }

    pub(crate) fn key(&self, name: &str) -> Key {
        keys::control(&self.0, name)
    }

    pub(crate) async fn read<T: DeserializeOwned>(
        &self,
        kv: &dyn KvStore,
        name: &str,
    ) -> Result<Option<Row<T>>> {
        let key = self.key(name);
        match kv.get(&key).await? {
            Some(value) => Ok(Some(Row::decode(Item { key, value })?)),
            None => Ok(None),
        }
    }

    /// A write that sets a row, whatever it holds.
    pub fn put(&self, name: &str, value: &impl Serialize) -> Result<Write> {
        Ok(Write::put(self.key(name), stored::encode(value)?))
    }

    /// A write that goes ahead only if the row is still `before`.
    pub fn replace<T: Serialize>(
        &self,
        name: &str,
        before: Option<&Row<T>>,
        value: &T,
    ) -> Result<Write> {
        self.replace_as(stored::FORMAT, name, before, value)
    }

    pub(crate) fn replace_as<T: Serialize>(
        &self,
        format: u8,
        name: &str,
        before: Option<&Row<T>>,
        value: &T,
    ) -> Result<Write> {
        let expect = before.map_or(Expect::Absent, |row| Expect::Value(row.raw.clone()));
        Ok(Write::put(self.key(name), stored::encode_as(format, value)?).expecting(expect))
    }

    /// A delete that goes ahead only if the row is unchanged.
    pub fn remove<T>(&self, row: &Row<T>) -> Write {
        Write::delete(self.key(&row.name)).expecting(Expect::Value(row.raw.clone()))
    }

    /// Lets a commit go ahead only if the row is unchanged.
    pub(crate) fn unchanged<T>(&self, row: &Row<T>) -> Write {
        Write::check(self.key(&row.name), Expect::Value(row.raw.clone()))
    }

    /// Lets a commit go ahead only if there is no such row.
    pub(crate) fn absent(&self, name: &str) -> Write {
        Write::check(self.key(name), Expect::Absent)
    }

    pub(crate) fn scan(&self, limit: usize) -> Scan {
        Scan::new(Keyspace::Control, self.name(), limit)
    }
}
