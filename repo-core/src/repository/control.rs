//! Small typed tables in the control keyspace, for whatever runs beside the documents.

use std::borrow::Cow;

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};

use super::Repository;
use crate::{
    Result, keys,
    kv::{Expect, Item, Keyspace, KvStore, Scan, Write},
    stored,
};

const PAGE: usize = 1000;

/// One partition of the control keyspace: values by name, in name order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table(Cow<'static, str>);

/// A value as it was read, which a later write can be made to depend on.
#[derive(Clone, Debug)]
pub struct Row<T> {
    pub name: String,
    pub value: T,
    raw: Bytes,
}

impl<T: DeserializeOwned> Row<T> {
    fn decode(item: Item) -> Result<Self> {
        let name = String::from_utf8(item.key.sort).map_err(|_| stored::damaged())?;
        Ok(Self {
            name,
            value: stored::decode(&item.value)?,
            raw: item.value,
        })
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

    pub fn is_unchanged_from(&self, earlier: &Self) -> bool {
        self.raw == earlier.raw
    }
}

impl Table {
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

    pub fn put(&self, name: &str, value: &impl Serialize) -> Result<Write> {
        Ok(Write::put(
            keys::control(self, name),
            stored::encode(value)?,
        ))
    }

    /// A write that goes ahead only if the row is still `before`.
    pub fn replace<T: Serialize>(
        &self,
        name: &str,
        before: Option<&Row<T>>,
        value: &T,
    ) -> Result<Write> {
        Ok(self
            .put(name, value)?
            .expecting(before.map_or(Expect::Absent, |row| Expect::Value(row.raw.clone()))))
    }

    /// A delete that goes ahead only if the row is unchanged.
    pub fn remove<T>(&self, row: &Row<T>) -> Write {
        Write::delete(keys::control(self, &row.name)).expecting(Expect::Value(row.raw.clone()))
    }

    /// Lets a commit go ahead only if the row is unchanged.
    pub(super) fn unchanged<T>(&self, row: &Row<T>) -> Write {
        Write::check(
            keys::control(self, &row.name),
            Expect::Value(row.raw.clone()),
        )
    }

    /// Lets a commit go ahead only if there is no such row.
    pub(super) fn absent(&self, name: &str) -> Write {
        Write::check(keys::control(self, name), Expect::Absent)
    }

    pub(super) fn scan(&self, limit: usize) -> Scan {
        Scan::new(Keyspace::Control, self.name(), limit)
    }
}

pub(super) async fn read<T: DeserializeOwned>(
    kv: &dyn KvStore,
    table: &Table,
    name: &str,
) -> Result<Option<Row<T>>> {
    let key = keys::control(table, name);
    kv.get(&key)
        .await?
        .map(|value| Row::decode(Item { key, value }))
        .transpose()
}

impl Repository {
    pub async fn row<T: DeserializeOwned>(
        &self,
        table: &Table,
        name: &str,
    ) -> Result<Option<Row<T>>> {
        read(self.kv(), table, name).await
    }

    /// Up to `limit` rows whose names come after `after`. Fewer means that there are no more.
    pub async fn rows<T: DeserializeOwned>(
        &self,
        table: &Table,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Row<T>>> {
        let scan = table.scan(limit);
        let scan = after
            .filter(|after| !after.is_empty())
            .into_iter()
            .fold(scan, |scan, after| scan.after(after.into()));
        self.scan_fully(scan)
            .await?
            .into_iter()
            .map(Row::decode)
            .collect()
    }

    /// Every row of a table that is known to stay small.
    pub async fn all_rows<T: DeserializeOwned>(&self, table: &Table) -> Result<Vec<Row<T>>> {
        self.rows(table, None, usize::MAX).await
    }

    /// Commits writes that a [`Table`] made, and says whether their conditions held.
    pub async fn write_rows(&self, writes: Vec<Write>) -> Result<bool> {
        Ok(self.kv().commit(writes).await?.is_committed())
    }

    /// Changes one row, starting again if another writer comes between. `edit` returns `None` to
    /// leave it. The result is the row's value afterwards.
    pub async fn update_row<T>(
        &self,
        table: &Table,
        name: &str,
        mut edit: impl FnMut(Option<T>) -> Result<Option<T>>,
    ) -> Result<Option<T>>
    where
        T: Serialize + DeserializeOwned + Clone,
    {
        let mut attempt = 0;
        loop {
            let row = self.row::<T>(table, name).await?;
            let Some(value) = edit(row.as_ref().map(|row| row.value.clone()))? else {
                return Ok(row.map(|row| row.value));
            };
            if self
                .write_rows(vec![table.replace(name, row.as_ref(), &value)?])
                .await?
            {
                return Ok(Some(value));
            }
            self.contend(&mut attempt).await?;
        }
    }

    pub async fn clear_table(&self, table: &Table) -> Result<()> {
        self.kv()
            .clear(Keyspace::Control, table.name().as_bytes())
            .await
    }

    /// Follows short and empty pages until the scan's limit is reached or its range ends.
    pub(super) async fn scan_fully(&self, mut scan: Scan) -> Result<Vec<Item>> {
        let wanted = scan.limit;
        let mut items = Vec::new();
        loop {
            scan.limit = (wanted - items.len()).min(PAGE * 4);
            let page = self.kv().scan(&scan).await?;
            items.extend(page.items);
            match page.next {
                Some(next) if items.len() < wanted => scan = scan.after(next),
                _ => return Ok(items),
            }
        }
    }
}
