//! Keeping a document's extracted text, so that no index or rebuild parses a file again.

use std::sync::Arc;

use futures::TryStreamExt;
use tokio::sync::Semaphore;

use super::history::History;
use crate::{
    Current, ErrorKind, IndexSource, Outbox, OutboxEntry, Queue, Record, Result, Text, TextStatus,
    content::stream_of,
    kv::{Expect, Write},
    model::text::TextState,
    storage::{keys, rendition::Rendition, stored, stores::Stores},
};

/// How much stored text this process reads at once. Reading takes about three times as much memory.
const TEXT_BYTES_AT_ONCE: usize = 48 * 1024 * 1024;

/// A shorter text is decoded on the spot, without a trip to another thread.
const INLINE_BYTES: usize = 256 * 1024;

/// The text renditions of all documents, for extraction, indexing and snippets. It checks no access.
pub struct Texts {
    stores: Arc<Stores>,
    history: History,
    outbox: Outbox,
    source: IndexSource,
    bytes_being_read: Semaphore,
}

impl Texts {
    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
            history: History::new(stores),
            outbox: Outbox::new(stores),
            source: IndexSource::new(stores),
            bytes_being_read: Semaphore::new(TEXT_BYTES_AT_ONCE),
        }
    }

    /// Text is derived, so text that is lost, damaged or archived is logged and read as none.
    pub async fn read(&self, record: &Record) -> Result<Option<Text>> {
        match self.read_up_to(record, None).await {
            Err(error) if error.kind() == ErrorKind::Conflict => {
                tracing::warn!(%error, document = %record.document.id, "extracted text cannot be read, and is left out");
                Ok(None)
            }
            text => text,
        }
    }

    /// The text with the document's notes after it, on no page: all the words by which it is searched.
    pub async fn with_notes(
        &self,
        record: &Record,
        mut text: Option<Text>,
    ) -> Result<Option<Text>> {
        for note in self.stores.notes(record).await?.notes {
            // A sign tells a note in a snippet. A word there would be found too.
            text.get_or_insert_default()
                .text
                .extend(["\n✎ ", &note.text]);
        }
        Ok(text)
    }

    /// As much of the text as the first `bytes` of its stored form hold.
    pub async fn read_start(&self, record: &Record, bytes: u64) -> Result<Option<Text>> {
        self.read_up_to(record, Some(bytes)).await
    }

    pub(crate) async fn read_up_to(
        &self,
        record: &Record,
        max_bytes: Option<u64>,
    ) -> Result<Option<Text>> {
        let Some(content_object) = &record.state.object else {
            return Ok(None);
        };
        if record.text_bytes() == 0 {
            return Ok(None);
        }
        let size = max_bytes
            .unwrap_or(u64::MAX)
            .min(record.text_bytes())
            .min(TEXT_BYTES_AT_ONCE as u64);
        let _permit = self.bytes_being_read.acquire_many(size as u32).await;

        let object = Rendition::text_of(record).object(content_object);
        let bytes = match self
            .stores
            .objects
            .get(&object, max_bytes.map(|end| 0..end))
            .await?
        {
            Some(body) => body.try_collect::<Vec<_>>().await?.concat(),
            None => Vec::new(),
        };
        if max_bytes == Some(bytes.len() as u64) {
            return Ok(decode_start(&bytes));
        }
        let text = if bytes.len() < INLINE_BYTES {
            stored::decode(&bytes).ok()
        } else {
            tokio::task::spawn_blocking(move || stored::decode(&bytes).ok()).await?
        };
        if text.is_none() {
            tracing::warn!(document = %record.document.id, "extracted text is missing or damaged; `casestore text retry` extracts it again");
        }
        Ok(text)
    }

    /// Records how the extraction of `record`'s content went, unless that content has been replaced
    /// or given other text meanwhile, and tells the indexes through `index_queue`. A status of pending
    /// hands the document on to OCR.
    pub async fn save(
        &self,
        record: &Record,
        status: TextStatus,
        reason: Option<String>,
        text: &Text,
        index_queue: &Queue,
    ) -> Result<()> {
        let Some(content_object) = &record.state.object else {
            return Ok(());
        };
        let object = Rendition::Text.object(content_object);
        let mut state = TextState {
            status,
            reason,
            bytes: 0,
            supplied: None,
            made_by: text.made_by.clone(),
        };
        // What is said of the file itself is the reason, which the record holds.
        let has_named_parts = text.unread.iter().any(|unread| !unread.part.is_empty());
        if !text.text.is_empty() || !text.fields.is_empty() || has_named_parts {
            state.bytes = text.text.len() as u64 + 1;
            self.stores
                .objects
                .put(&object, stream_of(stored::encode(text)?))
                .await?;
        }
        let mut queues = vec![index_queue.clone()];
        if status == TextStatus::Pending {
            queues.push(Queue::Ocr);
        }

        let is_queued_apart = queues.len() == 1 && self.stores.kv.abilities().discounts_single_puts;

        let id = record.document.id;
        let attempt = || async {
            match self.source.trace(id).await? {
                Current::Present(now) if now.state.object != record.state.object => Ok(Some(())),
                Current::Present(now) if now.supplied_text().is_some() => Ok(Some(())),
                // If the record has changed, another node may have done this work and deleted its entry.
                Current::Present(now) if is_queued_apart && *now == *record => {
                    let set = self.try_set_state(*now, Some(state.clone()), &[], None);
                    if set.await?.is_none() {
                        return Ok(None);
                    }
                    let sequence = stored::next(record.sequence())?;
                    self.queue_apart(record, sequence, index_queue)
                        .await
                        .map(Some)
                }
                Current::Present(now) => {
                    self.try_set_state(*now, Some(state.clone()), &queues, None)
                        .await
                }
                Current::Gone { .. } => {
                    // A purge may have erased the document just before its text was written.
                    if self.history.is_purged(id).await? {
                        self.stores.objects.delete(&object).await?;
                    }
                    Ok(Some(()))
                }
                Current::NotYet => Ok(None),
            }
        };
        self.stores.retry(attempt).await
    }

    /// On some stores a text and its entry for the indexes commit apart, so a crash can lose the entry. Whoever
    /// finds no text to [save](Self::save) calls this before deleting an entry of a text queue.
    pub async fn make_up_for_lost_entry(&self, record: &Record, index_queue: &Queue) -> Result<()> {
        if !self.stores.kv.abilities().discounts_single_puts {
            return Ok(());
        }
        self.queue_apart(record, record.sequence(), index_queue)
            .await
    }

    async fn queue_apart(&self, record: &Record, sequence: u64, queue: &Queue) -> Result<()> {
        let case = self.stores.case_key(&record.document.case);
        let entry = OutboxEntry::new(&case, record.document.id, sequence);
        let write = self.outbox.entry_write(queue, &entry)?;
        self.stores.commit_even_in_restore(vec![write]).await?;
        Ok(())
    }

    /// Raises the sequence and makes no revision. `None` if the stored record is no longer `record`.
    pub(crate) async fn try_set_state(
        &self,
        mut record: Record,
        text: Option<TextState>,
        queues: &[Queue],
        condition: Option<Write>,
    ) -> Result<Option<()>> {
        let case = self.stores.case_key(&record.document.case);
        let key = keys::document(&case, record.document.id);
        let Some(raw) = self.stores.kv.get(&key).await? else {
            return Ok(None);
        };
        if !Record::decode(&raw).is_ok_and(|stored| stored == record) {
            return Ok(None);
        }
        record.state.text = text;
        record.state.sequence = stored::next(record.state.sequence)?;

        let entry = OutboxEntry::new(&case, record.document.id, record.sequence());
        let mut writes = vec![Write::put(key, record.encode()?).expecting(Expect::Value(raw))];
        for queue in queues {
            writes.push(self.outbox.entry_write(queue, &entry)?);
        }
        writes.extend(condition);
        Ok(self
            .stores
            .commit_even_in_restore(writes)
            .await?
            .then_some(()))
    }
}

/// The text comes last in the stored JSON, so closing it where it was cut makes that whole again.
fn decode_start(bytes: &[u8]) -> Option<Text> {
    // The cut may fall inside a character or an escape.
    const LONGEST_ESCAPE: usize = 6;
    let ends = bytes.len().saturating_sub(LONGEST_ESCAPE)..=bytes.len();
    ends.rev()
        .find_map(|end| stored::decode(&[&bytes[..end], b"\"}"].concat()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_cut_anywhere_gives_its_start() {
        let text = "a \"b\"\n\u{1}保険 😀 \\ z";
        let bytes = stored::encode(&Text::new(1, Vec::new(), text.to_owned())).unwrap();
        let first = bytes.iter().rposition(|byte| *byte == b':').unwrap() + 2;
        for end in first..=bytes.len() {
            let start = decode_start(&bytes[..end]).unwrap().text;
            assert!(
                text.starts_with(&start) && 6 * (start.len() + 2) > end - first,
                "{end}: {start:?}"
            );
        }
    }
}
