//! The repository as an index's source: what the follower and the crawler read, unguarded by roles.

use super::{Lane, Note, Repository, bounded::KEYS_AT_ONCE, fetch::Shelf};
use crate::stored;
use crate::{
    CaseKey, DocumentId, Record, Result, keys,
    kv::{Expect, Keyspace, Page, Split, Write},
    limits,
};

/// Where a document stands, for a note about it.
#[derive(Clone, Debug)]
pub enum Current {
    Present(Box<Record>),
    Gone {
        sequence: u64,
    },
    /// The store shows less than the note tells of, as it can in the middle of a commit.
    NotYet,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct GroupPage {
    pub records: Vec<Record>,
    pub next: Option<Vec<u8>>,
}

impl GroupPage {
    fn decode(page: Page) -> Result<Self> {
        Ok(Self {
            records: page
                .items
                .iter()
                .map(|item| Record::decode(&item.value))
                .collect::<Result<_>>()?,
            next: page.next,
        })
    }
}

impl Repository {
    /// Divides all current documents into groups, without reading them.
    pub async fn plan_groups(&self, documents_each: u64) -> Result<Split> {
        self.kv().split(Keyspace::Documents, documents_each).await
    }

    pub async fn read_group(
        &self,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<GroupPage> {
        GroupPage::decode(
            self.kv()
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
        self.kv()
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
            .read_each(&keys, |_, _| Ok(()))
            .await?
            .iter()
            .map(Option::is_some)
            .collect())
    }

    pub async fn current(&self, notes: &[Note]) -> Result<Vec<Current>> {
        self.current_up_to(notes, usize::MAX).await
    }

    /// As [`Self::current`], but it stops early, with at least one answer, once the records would fill a page.
    pub async fn current_page(&self, notes: &[Note]) -> Result<Vec<Current>> {
        self.current_up_to(notes, limits::PAGE_BYTES).await
    }

    async fn current_up_to(&self, notes: &[Note], most_bytes: usize) -> Result<Vec<Current>> {
        let mut states = Vec::with_capacity(notes.len());
        let mut bytes = 0;
        for chunk in notes.chunks(KEYS_AT_ONCE) {
            let keys: Vec<_> = chunk
                .iter()
                .map(|note| keys::document(&note.case, note.id))
                .collect();
            for (note, raw) in chunk.iter().zip(self.kv().get_many(&keys).await?) {
                let state = match raw {
                    Some(raw) => Current::Present(Box::new(Record::decode(&raw)?)),
                    None => self.trace(note.id).await?,
                };
                if let Current::Present(record) = &state {
                    bytes += record.weight();
                }
                states.push(match state {
                    Current::Present(record) if record.sequence() < note.sequence => {
                        Current::NotYet
                    }
                    Current::Gone { sequence } if note.gone => Current::Gone {
                        sequence: sequence.max(note.sequence),
                    },
                    Current::Gone { sequence } if sequence < note.sequence => Current::NotYet,
                    state => state,
                });
                if bytes >= most_bytes {
                    return Ok(states);
                }
            }
        }
        Ok(states)
    }

    /// Finds a document through its history. One that never existed is gone at sequence 0.
    pub async fn trace(&self, id: DocumentId) -> Result<Current> {
        let Some(entry) = self.newest_history(id).await? else {
            return Ok(Current::Gone { sequence: 0 });
        };
        if !entry.is_current() {
            return Ok(Current::Gone {
                sequence: entry.sequence,
            });
        }
        let record = self
            .records(&[(self.case_key(&entry.case), id)])
            .await?
            .pop()
            .flatten();
        Ok(record.map_or(Current::NotYet, |record| Current::Present(Box::new(record))))
    }

    /// Has every index take a document afresh, or drop it if it is gone, by raising its sequence
    /// past its own and past `above`. It is no revision.
    pub async fn touch(&self, case: &CaseKey, id: DocumentId, above: u64) -> Result<()> {
        let mut attempt = 0;
        loop {
            let newest = self.newest_history(id).await?;
            let case = newest
                .as_ref()
                .map_or_else(|| case.clone(), |entry| self.case_key(&entry.case));
            let shelf = if newest.as_ref().is_some_and(|entry| entry.is_current()) {
                Shelf::Current
            } else {
                Shelf::Trash
            };
            let (revision, sequence) =
                newest.map_or((0, 0), |entry| (entry.revision, entry.sequence));
            let mut note = Note {
                gone: shelf == Shelf::Trash,
                ..Note::new(&case, id, sequence.max(above).saturating_add(1))
            };
            // Without this a restore could slip in at the very sequence that the note erases.
            let mut writes = vec![Write::check(
                keys::revision(id, stored::next(revision)?),
                Expect::Absent,
            )];
            if let Some(raw) = self.kv().get(&shelf.key(&case, id)).await? {
                let mut record = Record::decode(&raw)?;
                note.sequence = note.sequence.max(stored::next(record.sequence())?);
                record.state.sequence = note.sequence;
                writes.push(
                    Write::put(shelf.key(&case, id), record.encode()?)
                        .expecting(Expect::Value(raw)),
                );
            } else if shelf == Shelf::Current {
                self.contend(&mut attempt).await?;
                continue;
            } else {
                // It looks purged, as it also does halfway through a delete.
                writes.push(Write::check(shelf.key(&case, id), Expect::Absent));
            }
            writes.push(self.note_write(&Lane::Bulk, &note)?);
            if self.commit_one(writes).await? {
                return Ok(());
            }
            self.contend(&mut attempt).await?;
        }
    }
}
