//! Reading out every record that a backup keeps.

use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use tokio::sync::mpsc;

use super::lines::check_object_name;
use crate::{
    Actor, Backup, DocumentId, DumpLine, DumpedRecord, Error, Record, Result, Role,
    content::ByteStream,
    kv::{Item, Keyspace},
    storage::{keys, keys::KeyKind, objects::linked, rendition::Rendition, stored},
    system::history::HistoryEntry,
};

const PAGE: usize = 1000;
const AT_ONCE: usize = 16;

type Lines = mpsc::Sender<Result<Vec<DumpLine>>>;

async fn send(lines: &Lines, batch: Vec<DumpLine>) -> Result<()> {
    lines
        .send(Ok(batch))
        .await
        .map_err(|_| Error::unavailable("the backup's reader has gone"))
}

/// Sends each record that a backup keeps, after the objects that it names.
async fn send_items(lines: &Lines, items: impl IntoIterator<Item = Item>) -> Result<()> {
    let mut batch = Vec::new();
    for item in items {
        match keys::kind(&item.key) {
            KeyKind::Transient => continue,
            KeyKind::Revision => {
                let entry: HistoryEntry = stored::decode(&item.value)?;
                if let Some(version) = entry.new_version
                    && linked(&version.object).is_none()
                {
                    batch.push(DumpLine::Content {
                        object: version.object,
                        size: version.content.size,
                        sha256: version.content.sha256,
                    });
                }
            }
            KeyKind::Document | KeyKind::Trash => {
                for (object, stamp) in Rendition::stored_objects(&Record::decode(&item.value)?) {
                    batch.push(DumpLine::Text { object, stamp });
                }
            }
            KeyKind::Case | KeyKind::Idempotency | KeyKind::Other => {}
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

    /// Documents are found through their histories, which never move, so none slips past. Idempotency
    /// records come before them and cases after, so that neither names what the dump lacks.
    async fn dump_without_snapshot(&self, lines: &Lines) -> Result<()> {
        let passes: [(Keyspace, &[KeyKind]); 4] = [
            (Keyspace::Cases, &[KeyKind::Idempotency]),
            (Keyspace::History, &[KeyKind::Revision, KeyKind::Other]),
            (Keyspace::Cases, &[KeyKind::Case, KeyKind::Other]),
            (Keyspace::Control, &[KeyKind::Other]),
        ];
        for (keyspace, kinds) in passes {
            let mut position = None;
            loop {
                let mut items = self.stores.walk(keyspace, &mut position, PAGE).await?;
                items.retain(|item| kinds.contains(&keys::kind(&item.key)));
                self.dump_page(lines, items).await?;
                if position.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// A document is sent whole when its first revision is met, so its later ones are passed over.
    async fn dump_page(&self, lines: &Lines, items: Vec<Item>) -> Result<()> {
        let mut others = Vec::new();
        let mut documents = Vec::new();
        for item in items {
            if keys::kind(&item.key) != KeyKind::Revision {
                others.push(item);
            } else if let Some(id) = keys::history_owner(&item.key)
                && item.key == keys::revision(id, 1)
            {
                documents.push(self.read_document(id));
            }
        }
        send_items(lines, others).await?;
        let mut documents = stream::iter(documents).buffered(AT_ONCE);
        while let Some(items) = documents.try_next().await? {
            send_items(lines, items).await?;
        }
        Ok(())
    }

    async fn read_document(&self, id: DocumentId) -> Result<Vec<Item>> {
        self.stores.retry(|| self.try_read_document(id)).await
    }

    /// A document's record and history, as they stood together at one moment. `None` if a change came between the reads.
    async fn try_read_document(&self, id: DocumentId) -> Result<Option<Vec<Item>>> {
        let mut items = self
            .stores
            .scan_fully(keys::revisions(id, usize::MAX))
            .await?;
        let newest: HistoryEntry =
            stored::decode(&items.last().ok_or_else(stored::damaged)?.value)?;
        let Some(lifecycle) = newest.lifecycle() else {
            return Ok(Some(items));
        };
        let key = lifecycle.key(&self.stores.case_key(&newest.case), id);
        let Some(value) = self.stores.kv.get(&key).await? else {
            return Ok(None);
        };
        if Record::decode(&value)?.document.revision != newest.revision {
            return Ok(None);
        }
        items.push(Item { key, value });
        Ok(Some(items))
    }
}
