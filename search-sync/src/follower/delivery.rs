//! From records to index entries: the one path by which the follower and the crawler write.

use std::sync::Arc;

use casestore_core::{Current, ErrorKind, OutboxEntry, QueuedEntry, Record, Result, Text};
use futures::{StreamExt, TryStreamExt, stream};

use super::selection::Selection;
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
    /// Whether any of its records needs its text read.
    pub fn has_text(&self) -> bool {
        self.text_bytes > 0
    }
}

fn record_of((record, _): &(Record, Option<Text>)) -> &Record {
    record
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
        let selection = Selection::of(generation, self.repository())?;
        let mut batches = Vec::new();
        let mut batch = Batch::default();
        batch.records.reserve(records.len());
        for record in records {
            let has_words = record.text_bytes() > 0 || record.may_have_notes();
            let has_text = generation.definition.text && has_words && selection.takes(&record);
            if has_text {
                batch.text_bytes += record.text_bytes().min(TEXT_BYTES_AT_ONCE);
            }
            batch.records.push((record, has_text.then(Text::default)));
            if batch.text_bytes >= TEXT_BYTES_AT_ONCE {
                batches.push(std::mem::take(&mut batch));
            }
        }
        if !batch.records.is_empty() {
            batches.push(batch);
        }
        Ok(batches)
    }

    /// Reads the texts that the batch's entries need.
    pub async fn read_texts(&self, mut batch: Batch) -> Result<Batch> {
        let read = async |(record, text): &mut (Record, Option<Text>)| {
            let texts = self.repository().texts();
            *text = texts.with_notes(record, texts.read(record).await?).await?;
            Result::<()>::Ok(())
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
        let selection = Arc::new(Selection::of(generation, self.repository())?);
        let has_text = batch.has_text();
        let mut rest = batch.records;
        while !rest.is_empty() {
            // Read after the records: a change of a case raises their sequences only once it has committed.
            let source = self.repository().index_source();
            let (cases, count) = source.cases_of(rest.iter().map(record_of)).await?;
            let later = rest.split_off(count);
            let records = std::mem::replace(&mut rest, later);

            let selection = selection.clone();
            let make = move || {
                let mut entries = Vec::with_capacity(count);
                for (record, text) in &records {
                    entries.extend(selection.entry(record, text.as_ref(), &cases));
                }
                entries
            };
            let entries = if count < INLINE_ENTRIES && !has_text {
                make()
            } else {
                tokio::task::spawn_blocking(make).await?
            };
            self.write_entries(generation, index, entries).await?;
        }
        Ok(())
    }

    pub(super) async fn write_entries(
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
            self.add_dead_letter(generation, &tombstone, refusal.reason)
                .await?;
            // An older entry would go on answering for it.
            index.write(vec![tombstone]).await?;
        }
        Ok(())
    }

    /// Brings a generation up to these changes, durably. It returns those that must be tried again.
    pub(crate) async fn deliver(
        &self,
        generation: &Generation,
        changes: &[QueuedEntry],
    ) -> Result<Vec<QueuedEntry>> {
        let index = self.engine()?.open(&generation.name).await?;
        let (of_cases, of_documents): (Vec<_>, Vec<_>) = changes
            .iter()
            .cloned()
            .partition(|queued| queued.entry.id.is_of_case());
        let mut to_retry = self
            .deliver_cases(generation, index.as_ref(), of_cases)
            .await?;
        let mut rest = of_documents.as_slice();
        while !rest.is_empty() {
            let states = self
                .states(&rest[..rest.len().min(RECORDS_AT_ONCE)])
                .await?;
            let chunk = &rest[..states.len()];
            rest = &rest[states.len()..];
            let mut records = Vec::new();
            let mut tombstones = Vec::new();
            for (queued, state) in chunk.iter().zip(states) {
                match state {
                    Some(Current::Present(record)) => records.push(*record),
                    Some(Current::Gone { sequence }) => {
                        tombstones.push(Entry {
                            id: queued.entry.id,
                            case: queued.entry.case.clone(),
                            sequence,
                            body: None,
                        });
                    }
                    Some(Current::NotYet) => to_retry.push(queued.clone()),
                    None => {}
                }
            }
            self.write_records(generation, index.as_ref(), records)
                .await?;
            self.write_entries(generation, index.as_ref(), tombstones)
                .await?;
        }
        index.commit().await?;
        Ok(to_retry)
    }

    /// The current state of the documents of the first few changes. `None` is a damaged record, which must not hold up every change behind it.
    async fn states(&self, changes: &[QueuedEntry]) -> Result<Vec<Option<Current>>> {
        let entries: Vec<OutboxEntry> = changes.iter().map(|queued| queued.entry.clone()).collect();
        match self
            .repository()
            .index_source()
            .current_page(&entries)
            .await
        {
            Err(error) if error.kind() == ErrorKind::Damaged => {}
            states => return Ok(states?.into_iter().map(Some).collect()),
        }
        let mut states = Vec::new();
        for entry in entries.chunks(1).take(INLINE_ENTRIES) {
            states.push(match self.repository().index_source().current(entry).await {
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    tracing::error!(%error, document = %entry[0].id, "a document cannot be indexed");
                    None
                }
                state => state?.pop(),
            });
        }
        Ok(states)
    }
}
