//! The repository as an index's source: what the follower and the crawler read, unguarded by roles.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::{StreamExt, TryStreamExt, stream};

use super::history::{History, HistoryEntry};
use crate::{
    CaseKey, DocumentId, Outbox, OutboxEntry, Queue, Record, Result,
    kv::{Expect, Keyspace, Page, Split, Write},
    limits,
    model::case::CaseHead,
    storage::{keys, reads::KEYS_AT_ONCE, stored, stores::Stores},
};

/// Where a document stands, for an outbox entry about it.
#[derive(Clone, Debug)]
pub enum Current {
    /// It is a current document, with this record.
    Present(Box<Record>),
    /// It is deleted or purged, or was never stored, so no index should hold it.
    Gone {
        /// The sequence at which to remove its index entry.
        sequence: u64,
    },
    /// The store shows less than the entry tells of, as it can in the middle of a commit.
    NotYet,
}

/// A page of the records in one group of a crawl.
#[derive(Debug)]
#[non_exhaustive]
pub struct GroupPage {
    /// Records of current documents.
    pub records: Vec<Record>,
    /// The cursor of the next page. Only its absence ends the group.
    pub next: Option<Vec<u8>>,
}

impl GroupPage {
    fn decode(page: Page) -> Result<Self> {
        let mut records = Vec::with_capacity(page.items.len());
        for item in &page.items {
            records.push(Record::decode(&item.value)?);
        }
        Ok(Self {
            records,
            next: page.next,
        })
    }
}

impl Current {
    /// Allows for a store that does not yet show all that `entry` tells of.
    fn given(self, entry: &OutboxEntry) -> Self {
        match self {
            Self::Present(record) if record.sequence() < entry.sequence => Self::NotYet,
            Self::Gone { sequence } if entry.gone => Self::Gone {
                sequence: sequence.max(entry.sequence),
            },
            Self::Gone { sequence } if sequence < entry.sequence => Self::NotYet,
            state => state,
        }
    }
}

pub(crate) const REINDEX_PAGE: usize = 1000;
const REINDEXED_AT_ONCE: usize = 32;

/// Every record, whoever may see it, for the follower and the crawler to index.
#[derive(Clone)]
pub struct IndexSource {
    pub(super) stores: Arc<Stores>,
    history: History,
    pub(super) outbox: Outbox,
}

impl IndexSource {
    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
            history: History::new(stores),
            outbox: Outbox::new(stores),
        }
    }

    /// Divides all current documents into groups, without reading them.
    pub async fn plan_groups(&self, documents_each: u64) -> Result<Split> {
        self.stores
            .kv
            .split(Keyspace::Documents, documents_each)
            .await
    }

    /// A page of a group from [`Self::plan_groups`]. `cursor` is the `next` of the page before.
    pub async fn read_group(
        &self,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<GroupPage> {
        GroupPage::decode(
            self.stores
                .kv
                .scan_group(Keyspace::Documents, group, cursor, limit)
                .await?,
        )
    }

    /// The records at these addresses, where they are current documents.
    pub async fn records(
        &self,
        addresses: &[(CaseKey, DocumentId)],
    ) -> Result<Vec<Option<Record>>> {
        let keys: Vec<_> = addresses
            .iter()
            .map(|(case, id)| keys::document(case, *id))
            .collect();
        self.stores
            .kv
            .get_many(&keys)
            .await?
            .iter()
            .map(|raw| raw.as_deref().map(Record::decode).transpose())
            .collect()
    }

    /// Whether each address holds a current document.
    pub async fn are_current(&self, addresses: &[(CaseKey, DocumentId)]) -> Result<Vec<bool>> {
        let keys: Vec<_> = addresses
            .iter()
            .map(|(case, id)| keys::document(case, *id))
            .collect();
        Ok(self
            .stores
            .read_each(&keys, |_, _| Ok(()))
            .await?
            .iter()
            .map(Option::is_some)
            .collect())
    }

    /// The present state of each entry's document, in order.
    pub async fn current(&self, entries: &[OutboxEntry]) -> Result<Vec<Current>> {
        self.current_up_to(entries, usize::MAX).await
    }

    /// As [`Self::current`], but it stops early, with at least one answer, once the records would fill a page.
    pub async fn current_page(&self, entries: &[OutboxEntry]) -> Result<Vec<Current>> {
        self.current_up_to(entries, limits::PAGE_BYTES).await
    }

    async fn current_up_to(
        &self,
        entries: &[OutboxEntry],
        max_bytes: usize,
    ) -> Result<Vec<Current>> {
        let mut states = Vec::with_capacity(entries.len());
        let mut bytes = 0;
        for chunk in entries.chunks(KEYS_AT_ONCE) {
            let keys: Vec<_> = chunk
                .iter()
                .map(|entry| keys::document(&entry.case, entry.id))
                .collect();
            let values = self.stores.kv.get_many(&keys).await?;
            for (entry, raw) in chunk.iter().zip(values) {
                let state = match raw {
                    Some(raw) => Current::Present(Box::new(Record::decode(&raw)?)),
                    None => self.trace(entry.id).await?,
                };
                if let Current::Present(record) = &state {
                    bytes += record.weight();
                }
                states.push(state.given(entry));
                if bytes >= max_bytes {
                    return Ok(states);
                }
            }
        }
        Ok(states)
    }

    /// The groups of those of these cases that have any.
    pub async fn case_groups(
        &self,
        cases: BTreeSet<CaseKey>,
    ) -> Result<HashMap<CaseKey, Vec<String>>> {
        let keys: Vec<_> = cases.iter().map(keys::case).collect();
        let heads = self
            .stores
            .read_each(&keys, |_, raw| stored::decode::<CaseHead>(&raw))
            .await?;
        let mut groups = HashMap::new();
        for (case, head) in cases.into_iter().zip(heads) {
            if let Some(head) = head
                && !head.groups.is_empty()
            {
                groups.insert(case, head.groups);
            }
        }
        Ok(groups)
    }

    /// Has every index take a document afresh, or drop it if it is gone, by raising its sequence
    /// past its own and past `above`. It is no revision. With [the ID of a case](DocumentId::of_case), it is
    /// the case's own entry that they take afresh.
    pub async fn reindex(&self, case: &CaseKey, id: DocumentId, above: u64) -> Result<()> {
        if id.is_of_case() {
            return self.reindex_case_entry(case, above).await;
        }
        self.stores
            .retry(|| self.try_reindex(case, id, above))
            .await
    }

    async fn try_reindex(&self, case: &CaseKey, id: DocumentId, above: u64) -> Result<Option<()>> {
        let newest = self.history.newest(id).await?;
        let case = match &newest {
            Some(newest) => self.stores.case_key(&newest.case),
            None => case.clone(),
        };
        let is_current = newest.as_ref().is_some_and(HistoryEntry::is_current);
        let revision = newest.as_ref().map_or(0, |newest| newest.revision);
        let sequence = newest.as_ref().map_or(0, |newest| newest.sequence);

        let mut entry = OutboxEntry::new(&case, id, sequence.max(above).saturating_add(1));
        entry.gone = !is_current;
        // Without this a restore could slip in at the very sequence that the entry erases.
        let no_later_revision =
            Write::check(keys::revision(id, stored::next(revision)?), Expect::Absent);

        let key = if is_current {
            keys::document(&case, id)
        } else {
            keys::trash(&case, id)
        };
        let record_write = match self.stores.kv.get(&key).await? {
            Some(raw) => {
                let mut record = Record::decode(&raw)?;
                entry.sequence = entry.sequence.max(stored::next(record.sequence())?);
                record.state.sequence = entry.sequence;
                Write::put(key, record.encode()?).expecting(Expect::Value(raw))
            }
            None if is_current => return Ok(None),
            // It looks purged, as it also does halfway through a delete.
            None => Write::check(key, Expect::Absent),
        };

        let writes = vec![
            no_later_revision,
            record_write,
            self.outbox.entry_write(&Queue::Bulk, &entry)?,
        ];
        Ok(self.stores.commit(writes).await?.then_some(()))
    }

    /// Queues a page of a case's documents for every index. It gives their number and the next cursor.
    pub async fn reindex_case(
        &self,
        case: &CaseKey,
        cursor: Option<Vec<u8>>,
    ) -> Result<(usize, Option<Vec<u8>>)> {
        self.reindex_page(case, cursor, REINDEX_PAGE).await
    }

    pub(crate) async fn reindex_page(
        &self,
        case: &CaseKey,
        cursor: Option<Vec<u8>>,
        limit: usize,
    ) -> Result<(usize, Option<Vec<u8>>)> {
        let page = self
            .stores
            .kv
            .scan(&keys::documents(case, limit).resumed(cursor))
            .await?;
        let mut commits = Vec::new();
        for item in &page.items {
            commits.push(self.reindex(case, keys::document_id_in(&item.key)?, 0));
        }
        let at_once = (REINDEXED_AT_ONCE * limit).div_ceil(REINDEX_PAGE);
        stream::iter(commits)
            .buffer_unordered(at_once)
            .try_collect::<()>()
            .await?;
        Ok((page.items.len(), page.next))
    }

    /// Finds a document through its history. One that never existed is gone at sequence 0.
    pub async fn trace(&self, id: DocumentId) -> Result<Current> {
        let Some(entry) = self.history.newest(id).await? else {
            return Ok(Current::Gone { sequence: 0 });
        };
        if !entry.is_current() {
            return Ok(Current::Gone {
                sequence: entry.sequence,
            });
        }
        let record = self
            .records(&[(self.stores.case_key(&entry.case), id)])
            .await?
            .pop()
            .flatten();
        Ok(record.map_or(Current::NotYet, |record| Current::Present(Box::new(record))))
    }
}
