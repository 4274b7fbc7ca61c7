//! Filling an empty repository from a dump.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    Action, DumpedRecord, Lane, Note, Repository, history::HistoryEntry, restore_state::Restore,
};
use crate::{
    Actor, Document, DocumentId, Error, Record, Result, TextStatus,
    content::ByteStream,
    keys::{self, Kind},
    kv::{self, Expect, Item, Key, Write},
    stored,
};

pub(super) fn check_object_name(object: &str) -> Result<()> {
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    };
    match object.split_once('/') {
        Some((shard, name)) if object.len() < 100 && is_plain(shard) && is_plain(name) => Ok(()),
        _ => Err(Error::invalid(format!(
            "{object:?} is not the name of an object"
        ))),
    }
}

fn unreadable(error: Error) -> Error {
    Error::invalid(format!("a record of the backup cannot be read: {error}"))
}

fn record_in(item: &Item) -> Result<Option<Document>> {
    let is_record = matches!(keys::kind(&item.key), Kind::Document | Kind::Trash);
    is_record
        .then(|| Record::decode(&item.value).map(|record| record.document))
        .transpose()
}

impl Repository {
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
        self.shared
            .content
            .put(object, body.chain(still_restoring).boxed())
            .await
    }

    /// Adds what is missing and replaces nothing, so a step that is repeated undoes no later change.
    pub async fn restore_records(&self, actor: &Actor, records: Vec<DumpedRecord>) -> Result<()> {
        let mut restore = self.require_restoring(actor).await?;
        let items = records
            .into_iter()
            .map(|record| record.into_item().map(|item| (item.key.clone(), item)));
        let mut items: Vec<Item> = items
            .collect::<Result<BTreeMap<_, _>>>()?
            .into_values()
            .collect();
        let mut attempt = 0;
        loop {
            items = self.not_yet_restored(items).await?;
            let outcomes = self
                .commit_all(self.restoring_commits(&restore, &items)?)
                .await;
            if outcomes
                .into_iter()
                .collect::<Result<Vec<_>>>()?
                .iter()
                .all(|outcome| outcome.is_committed())
            {
                return Ok(());
            }
            self.contend(&mut attempt).await?;
            restore = self.require_restoring(actor).await?;
        }
    }

    async fn not_yet_restored(&self, items: Vec<Item>) -> Result<Vec<Item>> {
        let keys: Vec<Key> = items.iter().map(|item| item.key.clone()).collect();
        let present = self.read_each(&keys, |_, _| Ok(())).await?;
        let mut missing: Vec<_> = items
            .into_iter()
            .zip(present)
            .map(|(item, it)| it.is_none().then_some(item))
            .collect();
        let mut records = Vec::new();
        let mut next_revisions = Vec::new();
        for item in &mut missing {
            if let Some(document) = item
                .as_ref()
                .map(record_in)
                .transpose()
                .map_err(unreadable)?
                .flatten()
            {
                next_revisions.push(keys::revision(
                    document.id,
                    stored::next(document.revision).map_err(unreadable)?,
                ));
                records.push((item, document.id));
            }
        }
        for ((item, id), later) in records
            .into_iter()
            .zip(self.read_each(&next_revisions, |_, _| Ok(())).await?)
        {
            if later.is_some() && self.has_moved_on(id).await? {
                *item = None;
            }
        }
        Ok(missing.into_iter().flatten().collect())
    }

    /// Whether the document is where its history says, or purged. If not, even a record that is out of date is better than none.
    async fn has_moved_on(&self, id: DocumentId) -> Result<bool> {
        let Some(entry) = self.newest_history(id).await? else {
            return Ok(false);
        };
        let Some(shelf) = entry.shelf() else {
            return Ok(true);
        };
        Ok(self
            .kv()
            .get(&shelf.key(&self.case_key(&entry.case), id))
            .await?
            .is_some())
    }

    fn restoring_commits(&self, restore: &Restore, items: &[Item]) -> Result<Vec<Vec<Write>>> {
        let mut commits = Vec::<Vec<Write>>::new();
        let mut bytes = 0;
        for item in items {
            let mut writes = self.notes_for(item).map_err(unreadable)?;
            writes.push(Write::put(item.key.clone(), item.value.clone()).expecting(Expect::Absent));
            bytes += item.value.len();
            match commits.last_mut().filter(|last| {
                last.len() + writes.len() <= kv::COMMIT_WRITES && bytes < kv::COMMIT_BYTES / 2
            }) {
                Some(last) => last.extend(writes),
                None => {
                    writes.push(restore.condition());
                    commits.push(writes);
                    bytes = item.value.len();
                }
            }
        }
        Ok(commits)
    }

    /// A backup holds no queue, since the records show what is left to do.
    fn notes_for(&self, item: &Item) -> Result<Vec<Write>> {
        match (keys::kind(&item.key), keys::history_owner(&item.key)) {
            (Kind::Document, _) => {
                let record = Record::decode(&item.value)?;
                let note = Note::new(
                    &self.case_key(&record.document.case),
                    record.document.id,
                    record.sequence(),
                );
                let text = (record.text_status() == Some(TextStatus::Pending)).then_some(
                    if record.is_filtered() {
                        Lane::Ocr
                    } else {
                        Lane::BulkText
                    },
                );
                text.iter()
                    .chain([&Lane::Bulk])
                    .map(|lane| self.note_write(lane, &note))
                    .collect()
            }
            (Kind::Revision, Some(id)) => {
                let entry: HistoryEntry = stored::decode(&item.value)?;
                let purge = (entry.action == Action::Purged)
                    .then(|| Note::new(&self.case_key(&entry.case), id, entry.sequence));
                purge
                    .iter()
                    .map(|note| self.note_write(&Lane::Erase, note))
                    .collect()
            }
            _ => Ok(Vec::new()),
        }
    }
}
