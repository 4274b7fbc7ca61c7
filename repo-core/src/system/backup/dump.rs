//! Reading out every record that a backup keeps.

use std::ops::Bound;

use futures::{FutureExt, StreamExt, TryStreamExt, stream, stream::BoxStream};
use tokio::sync::mpsc;

use super::{lines::check_object_name, log::unsealed};
use crate::{
    Action, Actor, Backup, Case, DocumentId, DumpLine, DumpedRecord, Error, Record, Result, Role,
    content::ByteStream,
    kv::{Item, Key, Keyspace, Scan},
    storage::{
        keys,
        keys::KeyKind,
        log_state::{HEAD_ROW, Head},
        objects::linked,
        rendition::Rendition,
        stored,
        tables::{LOG, WEBHOOKS},
    },
    system::{
        event_log::segment::{self, Segment},
        history::{HistoryEntry, StoredVersion},
    },
};

const PAGE: usize = 1000;
const AT_ONCE: usize = 16;
/// For rows that may each be large.
const SMALL_PAGE: usize = 16;

type Lines = mpsc::Sender<Result<Vec<DumpLine>>>;

async fn send(lines: &Lines, batch: Vec<DumpLine>) -> Result<()> {
    lines
        .send(Ok(batch))
        .await
        .map_err(|_| Error::unavailable("the backup's reader has gone"))
}

/// A version's content, from which a restore makes its block hashes again. Of a linked file, only those hashes.
fn object_to_keep(version: StoredVersion) -> Option<DumpLine> {
    match linked(&version.object) {
        None => Some(DumpLine::Content {
            object: version.object,
            size: version.content.size,
            sha256: version.content.sha256,
        }),
        Some(_) => version.blake3.map(|_| DumpLine::Text {
            object: Rendition::BlockHashes.object(&version.object),
            stamp: 0,
        }),
    }
}

/// Sends each record that a backup keeps, after the objects that it names.
async fn send_items(lines: &Lines, items: impl IntoIterator<Item = Item>) -> Result<()> {
    let mut batch = Vec::new();
    for item in items {
        match keys::kind(&item.key) {
            KeyKind::Transient => continue,
            KeyKind::Revision => {
                let entry: HistoryEntry = stored::decode(&item.value)?;
                batch.extend(entry.new_version.and_then(object_to_keep));
            }
            KeyKind::Document | KeyKind::Trash => {
                for (object, stamp) in Rendition::stored_objects(&Record::decode(&item.value)?) {
                    batch.push(DumpLine::Text { object, stamp });
                }
            }
            _ => {}
        }
        batch.push(DumpLine::Record(DumpedRecord::of(&item)?));
    }
    send(lines, batch).await
}

impl Backup {
    /// Every record that a backup keeps, and the objects that they name.
    pub async fn dump(&self, actor: &Actor) -> Result<BoxStream<'static, Result<Vec<DumpLine>>>> {
        actor.require(Role::Admin)?;
        self.stores.check_not_restoring().await?;
        self.event_log
            .record(&actor.name, Action::BackedUp, "")
            .await?;
        let backup = self.clone();
        let (lines, mut receiver) = mpsc::channel(4);
        tokio::spawn(async move {
            if let Err(error) = backup.write_dump(&lines).await {
                let _ = lines.send(Err(error)).await;
            }
        });
        Ok(stream::poll_fn(move |context| receiver.poll_recv(context)).boxed())
    }

    /// An object that a dump names, unchecked.
    pub async fn object(&self, actor: &Actor, object: &str) -> Result<ByteStream<'static>> {
        actor.require(Role::Admin)?;
        check_object_name(object)?;
        self.stores
            .objects
            .get(object, None)
            .await?
            .ok_or_else(|| Error::not_found(format!("there is no object {object}")))
    }

    async fn write_dump(&self, lines: &Lines) -> Result<()> {
        self.event_log.seal_everything().await?;
        let snapshot = self.stores.kv.snapshot();
        let start = DumpLine::Start {
            repository: self.stores.identity.id.clone(),
            case_ids: self.stores.identity.case_ids,
            is_snapshot: snapshot.is_some(),
        };
        send(lines, vec![start]).await?;
        match snapshot {
            Some(mut pages) => {
                while let Some(items) = pages.try_next().await? {
                    send_items(lines, items).await?;
                }
            }
            None => self.dump_without_snapshot(lines).await?,
        }
        send(lines, vec![DumpLine::End {}]).await
    }

    /// Webhooks come before the chain, so that none is past its end, and the chain before the records.
    /// Documents are found through their histories, which never move, so none slips past. Idempotency
    /// records come before them and cases after, so that neither names what the dump lacks.
    async fn dump_without_snapshot(&self, lines: &Lines) -> Result<()> {
        let stores = &self.stores;
        self.send_range(lines, WEBHOOKS.scan(PAGE)).await?;
        let mut head = Head::read(stores).await?.value;
        let mut chunks = stream::iter(1..=head.segments).chunks(SMALL_PAGE);
        while let Some(numbers) = chunks.next().await {
            let mut items = Vec::new();
            for key in numbers
                .iter()
                .map(|number| segment::key(&head.log, *number))
            {
                items.extend(
                    stores
                        .read_surely(&key)
                        .await?
                        .map(|value| Item { key, value }),
                );
            }
            send_items(lines, items).await?;
        }

        let passes: [(Keyspace, &[KeyKind]); 4] = [
            (Keyspace::Cases, &[KeyKind::Idempotency]),
            (
                Keyspace::History,
                &[KeyKind::Revision, KeyKind::Trail, KeyKind::Other],
            ),
            (
                Keyspace::Cases,
                &[KeyKind::Case, KeyKind::Trail, KeyKind::Other],
            ),
            (Keyspace::Control, &[KeyKind::Other]),
        ];
        for (keyspace, kinds) in passes {
            let mut position = None;
            loop {
                let mut items = stores.walk(keyspace, &mut position, PAGE).await?;
                items.retain(|item| kinds.contains(&keys::kind(&item.key)));
                self.dump_page(lines, items).await?;
                if position.is_none() {
                    break;
                }
            }
        }

        // Whatever has happened meanwhile goes as unsealed, for the restore to keep or drop.
        self.event_log.catch_up().await?;
        let end = Head::read(stores).await?.value;
        let mut later = Segment::read_from(stores, &end, stored::next(head.segments)?).boxed();
        while let Some(segment) = later.try_next().await? {
            send_items(lines, unsealed(&segment)?).await?;
        }
        head.queue_shards = end.queue_shards;
        let key = LOG.key(HEAD_ROW);
        let value = stored::encode(&head)?;
        send_items(lines, [Item { key, value }]).await
    }

    /// A document is sent whole when its first revision is met, so its later ones are passed over.
    async fn dump_page(&self, lines: &Lines, items: Vec<Item>) -> Result<()> {
        let mut others = Vec::new();
        let mut wholes = Vec::new();
        for item in items {
            match (keys::kind(&item.key), keys::history_owner(&item.key)) {
                (KeyKind::Revision, Some(id)) if item.key == keys::revision(id, 1) => {
                    wholes.push(self.send_document(lines, id).boxed());
                }
                (KeyKind::Revision, _) => {}
                (KeyKind::Case, _) => wholes.push(self.send_case(lines, item).boxed()),
                _ => others.push(item),
            }
        }
        send_items(lines, others).await?;
        stream::iter(wholes).buffered(AT_ONCE).try_collect().await
    }

    async fn send_range(&self, lines: &Lines, scan: Scan) -> Result<()> {
        let mut pages = self.stores.items(scan).try_chunks(SMALL_PAGE);
        while let Some(items) = pages.try_next().await.map_err(|failure| failure.1)? {
            send_items(lines, items).await?;
        }
        Ok(())
    }

    /// The case's record, with its history up to that revision.
    async fn send_case(&self, lines: &Lines, record: Item) -> Result<()> {
        let case: Case = stored::decode(&record.value)?;
        let key = self.stores.case_key(&case.case);
        let newest = keys::case_revision(&key, case.revision);
        let entries = Scan {
            upper: Bound::Included(newest.sort.clone()),
            ..keys::case_revisions(&key, PAGE)
        };
        if case.revision > 1 {
            self.send_range(lines, keys::old_states_before(&newest, SMALL_PAGE))
                .await?;
        }
        self.send_range(lines, entries).await?;
        if case.erasure.is_none() && self.is_marked_for_erasure(&record.key).await? {
            return Err(Error::unavailable(
                "the erasure of a case began while it was copied; back up again",
            ));
        }
        send_items(lines, [record]).await
    }

    async fn is_marked_for_erasure(&self, case: &Key) -> Result<bool> {
        let Some(value) = self.stores.kv.get(case).await? else {
            return Ok(false);
        };
        Ok(stored::decode::<Case>(&value)?.erasure.is_some())
    }

    async fn send_document(&self, lines: &Lines, id: DocumentId) -> Result<()> {
        let attempt = || async {
            let Some((items, newest)) = self.try_read_document(id).await? else {
                return Ok(None);
            };
            if newest.revision > 1 && newest.action != Action::Purged {
                let revision = keys::revision(id, newest.revision);
                self.send_range(lines, keys::old_states_before(&revision, SMALL_PAGE))
                    .await?;
                // Some of those may have been erased, so it must go as purged.
                if self.history.is_purged(id).await? {
                    return Ok(None);
                }
            }
            send_items(lines, items).await.map(Some)
        };
        self.stores.retry(attempt).await
    }

    /// A document's record and history, as they stood together at one moment. `None` if a change came between the reads.
    async fn try_read_document(&self, id: DocumentId) -> Result<Option<(Vec<Item>, HistoryEntry)>> {
        let mut items = self
            .stores
            .scan_fully(keys::revisions(id, usize::MAX))
            .await?;
        let newest: HistoryEntry =
            stored::decode(&items.last().ok_or_else(stored::damaged)?.value)?;
        let Some(lifecycle) = newest.lifecycle() else {
            return Ok(Some((items, newest)));
        };
        let key = lifecycle.key(&self.stores.case_key(&newest.case), id);
        let Some(value) = self.stores.kv.get(&key).await? else {
            return Ok(None);
        };
        if Record::decode(&value)?.document.revision != newest.revision {
            return Ok(None);
        }
        items.push(Item { key, value });
        Ok(Some((items, newest)))
    }
}
