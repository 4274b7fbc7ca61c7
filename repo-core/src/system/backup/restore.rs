//! Filling an empty repository from a dump.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};

use super::{lines::check_object_name, state::Restore};
use crate::{
    Action, Actor, Backup, Case, DocumentId, DumpedRecord, Error, OutboxEntry, Queue, Record,
    Result, TextStatus,
    content::ByteStream,
    kv::{Expect, Item, Key, Write},
    storage::{
        block_hashes::BlockHasher,
        commits::pack,
        keys,
        keys::KeyKind,
        log_state::{Head, RESTORED_HEAD_ROW},
        rendition::Rendition,
        stored,
        tables::LOG,
    },
    system::{
        event_log::{segment::Segment, time_index},
        history::HistoryEntry,
    },
};

fn unreadable(error: Error) -> Error {
    Error::invalid(format!("a record of the backup cannot be read: {error}"))
}

impl Backup {
    /// Stores one of the objects that a dump names.
    pub async fn restore_object(
        &self,
        actor: &Actor,
        object: &str,
        body: ByteStream<'_>,
    ) -> Result<()> {
        self.require_restoring(actor)
            .await
            .and(check_object_name(object))?;
        // Asked again at its end, so that a slow upload cannot replace content that is in use by then.
        let still_restoring =
            stream::once(self.require_restoring(actor)).try_filter_map(|_| async { Ok(None) });
        let mut blocks = BlockHasher::starting_at(0);
        let body = body.inspect_ok(|chunk| blocks.update(chunk));
        let objects = &self.stores.objects;
        objects
            .put(object, body.chain(still_restoring).boxed())
            .await?;
        match blocks.finish_if_large() {
            Some(blocks) if Rendition::content_object(object) == object => {
                blocks.store(objects, object).await
            }
            _ => Ok(()),
        }
    }

    /// Adds what is missing and replaces nothing, so a step that is repeated undoes no later change.
    pub async fn restore_records(&self, actor: &Actor, records: Vec<DumpedRecord>) -> Result<()> {
        self.require_restoring(actor).await?;
        let mut by_key = BTreeMap::new();
        for record in records {
            let mut item = record.into_item()?;
            if keys::kind(&item.key) == KeyKind::Head {
                stored::decode::<Head>(&item.value).map_err(unreadable)?;
                item.key = LOG.key(RESTORED_HEAD_ROW);
            }
            by_key.insert(item.key.clone(), item);
        }
        let items: Vec<Item> = by_key.into_values().collect();
        self.stores.retry(|| self.try_restore(actor, &items)).await
    }

    async fn try_restore(&self, actor: &Actor, items: &[Item]) -> Result<Option<()>> {
        let restore = self.require_restoring(actor).await?;
        let items = self.not_yet_restored(items).await?;
        self.register_holds(&items).await?;
        let commits = self.restoring_commits(&restore, &items)?;
        let mut is_done = true;
        for outcome in self.stores.commit_each(commits).await {
            is_done &= outcome?.is_committed();
        }
        Ok(is_done.then_some(()))
    }

    /// Before the records: a row without its record does no harm, and a restored record is not met again.
    async fn register_holds(&self, items: &[Item]) -> Result<()> {
        let mut commits = Vec::new();
        for item in items {
            commits.push(self.stores.register_writes(item).map_err(unreadable)?);
        }
        commits.retain(|writes| !writes.is_empty());
        for outcome in self.stores.commit_each(commits).await {
            let _unconditional = outcome?;
        }
        Ok(())
    }

    /// Leaves out what is there, and the record of a document that has changed since it was restored.
    async fn not_yet_restored(&self, items: &[Item]) -> Result<Vec<Item>> {
        let keys: Vec<Key> = items.iter().map(|item| item.key.clone()).collect();
        let present = self.stores.read_each(&keys, |_, _| Ok(())).await?;

        let mut missing = Vec::new();
        let mut records = Vec::new();
        let mut next_revisions = Vec::new();
        for (item, present) in items.iter().zip(present) {
            if present.is_some() {
                continue;
            }
            if matches!(keys::kind(&item.key), KeyKind::Document | KeyKind::Trash) {
                let document = Record::decode(&item.value).map_err(unreadable)?.document;
                let next_revision = stored::next(document.revision).map_err(unreadable)?;
                next_revisions.push(keys::revision(document.id, next_revision));
                records.push((item, document.id));
            } else {
                missing.push(item.clone());
            }
        }

        let later_revisions = self
            .stores
            .read_each(&next_revisions, |_, _| Ok(()))
            .await?;
        for ((item, id), later_revision) in records.into_iter().zip(later_revisions) {
            if later_revision.is_none() || !self.has_moved_on(id).await? {
                missing.push(item.clone());
            }
        }
        missing.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(missing)
    }

    /// Whether the document is where its history says, or purged. If not, even a record that is out of date is better than none.
    async fn has_moved_on(&self, id: DocumentId) -> Result<bool> {
        let Some(entry) = self.history.newest(id).await? else {
            return Ok(false);
        };
        let Some(lifecycle) = entry.lifecycle() else {
            return Ok(true);
        };
        let key = lifecycle.key(&self.stores.case_key(&entry.case), id);
        Ok(self.stores.kv.get(&key).await?.is_some())
    }

    fn restoring_commits(&self, restore: &Restore, items: &[Item]) -> Result<Vec<Vec<Write>>> {
        let mut groups = Vec::new();
        for item in items {
            let mut writes = self.derived_writes(item).map_err(unreadable)?;
            writes.push(Write::put(item.key.clone(), item.value.clone()).expecting(Expect::Absent));
            groups.push(writes);
        }
        Ok(pack(groups, &restore.condition()))
    }

    /// What a backup leaves out since its records show it: the work left to do, and the log's time index.
    fn derived_writes(&self, item: &Item) -> Result<Vec<Write>> {
        let mut writes = Vec::new();
        match (keys::kind(&item.key), keys::history_owner(&item.key)) {
            (KeyKind::Document, _) => {
                let record = Record::decode(&item.value)?;
                let case = self.stores.case_key(&record.document.case);
                let entry = OutboxEntry::new(&case, record.document.id, record.sequence());
                if record.text_status() == Some(TextStatus::Pending) {
                    let queue = if record.is_filtered() {
                        Queue::Ocr
                    } else {
                        Queue::BulkText
                    };
                    writes.push(self.outbox.entry_write(&queue, &entry)?);
                }
                writes.push(self.outbox.entry_write(&Queue::Bulk, &entry)?);
            }
            (KeyKind::Case, _) => {
                let case: Case = stored::decode(&item.value)?;
                let entry = OutboxEntry::of_case(&self.stores.case_key(&case.case), case.revision);
                writes.push(self.outbox.entry_write(&Queue::Bulk, &entry)?);
            }
            // One that cannot be read is restored as it is, for `events verify` to name.
            (KeyKind::Segment, _) => {
                if let Ok(segment) = Segment::decode(item.value.clone()) {
                    writes = time_index::writes_of(&segment)?;
                }
            }
            (KeyKind::Revision, Some(id)) => {
                let revision: HistoryEntry = stored::decode(&item.value)?;
                if revision.action == Action::Purged {
                    let entry = OutboxEntry::new(
                        &self.stores.case_key(&revision.case),
                        id,
                        revision.sequence,
                    );
                    writes.push(self.outbox.entry_write(&Queue::Erase, &entry)?);
                }
            }
            _ => {}
        }
        Ok(writes)
    }
}
