//! From records to index entries: the one path by which the follower and the crawler write.

use std::collections::HashMap;

use casestore_core::{
    CaseIds, CaseKey, Current, ErrorKind, Note, QueuedNote, Record, Result, Text,
    query::{Field, Filter, Searchable},
};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    Generation, Indexes,
    engine::{Entry, SearchIndex},
};

/// Bounds how long one write keeps others from the index.
const RECORDS_AT_ONCE: usize = 250;

/// Fewer entries than this are made on the spot, without a trip to another thread.
const INLINE_ENTRIES: usize = 32;

const TEXT_BYTES_AT_ONCE: u64 = 4 * 1024 * 1024;
const TEXTS_AT_ONCE: usize = 8;

/// Records on their way to an index, with a place for the text of each that needs it.
#[derive(Default)]
pub struct Batch {
    records: Vec<(Record, Option<Text>)>,
    text_bytes: u64,
}

impl Batch {
    pub fn has_text(&self) -> bool {
        self.text_bytes > 0
    }
}

/// What an index takes of a document.
pub(crate) struct Selection {
    filter: Filter,
    attributes: Option<Vec<Field>>,
    case_ids: CaseIds,
}

impl Selection {
    pub fn of(generation: &Generation, case_ids: CaseIds) -> Result<Self> {
        Ok(Self {
            filter: generation.filter(case_ids)?,
            attributes: generation.attributes(),
            case_ids,
        })
    }

    pub fn takes(&self, record: &Record) -> bool {
        self.filter == Filter::EVERYTHING
            || self
                .filter
                .matches(&Searchable::of_record(record, self.case_ids, |_| true))
    }

    fn entry(
        &self,
        record: &Record,
        text: Option<&Text>,
        case_groups: &HashMap<CaseKey, Vec<String>>,
    ) -> Option<Entry> {
        let document = &record.document;
        let is_wanted = |field: &Field| {
            self.attributes
                .as_ref()
                .is_none_or(|wanted| wanted.contains(field))
        };
        let body = self
            .takes(record)
            .then(|| Searchable::of_record(record, self.case_ids, is_wanted));
        let mut body = body.map(|body| {
            text.into_iter()
                .fold(body, |body, text| body.with_text(text, self.case_ids))
        });
        let case = self.case_ids.key(&document.case);
        body.iter_mut().for_each(|body| {
            body.restrict(
                case_groups.get(&case).map_or(&[], Vec::as_slice),
                &document.groups,
            )
        });
        // A document that was left out from its first sequence on has no entry to erase.
        (body.is_some() || record.sequence() > 1).then(|| Entry {
            id: document.id,
            case,
            sequence: record.sequence(),
            body,
        })
    }
}

impl Indexes {
    /// Writes these records' entries. They are durable once the caller commits `index`.
    async fn write_records(
        &self,
        generation: &Generation,
        index: &dyn SearchIndex,
        records: Vec<Record>,
    ) -> Result<()> {
        for batch in self.batches(generation, records)? {
            self.write_batch(generation, index, self.read_texts(batch).await?)
                .await?;
        }
        Ok(())
    }

    /// Divides records so that no batch's texts take much memory.
    pub fn batches(&self, generation: &Generation, records: Vec<Record>) -> Result<Vec<Batch>> {
        let selection = Selection::of(generation, self.repository().case_ids())?;
        let mut batches: Vec<Batch> = Vec::new();
        for record in records {
            let has_text =
                generation.definition.text && record.text_bytes() > 0 && selection.takes(&record);
            if batches
                .last()
                .is_none_or(|batch| batch.text_bytes >= TEXT_BYTES_AT_ONCE)
            {
                batches.push(Batch::default());
            }
            if let Some(batch) = batches.last_mut() {
                batch.text_bytes += if has_text {
                    record.text_bytes().min(TEXT_BYTES_AT_ONCE)
                } else {
                    0
                };
                batch.records.push((record, has_text.then(Text::default)));
            }
        }
        Ok(batches)
    }

    pub async fn read_texts(&self, mut batch: Batch) -> Result<Batch> {
        let read = async |(record, text): &mut (Record, Option<Text>)| {
            self.repository()
                .stored_text(record)
                .await
                .map(|stored| *text = stored)
        };
        let reads: Vec<_> = batch
            .records
            .iter_mut()
            .filter(|(_, text)| text.is_some())
            .map(read)
            .collect();
        stream::iter(reads)
            .buffer_unordered(TEXTS_AT_ONCE)
            .try_collect::<()>()
            .await?;
        Ok(batch)
    }

    /// The entries are durable once the caller commits `index`.
    pub async fn write_batch(
        &self,
        generation: &Generation,
        index: &dyn SearchIndex,
        batch: Batch,
    ) -> Result<()> {
        let selection = Selection::of(generation, self.repository().case_ids())?;
        // Read after the records: a change of groups raises their sequences only once it has committed.
        let groups = self
            .repository()
            .case_groups(
                batch
                    .records
                    .iter()
                    .map(|(record, _)| self.repository().case_key(&record.document.case))
                    .collect(),
            )
            .await?;
        let is_small = batch.records.len() < INLINE_ENTRIES && !batch.has_text();
        let make = move || {
            batch
                .records
                .into_iter()
                .filter_map(|(record, text)| selection.entry(&record, text.as_ref(), &groups))
                .collect::<Vec<_>>()
        };
        let entries = if is_small {
            make()
        } else {
            tokio::task::spawn_blocking(make).await?
        };
        self.write_entries(generation, index, entries).await
    }

    async fn write_entries(
        &self,
        generation: &Generation,
        index: &dyn SearchIndex,
        entries: Vec<Entry>,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let tombstones: Vec<_> = entries
            .iter()
            .map(|entry| Entry {
                case: entry.case.clone(),
                body: None,
                ..*entry
            })
            .collect();
        for refusal in index.write(entries).await? {
            let Some(tombstone) = tombstones
                .iter()
                .find(|entry| entry.id == refusal.id)
                .cloned()
            else {
                continue;
            };
            self.set_aside(generation, &tombstone, refusal.reason)
                .await?;
            // An older entry would go on answering for it.
            index.write(vec![tombstone]).await?;
        }
        Ok(())
    }

    /// Brings a generation up to these notes, durably. It returns those that must be tried again.
    pub(crate) async fn deliver(
        &self,
        generation: &Generation,
        notes: &[QueuedNote],
    ) -> Result<Vec<QueuedNote>> {
        let index = self.engine()?.open(&generation.name).await?;
        let mut left = Vec::new();
        let mut rest = notes;
        while !rest.is_empty() {
            let states = self
                .states(&rest[..rest.len().min(RECORDS_AT_ONCE)])
                .await?;
            let chunk;
            (chunk, rest) = rest.split_at(states.len());
            let mut records = Vec::new();
            let mut tombstones = Vec::new();
            for (queued, state) in chunk.iter().zip(states) {
                match state {
                    Some(Current::Present(record)) => records.push(*record),
                    Some(Current::Gone { sequence }) => {
                        tombstones.push(Entry {
                            id: queued.note.id,
                            case: queued.note.case.clone(),
                            sequence,
                            body: None,
                        });
                    }
                    Some(Current::NotYet) => left.push(queued.clone()),
                    None => {}
                }
            }
            self.write_records(generation, index.as_ref(), records)
                .await?;
            self.write_entries(generation, index.as_ref(), tombstones)
                .await?;
        }
        index.commit().await?;
        Ok(left)
    }

    /// Those of the first few notes. `None` is a damaged record, which must not hold up every change behind it.
    async fn states(&self, notes: &[QueuedNote]) -> Result<Vec<Option<Current>>> {
        let notes: Vec<Note> = notes.iter().map(|queued| queued.note.clone()).collect();
        match self.repository().current_page(&notes).await {
            Err(error) if error.kind() == ErrorKind::Damaged => {}
            states => return Ok(states?.into_iter().map(Some).collect()),
        }
        let mut states = Vec::new();
        for note in notes.chunks(1).take(INLINE_ENTRIES) {
            states.push(match self.repository().current(note).await {
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    tracing::error!(%error, document = %note[0].id, "a document cannot be indexed");
                    None
                }
                state => state?.pop(),
            });
        }
        Ok(states)
    }
}
