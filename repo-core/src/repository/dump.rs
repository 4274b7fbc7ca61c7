//! Every record that a backup keeps, in a form that no back end has a part in. docs/backup.md describes it.

use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{
    Action, Repository,
    fetch::Shelf,
    history::HistoryEntry,
    objects::{linked, text_object},
};
use crate::{
    Actor, CaseIds, DocumentId, Error, Record, Result, Role,
    content::ByteStream,
    keys::{self, Kind},
    kv::{Item, Key, Keyspace, Page},
    stored,
};

const PAGE: usize = 1000;
const AT_ONCE: usize = 16;

/// One line of a dump.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DumpLine {
    Start {
        repository: String,
        case_ids: CaseIds,
        is_snapshot: bool,
    },
    Record(DumpedRecord),
    /// Content, and what it must hash to.
    Content {
        object: String,
        size: u64,
        sha256: String,
    },
    /// Extracted text. `stamp` changes if the text does.
    Text {
        object: String,
        stamp: u64,
    },
    /// Shows that the dump was not cut short.
    End {},
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DumpedRecord {
    keyspace: String,
    partition: String,
    sort: String,
    format: u8,
    value: String,
}

impl DumpedRecord {
    fn of(Item { key, value }: &Item) -> Result<Self> {
        Ok(Self {
            keyspace: key.keyspace.name().to_owned(),
            partition: hex::encode(&key.partition),
            sort: hex::encode(&key.sort),
            format: value.first().copied().unwrap_or_default(),
            value: String::from_utf8(stored::body(value)?.to_vec())
                .map_err(|_| stored::damaged())?,
        })
    }

    /// Current documents are restored last, so that an index never meets one without its case.
    pub fn is_document(&self) -> bool {
        self.keyspace == Keyspace::Documents.name()
    }

    /// Its JSON is at most about twice as long.
    pub fn size(&self) -> usize {
        self.partition.len() + self.sort.len() + self.value.len()
    }

    pub(super) fn into_item(self) -> Result<Item> {
        let keyspace = Keyspace::ALL
            .iter()
            .find(|keyspace| keyspace.name() == self.keyspace);
        let key = || {
            Some(Key::new(
                *keyspace?,
                hex::decode(&self.partition).ok()?,
                hex::decode(&self.sort).ok()?,
            ))
        };
        let key = key()
            .filter(|key| keys::kind(key) != Kind::Working)
            .ok_or_else(|| Error::invalid("a record's key is not one that a backup holds"))?;
        let value = [&[self.format], self.value.as_bytes()].concat();
        stored::body(&value)?;
        Ok(Item {
            key,
            value: value.into(),
        })
    }
}

type Lines = mpsc::Sender<Result<Vec<DumpLine>>>;

async fn send(lines: &Lines, batch: Vec<DumpLine>) -> Result<()> {
    lines
        .send(Ok(batch))
        .await
        .map_err(|_| Error::unavailable("the backup's reader has gone"))
}

async fn send_items(lines: &Lines, items: impl IntoIterator<Item = Item>) -> Result<()> {
    let mut batch = Vec::new();
    for item in items {
        match keys::kind(&item.key) {
            Kind::Working => continue,
            Kind::Revision => {
                let made = stored::decode::<HistoryEntry>(&item.value)?
                    .made
                    .filter(|made| linked(&made.object).is_none());
                batch.extend(made.map(|made| DumpLine::Content {
                    object: made.object,
                    size: made.content.size,
                    sha256: made.content.sha256,
                }));
            }
            Kind::Document | Kind::Trash => {
                let record = Record::decode(&item.value)?;
                let stamp = record.text_bytes();
                let object = record.state.object;
                batch.extend(object.filter(|_| stamp > 0).map(|object| DumpLine::Text {
                    object: text_object(&object),
                    stamp,
                }));
            }
            _ => {}
        }
        batch.push(DumpLine::Record(DumpedRecord::of(&item)?));
    }
    send(lines, batch).await
}

impl Repository {
    pub async fn dump(&self, actor: &Actor) -> Result<BoxStream<'static, Result<Vec<DumpLine>>>> {
        actor.require(Role::Admin)?;
        self.check_not_restoring().await?;
        let repository = self.clone();
        let (lines, mut receiver) = mpsc::channel(4);
        tokio::spawn(async move {
            if let Err(error) = repository.write_dump(&lines).await {
                let _ = lines.send(Err(error)).await;
            }
        });
        Ok(stream::poll_fn(move |context| receiver.poll_recv(context)).boxed())
    }

    /// An object that a dump names, unchecked.
    pub async fn dumped_object(&self, actor: &Actor, object: &str) -> Result<ByteStream<'static>> {
        actor.require(Role::Admin)?;
        super::restore::check_object_name(object)?;
        self.shared
            .content
            .get(object, None)
            .await?
            .ok_or_else(|| Error::not_found(format!("there is no object {object}")))
    }

    async fn write_dump(&self, lines: &Lines) -> Result<()> {
        let snapshot = self.kv().snapshot();
        let start = DumpLine::Start {
            repository: self.id().to_owned(),
            case_ids: self.case_ids(),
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

    /// Documents are found through their histories, which never move, so none slips past. Claims
    /// come before them and cases after, so that neither names what the dump lacks.
    async fn dump_without_snapshot(&self, lines: &Lines) -> Result<()> {
        let passes: [(Keyspace, &[Kind]); 4] = [
            (Keyspace::Cases, &[Kind::Claim]),
            (Keyspace::History, &[Kind::Revision, Kind::Other]),
            (Keyspace::Cases, &[Kind::Other]),
            (Keyspace::Control, &[Kind::Other]),
        ];
        for (keyspace, kinds) in passes {
            let mut place = None;
            loop {
                let wanted = self
                    .walk(keyspace, &mut place, PAGE)
                    .await?
                    .into_iter()
                    .filter(|item| kinds.contains(&keys::kind(&item.key)));
                let (revisions, others): (Vec<_>, Vec<_>) =
                    wanted.partition(|item| keys::kind(&item.key) == Kind::Revision);
                send_items(lines, others).await?;
                let firsts = revisions.iter().filter_map(|item| {
                    keys::history_owner(&item.key).filter(|id| item.key == keys::revision(*id, 1))
                });
                let mut documents =
                    stream::iter(firsts.map(|id| self.whole_document(id)).collect::<Vec<_>>())
                        .buffered(AT_ONCE);
                while let Some(items) = documents.try_next().await? {
                    send_items(lines, items).await?;
                }
                if place.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// A document's record and history, as they stood together at one moment.
    async fn whole_document(&self, id: DocumentId) -> Result<Vec<Item>> {
        let mut attempt = 0;
        loop {
            let mut items = self.scan_fully(keys::revisions(id, usize::MAX)).await?;
            let newest: HistoryEntry =
                stored::decode(&items.last().ok_or_else(stored::damaged)?.value)?;
            if newest.action == Action::Purged {
                return Ok(items);
            }
            let key = if newest.is_current() {
                Shelf::Current
            } else {
                Shelf::Trash
            }
            .key(&self.case_key(&newest.case), id);
            if let Some(value) = self.kv().get(&key).await?
                && Record::decode(&value)?.document.revision == newest.revision
            {
                items.push(Item { key, value });
                return Ok(items);
            }
            self.contend(&mut attempt).await?;
        }
    }

    /// The next page of a whole keyspace. `place` is `None` at the start, and again at the end.
    pub(super) async fn walk(
        &self,
        keyspace: Keyspace,
        place: &mut Option<Place>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        let (mut groups, cursor) = match place.take() {
            Some(place) => place,
            None => (
                self.kv()
                    .split(keyspace, u64::from(u32::MAX) << 8)
                    .await?
                    .groups,
                None,
            ),
        };
        let Some(group) = groups.last() else {
            return Ok(Vec::new());
        };
        self.pace().give_way().await;
        let Page { items, next } = self
            .kv()
            .scan_group(keyspace, group, cursor.as_deref(), limit)
            .await?;
        groups.pop_if(|_| next.is_none());
        *place = (!groups.is_empty()).then_some((groups, next));
        Ok(items)
    }
}

/// The groups that are left, and how far the last of them has been read.
pub(super) type Place = (Vec<Vec<u8>>, Option<Vec<u8>>);
