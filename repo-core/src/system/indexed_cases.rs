//! Cases as an index's source: for their own entries, and for those of their documents.

use std::collections::HashMap;

use crate::{
    Case, CaseKey, DocumentId, IndexSource, OutboxEntry, Queue, Record, Result,
    kv::{Expect, Write},
    limits,
    storage::{directory, keys, reads::KEYS_AT_ONCE, stored},
};

/// At the limit of a case's metadata, this many take 6 MB.
const CASES_AT_ONCE: usize = KEYS_AT_ONCE / 2;

/// What an index should hold for a case.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IndexedCase {
    /// Which case it is.
    pub key: CaseKey,
    /// `None` if it is erased, or was never started.
    pub case: Option<Case>,
    /// That of its record, or 0 if it has none.
    pub revision: u64,
    /// Rises whenever its index entry must change.
    pub sequence: u64,
}

impl IndexedCase {
    /// The most that [`IndexSource::cases`] should be asked for at once.
    pub const PAGE: usize = CASES_AT_ONCE;

    /// The ID of its index entry.
    pub fn id(&self) -> DocumentId {
        DocumentId::of_case(&self.key)
    }
}

impl IndexSource {
    /// Divides all cases into at most this many groups, without reading them.
    pub fn plan_case_groups(&self, count: usize) -> Vec<Vec<u8>> {
        let count = count.clamp(1, keys::DIRECTORY_SHARDS.into());
        let shards_from = |first| {
            (0..keys::DIRECTORY_SHARDS)
                .skip(first)
                .step_by(count)
                .collect()
        };
        (0..count).map(shards_from).collect()
    }

    /// A page of a group from [`Self::plan_case_groups`], and the cursor of the next unless it is the last.
    pub async fn read_case_group(
        &self,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<(Vec<CaseKey>, Option<Vec<u8>>)> {
        // A group is a list of the directory's shards, and a cursor is a shard and then a key in it.
        let (first, after) = cursor.and_then(<[u8]>::split_first).unwrap_or((&0, &[]));
        let mut cases = Vec::new();
        for shard in group.iter().filter(|shard| *shard >= first) {
            let after = (shard == first && !after.is_empty()).then(|| after.to_vec());
            let scan = keys::directory(*shard, limit - cases.len()).resumed(after);
            for item in self.stores.scan_fully(scan).await? {
                cases.push(directory::case_of(&item)?);
                if cases.len() == limit {
                    return Ok((cases, Some([&[*shard], &item.key.sort[..]].concat())));
                }
            }
        }
        Ok((cases, None))
    }

    /// The present state of each of these cases, in order.
    pub async fn cases(&self, cases: &[CaseKey]) -> Result<Vec<IndexedCase>> {
        let offset_keys: Vec<_> = cases.iter().map(keys::sequence_offset).collect();
        let decode = |_, raw: bytes::Bytes| stored::decode::<u64>(&raw);
        let offsets = self.stores.read_each(&offset_keys, decode).await?;
        let records = self.stores.cases(cases).await?;

        let mut states = Vec::with_capacity(cases.len());
        for ((key, record), offset) in cases.iter().zip(records).zip(offsets) {
            let revision = record.as_ref().map_or(0, |case| case.revision);
            states.push(IndexedCase {
                key: key.clone(),
                case: record.filter(|case| !case.is_erased()),
                revision,
                sequence: revision.saturating_add(offset.unwrap_or(0)),
            });
        }
        Ok(states)
    }

    /// Those of these cases that the directory does not have.
    pub async fn unknown_cases(&self, mut cases: Vec<CaseKey>) -> Result<Vec<CaseKey>> {
        let keys: Vec<_> = cases.iter().map(keys::directory_entry).collect();
        let mut entries = self
            .stores
            .read_each(&keys, |_, _| Ok(()))
            .await?
            .into_iter();
        cases.retain(|_| entries.next().flatten().is_none());
        Ok(cases)
    }

    /// The cases of the first few records, and how many records that is. Each record's entry will hold a copy
    /// of its case's fields, so it stops once those copies would fill a page.
    pub async fn cases_of<'a>(
        &self,
        records: impl Iterator<Item = &'a Record>,
    ) -> Result<(HashMap<CaseKey, Case>, usize)> {
        let owners: Vec<_> = records
            .map(|record| self.stores.case_key(&record.document.case))
            .collect();
        let mut cases = HashMap::new();
        let mut sizes = HashMap::<&CaseKey, usize>::new();
        let mut bytes = 0;
        for (position, owner) in owners.iter().enumerate() {
            if !sizes.contains_key(owner) {
                let mut unread: Vec<_> = owners[position..].iter().take(KEYS_AT_ONCE).collect();
                unread.sort_unstable();
                unread.dedup();
                unread.retain(|case| !sizes.contains_key(case));
                let keys: Vec<_> = unread.iter().map(|case| keys::case(case)).collect();
                let values = self.stores.kv.get_many(&keys).await?;
                for (case, raw) in unread.into_iter().zip(values) {
                    sizes.insert(case, raw.as_ref().map_or(0, |raw| raw.len()));
                    if let Some(raw) = raw {
                        cases.insert(case.clone(), stored::decode(&raw)?);
                    }
                }
            }
            bytes += sizes.get(owner).copied().unwrap_or(0);
            if bytes >= limits::PAGE_BYTES {
                return Ok((cases, position + 1));
            }
        }
        Ok((cases, owners.len()))
    }

    /// Has the indexes take a case's own entry afresh, by raising its sequence past its own and past `above`.
    pub(super) async fn reindex_case_entry(&self, case: &CaseKey, above: u64) -> Result<()> {
        let key = keys::sequence_offset(case);
        let attempt = || async {
            let raw = self.stores.kv.get(&key).await?;
            let offset: u64 = raw.as_deref().map_or(Ok(0), stored::decode)?;
            let record = self.stores.cases(std::slice::from_ref(case)).await?.pop();
            let revision = record.flatten().map_or(0, |case| case.revision);

            let offset = stored::next(offset.max(above.saturating_sub(revision)))?;
            let unchanged = raw.map_or(Expect::Absent, Expect::Value);
            let entry = OutboxEntry::of_case(case, revision);
            let writes = vec![
                Write::put(key.clone(), stored::encode(&offset)?).expecting(unchanged),
                self.outbox.entry_write(&Queue::Bulk, &entry)?,
            ];
            Ok(self.stores.commit(writes).await?.then_some(()))
        };
        self.stores.retry(attempt).await
    }

    /// A read can show what came with a change before it shows the case's record.
    pub async fn case_has_reached(&self, case: &CaseKey, revision: u64) -> Result<bool> {
        let record = self.stores.cases(std::slice::from_ref(case)).await?.pop();
        Ok(record
            .flatten()
            .is_some_and(|case| case.revision >= revision))
    }
}
