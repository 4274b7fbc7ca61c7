//! Documents that an index refused. They are listed, and never hold up the rest.

use casestore_core::{
    Actor, CaseKey, Current, DocumentId, Result, Role, Row, Table, cursor, limits,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Generation, Indexes, engine::Entry};

const REASON_BYTES: usize = 1000;

pub(crate) fn table(generation: &str) -> Table {
    Table::new("set-aside").shard(generation)
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct SetAside {
    #[schema(value_type = String)]
    pub case: CaseKey,
    pub id: DocumentId,
    pub sequence: u64,
    pub reason: String,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct SetAsideList {
    pub documents: Vec<SetAside>,
    pub next: Option<String>,
}

impl Indexes {
    pub(crate) async fn set_aside(
        &self,
        generation: &Generation,
        entry: &Entry,
        mut reason: String,
    ) -> Result<()> {
        reason.truncate(reason.floor_char_boundary(REASON_BYTES));
        tracing::warn!(index = generation.index, document = %entry.id, reason, "an index refused a document");
        let record = SetAside {
            case: entry.case.clone(),
            id: entry.id,
            sequence: entry.sequence,
            reason,
            at: self.now(),
        };
        self.repository()
            .write_rows(vec![
                table(&generation.name).put(&entry.id.to_string(), &record)?,
            ])
            .await
            .map(drop)
    }

    /// Why the document was refused at this sequence, if it was.
    pub(crate) async fn refusal(
        &self,
        generation: &Generation,
        id: DocumentId,
        sequence: u64,
    ) -> Result<Option<String>> {
        let row = self
            .repository()
            .row::<SetAside>(&table(&generation.name), &id.to_string())
            .await?;
        Ok(row
            .filter(|row| row.value.sequence == sequence)
            .map(|row| row.value.reason))
    }

    pub(crate) async fn count_set_aside(
        &self,
        generation: &Generation,
        limit: usize,
    ) -> Result<u64> {
        let rows: Vec<Row<SetAside>> = self
            .repository()
            .rows(&table(&generation.name), None, limit)
            .await?;
        let mut count = 0;
        // A few at a time, since a record is often refused for its size.
        for rows in rows.chunks(32) {
            let addresses: Vec<_> = rows
                .iter()
                .map(|row| (row.value.case.clone(), row.value.id))
                .collect();
            for (row, record) in rows
                .iter()
                .zip(self.repository().records(&addresses).await?)
            {
                count +=
                    u64::from(record.is_some_and(|record| record.sequence() == row.value.sequence));
            }
        }
        Ok(count)
    }

    /// A page may be short: a document that has changed since it was refused is taken off the list.
    pub async fn list_set_aside(
        &self,
        actor: &Actor,
        index: &str,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<SetAsideList> {
        actor.require(Role::Admin)?;
        limits::check_page(limit)?;
        let after: Option<String> = cursor::decode("set aside", cursor)?;
        let mut list = SetAsideList {
            documents: Vec::new(),
            next: None,
        };
        let Some(generation) = self.serving(index).await? else {
            return Ok(list);
        };
        let table = table(&generation.name);
        let rows: Vec<Row<SetAside>> = self
            .repository()
            .rows(&table, after.as_deref(), limit)
            .await?;
        list.next = rows
            .last()
            .filter(|_| rows.len() == limit)
            .map(|row| cursor::encode("set aside", &row.name))
            .transpose()?;
        for row in rows {
            match self.repository().trace(row.value.id).await? {
                Current::Present(record) if record.sequence() == row.value.sequence => {
                    list.documents.push(row.value)
                }
                Current::NotYet => {}
                _ => drop(
                    self.repository()
                        .write_rows(vec![table.remove(&row)])
                        .await?,
                ),
            }
        }
        Ok(list)
    }

    /// Queues every set-aside document for the index again, and says how many there were.
    pub async fn retry_set_aside(&self, actor: &Actor, index: &str) -> Result<u64> {
        let mut count = 0;
        let mut cursor = None;
        loop {
            let page = self
                .list_set_aside(actor, index, limits::PAGE_ITEMS, cursor.as_deref())
                .await?;
            for document in page.documents {
                self.repository()
                    .touch(&document.case, document.id, 0)
                    .await?;
                count += 1;
            }
            cursor = page.next;
            if cursor.is_none() {
                return Ok(count);
            }
        }
    }
}
