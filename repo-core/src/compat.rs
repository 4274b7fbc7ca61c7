//! Names that a release had, so that programs written against it keep working. Nothing else in the
//! project uses them.

#![allow(deprecated, missing_docs)]

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use futures::stream::BoxStream;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;
use uuid::Uuid;

// A re-export and not an alias, through which its variants could not be imported.
pub use crate::Queue as Lane;
use crate::{
    Actor, BatchIngest, CaseIds, CaseKey, Current, DocumentId, DumpLine, DumpedRecord, GroupPage,
    Jobs, OutboxEntry, Queue, QueuedAccessChanges, QueuedEntry, Record, Repository, Result, Row,
    Table, Text, TextStatus, Throttle, TokenInfo,
    content::ByteStream,
    kv::{Split, Write},
};

#[deprecated = "use `BatchIngest`"]
pub type Intake = BatchIngest;

#[deprecated = "use `OutboxEntry`"]
pub type Note = OutboxEntry;

#[deprecated = "use `Throttle`"]
pub type Pace = Throttle;

#[deprecated = "use `QueuedAccessChanges`"]
pub type RipeFences = QueuedAccessChanges;

#[deprecated = "use `QueuedEntry`"]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueuedNote {
    pub note: OutboxEntry,
    pub shard: u16,
    pub place: Uuid,
}

impl QueuedNote {
    pub fn queued_at(&self) -> Timestamp {
        self.to_entry().queued_at()
    }

    fn from_entry(queued: QueuedEntry) -> Self {
        Self {
            note: queued.entry,
            shard: queued.shard,
            place: queued.position,
        }
    }

    fn to_entry(&self) -> QueuedEntry {
        QueuedEntry {
            entry: self.note.clone(),
            shard: self.shard,
            position: self.place,
        }
    }
}

fn to_entries(notes: &[QueuedNote]) -> Vec<QueuedEntry> {
    notes.iter().map(QueuedNote::to_entry).collect()
}

impl Throttle {
    #[deprecated = "use `back_off`"]
    pub async fn give_way(&self) {
        self.back_off().await;
    }
}

impl Repository {
    #[deprecated = "use `throttle`"]
    pub fn pace(&self) -> &Throttle {
        self.throttle()
    }

    #[deprecated = "use `Jobs::advance`"]
    pub async fn advance_merges(&self) -> Result<bool> {
        Jobs::new(self).advance().await
    }

    #[deprecated = "use `outbox().watch`"]
    pub fn watch_lane(&self, lane: &Queue) -> watch::Receiver<()> {
        self.outbox().watch(lane)
    }

    #[deprecated = "use `outbox().read`"]
    pub async fn notes(
        &self,
        lane: &Queue,
        shard: u16,
        after: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<QueuedNote>> {
        let entries = self.outbox().read(lane, shard, after, limit).await?;
        Ok(entries.into_iter().map(QueuedNote::from_entry).collect())
    }

    #[deprecated = "use `outbox().newest`"]
    pub async fn newest_note(&self, lane: &Queue, shard: u16) -> Result<Option<QueuedNote>> {
        let newest = self.outbox().newest(lane, shard).await?;
        Ok(newest.map(QueuedNote::from_entry))
    }

    #[deprecated = "use `outbox().delete`"]
    pub async fn delete_notes(&self, lane: &Queue, notes: &[QueuedNote]) -> Result<()> {
        self.outbox().delete(lane, &to_entries(notes)).await
    }

    #[deprecated = "use `outbox().copy`"]
    pub async fn copy_notes(&self, to: &Queue, notes: &[QueuedNote]) -> Result<()> {
        self.outbox().copy(to, &to_entries(notes)).await
    }

    #[deprecated = "use `outbox().clear`"]
    pub async fn clear_lane(&self, lane: &Queue) -> Result<()> {
        self.outbox().clear(lane).await
    }

    #[deprecated = "use `outbox().shards`"]
    pub async fn queue_shards(&self) -> Result<u16> {
        self.outbox().shards().await
    }

    #[deprecated = "use `control().row`"]
    pub async fn row<T: DeserializeOwned>(
        &self,
        table: &Table,
        name: &str,
    ) -> Result<Option<Row<T>>> {
        self.control().row(table, name).await
    }

    #[deprecated = "use `control().rows`"]
    pub async fn rows<T: DeserializeOwned>(
        &self,
        table: &Table,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Row<T>>> {
        self.control().rows(table, after, limit).await
    }

    #[deprecated = "use `control().all_rows`"]
    pub async fn all_rows<T: DeserializeOwned>(&self, table: &Table) -> Result<Vec<Row<T>>> {
        self.control().all_rows(table).await
    }

    #[deprecated = "use `control().commit`"]
    pub async fn write_rows(&self, writes: Vec<Write>) -> Result<bool> {
        self.control().commit(writes).await
    }

    #[deprecated = "use `control().clear`"]
    pub async fn clear_table(&self, table: &Table) -> Result<()> {
        self.control().clear(table).await
    }

    #[deprecated = "use `control().update`"]
    pub async fn update_row<T>(
        &self,
        table: &Table,
        name: &str,
        edit: impl FnMut(Option<T>) -> Result<Option<T>>,
    ) -> Result<Option<T>>
    where
        T: Serialize + DeserializeOwned + Clone,
    {
        let edit = Mutex::new(edit);
        self.control()
            .update(table, name, |value| (edit.lock())(value))
            .await
    }

    #[deprecated = "use `leases().acquire`"]
    pub async fn lease(&self, name: &str, holder: &str, length: Duration) -> Result<bool> {
        self.leases().acquire(name, holder, length).await
    }

    #[deprecated = "use `leases().release`"]
    pub async fn release(&self, name: &str, holder: &str) -> Result<()> {
        self.leases().release(name, holder).await
    }

    #[deprecated = "use `credentials().find_token`"]
    pub async fn find_token(&self, secret: &str) -> Result<Option<TokenInfo>> {
        self.credentials().find_token(secret).await
    }

    #[deprecated = "use `credentials().begin_token_session`"]
    pub async fn begin_token_session(&self, token: &str) -> Result<Option<String>> {
        self.credentials().begin_token_session(token).await
    }

    #[deprecated = "use `credentials().begin_session`"]
    pub async fn begin_session(&self, actor: Actor) -> Result<String> {
        self.credentials().begin_session(actor).await
    }

    #[deprecated = "use `credentials().find_session`"]
    pub async fn find_session(&self, secret: &str) -> Result<Option<Actor>> {
        self.credentials().find_session(secret).await
    }

    #[deprecated = "use `credentials().end_session`"]
    pub async fn end_session(&self, secret: &str) -> Result<()> {
        self.credentials().end_session(secret).await
    }

    #[deprecated = "use `backup().dump`"]
    pub async fn dump(&self, actor: &Actor) -> Result<BoxStream<'static, Result<Vec<DumpLine>>>> {
        self.backup().dump(actor).await
    }

    #[deprecated = "use `backup().object`"]
    pub async fn dumped_object(&self, actor: &Actor, object: &str) -> Result<ByteStream<'static>> {
        self.backup().object(actor, object).await
    }

    #[deprecated = "use `backup().begin_restore`"]
    pub async fn begin_restore(
        &self,
        actor: &Actor,
        backup: &str,
        case_ids: CaseIds,
    ) -> Result<()> {
        self.backup().begin_restore(actor, backup, case_ids).await
    }

    #[deprecated = "use `backup().restore_object`"]
    pub async fn restore_object(
        &self,
        actor: &Actor,
        object: &str,
        body: ByteStream<'_>,
    ) -> Result<()> {
        self.backup().restore_object(actor, object, body).await
    }

    #[deprecated = "use `backup().restore_records`"]
    pub async fn restore_records(&self, actor: &Actor, records: Vec<DumpedRecord>) -> Result<()> {
        self.backup().restore_records(actor, records).await
    }

    #[deprecated = "use `backup().finish_restore`"]
    pub async fn finish_restore(&self, actor: &Actor) -> Result<()> {
        self.backup().finish_restore(actor).await
    }

    #[deprecated = "use `index_source().plan_groups`"]
    pub async fn plan_groups(&self, documents_each: u64) -> Result<Split> {
        self.index_source().plan_groups(documents_each).await
    }

    #[deprecated = "use `index_source().read_group`"]
    pub async fn read_group(
        &self,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<GroupPage> {
        self.index_source().read_group(group, cursor, limit).await
    }

    #[deprecated = "use `index_source().records`"]
    pub async fn records(
        &self,
        addresses: &[(CaseKey, DocumentId)],
    ) -> Result<Vec<Option<Record>>> {
        self.index_source().records(addresses).await
    }

    #[deprecated = "use `index_source().are_current`"]
    pub async fn are_current(&self, addresses: &[(CaseKey, DocumentId)]) -> Result<Vec<bool>> {
        self.index_source().are_current(addresses).await
    }

    #[deprecated = "use `index_source().current`"]
    pub async fn current(&self, notes: &[OutboxEntry]) -> Result<Vec<Current>> {
        self.index_source().current(notes).await
    }

    #[deprecated = "use `index_source().trace`"]
    pub async fn trace(&self, id: DocumentId) -> Result<Current> {
        self.index_source().trace(id).await
    }

    #[deprecated = "use `index_source().case_groups`"]
    pub async fn case_groups(
        &self,
        cases: BTreeSet<CaseKey>,
    ) -> Result<HashMap<CaseKey, Vec<String>>> {
        self.index_source().case_groups(cases).await
    }

    #[deprecated = "use `index_source().reindex`"]
    pub async fn touch(&self, case: &CaseKey, id: DocumentId, above: u64) -> Result<()> {
        self.index_source().reindex(case, id, above).await
    }

    #[deprecated = "use `index_source().reindex_case`"]
    pub async fn touch_case(
        &self,
        case: &CaseKey,
        cursor: Option<Vec<u8>>,
    ) -> Result<(usize, Option<Vec<u8>>)> {
        self.index_source().reindex_case(case, cursor).await
    }

    #[deprecated = "use `access_changes().queue_documents`"]
    pub async fn ripen_fences(
        &self,
        has_index: impl AsyncFnOnce() -> Result<bool>,
    ) -> Result<(QueuedAccessChanges, bool)> {
        self.access_changes().queue_documents(has_index).await
    }

    #[deprecated = "use `access_changes().remove`"]
    pub async fn remove_fences(&self, ripe: QueuedAccessChanges) -> Result<()> {
        self.access_changes().remove(ripe).await
    }

    #[deprecated = "use `erasure().erase_shard`"]
    pub async fn erase_purged(&self, shard: u16) -> Result<bool> {
        self.erasure().erase_shard(shard).await
    }

    #[deprecated = "use `texts().read`"]
    pub async fn stored_text(&self, record: &Record) -> Result<Option<Text>> {
        self.texts().read(record).await
    }

    #[deprecated = "use `texts().save`"]
    pub async fn save_text(
        &self,
        record: &Record,
        status: TextStatus,
        reason: Option<String>,
        text: &Text,
    ) -> Result<()> {
        self.texts()
            .save(record, status, reason, text, &self.index_queue())
            .await
    }
}
