//! Dead letters: documents that an index refused. They are listed, and never hold up the rest.

use casestore_core::{
    Actor, CaseKey, Current, DocumentId, Result, Role, Row, Table, cursor, limits,
};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Generation, Indexes, engine::Entry};

const REASON_BYTES: usize = 1000;

pub(crate) fn table(generation: &str) -> Table {
    Table::new("set-aside").shard(generation)
}

/// A document that an index's engine refused.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SetAside)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The case that it is in.
    #[schema(value_type = String)]
    pub case: CaseKey,
    /// The document's ID or, if the case's own entry was refused, an ID that stands for the case.
    pub id: DocumentId,
    /// The sequence at which it was refused. A later change is tried afresh.
    pub sequence: u64,
    /// What the engine said.
    pub reason: String,
    /// When it was refused.
    pub at: Timestamp,
}

/// A page of an index's dead letters.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SetAsideList)]
#[non_exhaustive]
pub struct DeadLetterList {
    /// In the order of their IDs.
    pub documents: Vec<DeadLetter>,
    /// The cursor of the page that follows.
    pub next: Option<String>,
}

impl Indexes {
    pub(crate) async fn add_dead_letter(
        &self,
        generation: &Generation,
        entry: &Entry,
        mut reason: String,
    ) -> Result<()> {
        reason.truncate(reason.floor_char_boundary(REASON_BYTES));
        tracing::warn!(index = generation.index, document = %entry.id, reason, "an index refused a document");
        let record = DeadLetter {
            case: entry.case.clone(),
            id: entry.id,
            sequence: entry.sequence,
            reason,
            at: self.now(),
        };
        let write = table(&generation.name).put(&entry.id.to_string(), &record)?;
        self.repository().control().commit(vec![write]).await?;
        Ok(())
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
            .control()
            .row::<DeadLetter>(&table(&generation.name), &id.to_string())
            .await?;
        Ok(row
            .filter(|row| row.value.sequence == sequence)
            .map(|row| row.value.reason))
    }

    pub(crate) async fn count_dead_letters(
        &self,
        generation: &Generation,
        limit: usize,
    ) -> Result<u64> {
        let rows: Vec<Row<DeadLetter>> = self
            .repository()
            .control()
            .rows(&table(&generation.name), None, limit)
            .await?;
        let checks: Vec<_> = rows
            .iter()
            .map(|row| self.is_still_refused(&row.value))
            .collect();
        // A few at a time, since a record is often refused for its size.
        let answers: Vec<_> = stream::iter(checks).buffered(32).try_collect().await?;
        Ok(answers
            .iter()
            .filter(|answer| **answer == Some(true))
            .count() as u64)
    }

    /// False once it has changed. `None` if the store cannot tell just now.
    async fn is_still_refused(&self, letter: &DeadLetter) -> Result<Option<bool>> {
        let source = self.repository().index_source();
        if letter.id.is_of_case() {
            let state = source
                .cases(std::slice::from_ref(&letter.case))
                .await?
                .pop();
            return Ok(state.map(|state| state.sequence == letter.sequence));
        }
        Ok(match source.trace(letter.id).await? {
            Current::Present(record) => Some(record.sequence() == letter.sequence),
            Current::Gone { .. } => Some(false),
            Current::NotYet => None,
        })
    }

    /// A page may be short: a document that has changed since it was refused is taken off the list.
    pub async fn list_dead_letters(
        &self,
        actor: &Actor,
        index: &str,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<DeadLetterList> {
        actor.require(Role::Admin)?;
        limits::check_page(limit)?;
        let after: Option<String> = cursor::decode("set aside", cursor)?;
        let mut list = DeadLetterList {
            documents: Vec::new(),
            next: None,
        };
        let Some(generation) = self.serving(index).await? else {
            return Ok(list);
        };
        let table = table(&generation.name);
        let rows: Vec<Row<DeadLetter>> = self
            .repository()
            .control()
            .rows(&table, after.as_deref(), limit)
            .await?;
        if rows.len() == limit
            && let Some(last) = rows.last()
        {
            list.next = Some(cursor::encode("set aside", &last.name)?);
        }
        for row in rows {
            match self.is_still_refused(&row.value).await? {
                Some(true) => list.documents.push(row.value),
                None => {}
                Some(false) => {
                    self.repository()
                        .control()
                        .commit(vec![table.remove(&row)])
                        .await?;
                }
            }
        }
        Ok(list)
    }

    /// Queues every dead letter for the index again, and says how many there were.
    pub async fn retry_dead_letters(&self, actor: &Actor, index: &str) -> Result<u64> {
        let mut count = 0;
        let mut cursor = None;
        loop {
            let page = self
                .list_dead_letters(actor, index, limits::PAGE_ITEMS, cursor.as_deref())
                .await?;
            for document in page.documents {
                self.repository()
                    .index_source()
                    .reindex(&document.case, document.id, 0)
                    .await?;
                count += 1;
            }
            cursor = page.next;
            if cursor.is_none() {
                self.record_command(actor, &format!("retry {index}"))
                    .await?;
                return Ok(count);
            }
        }
    }
}
