//! Reading and writing the control tables.

use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Result, Row, Table,
    kv::{Keyspace, Write},
    storage::stores::Stores,
};

/// The small tables in which indexes, crawls and nodes keep their state. It checks no access.
#[derive(Clone)]
pub struct ControlTables {
    stores: Arc<Stores>,
}

impl ControlTables {
    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
        }
    }

    /// One row, if it exists.
    pub async fn row<T: DeserializeOwned>(
        &self,
        table: &Table,
        name: &str,
    ) -> Result<Option<Row<T>>> {
        table.read(self.stores.kv.as_ref(), name).await
    }

    /// Up to `limit` rows whose names come after `after`. Fewer means that there are no more.
    pub async fn rows<T: DeserializeOwned>(
        &self,
        table: &Table,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Row<T>>> {
        let after = after.filter(|after| !after.is_empty()).map(Vec::from);
        let items = self
            .stores
            .scan_fully(table.scan(limit).resumed(after))
            .await?;
        items.into_iter().map(Row::decode).collect()
    }

    /// Every row of a table that is known to stay small.
    pub async fn all_rows<T: DeserializeOwned>(&self, table: &Table) -> Result<Vec<Row<T>>> {
        self.rows(table, None, usize::MAX).await
    }

    /// Commits writes that a [`Table`] made, and says whether their conditions held.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<bool> {
        self.stores.commit_rows(writes).await
    }

    /// Changes one row, starting again if another writer comes between. `edit` returns `None` to
    /// leave it. The result is the row's value afterwards.
    pub async fn update<T>(
        &self,
        table: &Table,
        name: &str,
        edit: impl Fn(Option<T>) -> Result<Option<T>>,
    ) -> Result<Option<T>>
    where
        T: Serialize + DeserializeOwned + Clone,
    {
        let attempt = || async {
            let row = self.row::<T>(table, name).await?;
            let Some(value) = edit(row.as_ref().map(|row| row.value.clone()))? else {
                return Ok(Some(row.map(|row| row.value)));
            };
            let write = table.replace(name, row.as_ref(), &value)?;
            Ok(self.commit(vec![write]).await?.then_some(Some(value)))
        };
        self.stores.retry(attempt).await
    }

    /// Removes every row, and not atomically.
    pub async fn clear(&self, table: &Table) -> Result<()> {
        self.stores
            .kv
            .clear(Keyspace::Control, table.name().as_bytes())
            .await
    }
}
