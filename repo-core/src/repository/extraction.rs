//! Keeping a document's extracted text, so that no index or rebuild parses a file again.

use futures::TryStreamExt;

use super::{
    Current, Download, Lane, Note, Repository, Target,
    fetch::{CURRENT, Loaded},
    objects::text_object,
};
use crate::{
    Actor, CaseId, DocumentId, DocumentText, Error, ErrorKind, Record, Result, Text, TextStatus,
    content::stream_of,
    keys,
    kv::{Expect, Write},
    stored,
    text::TextState,
};

/// How much stored text this process reads at once. Reading takes about three times as much memory.
pub(super) const TEXT_BYTES_AT_ONCE: usize = 48 * 1024 * 1024;
/// A shorter text is decoded on the spot, without a trip to another thread.
const INLINE_BYTES: usize = 256 * 1024;

impl Record {
    /// `None` for a record with no content.
    pub fn text_status(&self) -> Option<TextStatus> {
        self.document.content.as_ref().map(|_| {
            self.state
                .text
                .as_ref()
                .map_or(TextStatus::Pending, |text| text.status)
        })
    }

    /// How much text [`Repository::stored_text`] will find.
    pub fn text_bytes(&self) -> u64 {
        self.state.text.as_ref().map_or(0, |text| text.bytes)
    }

    /// Whether the filters have been over it, leaving at most OCR to do.
    pub fn is_filtered(&self) -> bool {
        self.state.text.is_some()
    }

    /// The current content, for the filters. It checks nobody's right to read it.
    pub fn download(&self) -> Option<Download> {
        Some(Download {
            version: self.document.version,
            content: self.document.content.clone()?,
            object: self.state.object.clone()?,
            blake3: self.state.blake3.clone(),
            document: self.document.clone(),
        })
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

fn no_content(id: DocumentId) -> Error {
    Error::not_found(format!(
        "document {id} is a record with no content, so it has no text"
    ))
}

impl Repository {
    pub async fn text(&self, actor: &Actor, case: &CaseId, id: DocumentId) -> Result<DocumentText> {
        let record = self.load(actor, case, id, CURRENT).await?.record;
        let status = record.text_status().ok_or_else(|| no_content(id))?;
        // A size of 1 is an empty text with fields.
        if let Some(download) = record.download().filter(|_| record.text_bytes() > 1) {
            self.record_download(actor, &download).await?;
        }
        let text = self
            .read_text(&record, None)
            .await?
            .unwrap_or_default()
            .text;
        Ok(DocumentText {
            status,
            reason: record.state.text.and_then(|text| text.reason),
            text,
        })
    }

    /// Text is derived, so text that is lost, damaged or archived is logged and read as none.
    pub async fn stored_text(&self, record: &Record) -> Result<Option<Text>> {
        match self.read_text(record, None).await {
            Err(error) if error.kind() == ErrorKind::Conflict => {
                tracing::warn!(%error, document = %record.document.id, "extracted text cannot be read, and is left out");
                Ok(None)
            }
            text => text,
        }
    }

    /// As much of the text as the first `bytes` of its stored form hold.
    pub async fn stored_text_start(&self, record: &Record, bytes: u64) -> Result<Option<Text>> {
        self.read_text(record, Some(bytes)).await
    }

    async fn read_text(&self, record: &Record, most_bytes: Option<u64>) -> Result<Option<Text>> {
        let Some(object) = record
            .state
            .object
            .as_ref()
            .filter(|_| record.text_bytes() > 0)
        else {
            return Ok(None);
        };
        let size = most_bytes
            .unwrap_or(u64::MAX)
            .min(record.text_bytes())
            .min(TEXT_BYTES_AT_ONCE as u64);
        let _room = self.shared.text_bytes.acquire_many(size as u32).await;
        let bytes = match self
            .shared
            .content
            .get(&text_object(object), most_bytes.map(|most| 0..most))
            .await?
        {
            Some(body) => body.try_collect::<Vec<_>>().await?.concat(),
            None => Vec::new(),
        };
        let text = if most_bytes == Some(bytes.len() as u64) {
            return Ok(decode_start(&bytes));
        } else if bytes.len() < INLINE_BYTES {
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
    /// meanwhile. A status of pending hands the document on to OCR.
    pub async fn save_text(
        &self,
        record: &Record,
        status: TextStatus,
        reason: Option<String>,
        text: &Text,
    ) -> Result<()> {
        let (id, Some(object)) = (record.document.id, &record.state.object) else {
            return Ok(());
        };
        let bytes = if text.text.is_empty() && text.fields.is_empty() {
            0
        } else {
            text.text.len() as u64 + 1
        };
        if bytes > 0 {
            self.shared
                .content
                .put(&text_object(object), stream_of(stored::encode(text)?))
                .await?;
        }
        let state = TextState {
            status,
            reason,
            bytes,
        };
        let mut attempt = 0;
        loop {
            match self.trace(id).await? {
                Current::Present(now) if now.state.object != record.state.object => return Ok(()),
                Current::Present(now) => {
                    let next = (status == TextStatus::Pending).then_some(Lane::Ocr);
                    if self
                        .set_text_state(*now, Some(state.clone()), next, None)
                        .await?
                    {
                        return Ok(());
                    }
                }
                // A purge may have erased the document just before its text was written.
                Current::Gone { .. } if self.is_purged(id).await? => {
                    return self.shared.content.delete(&text_object(object)).await;
                }
                Current::Gone { .. } => return Ok(()),
                Current::NotYet => {}
            }
            self.contend(&mut attempt).await?;
        }
    }

    /// Has the text extracted afresh, as after Tesseract is installed or a limit is raised.
    pub async fn retry_text(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        let mut attempt = 0;
        loop {
            let Loaded { record, home, .. } = self.load_target(actor, target, CURRENT).await?;
            record.text_status().ok_or_else(|| no_content(target.id))?;
            if self
                .set_text_state(
                    record,
                    None,
                    Some(self.text_lane()),
                    home.access_condition(actor),
                )
                .await?
            {
                return Ok(());
            }
            self.contend(&mut attempt).await?;
        }
    }

    /// Raises the sequence and makes no revision. False if the record is no longer `before`.
    async fn set_text_state(
        &self,
        before: Record,
        text: Option<TextState>,
        next: Option<Lane>,
        condition: Option<Write>,
    ) -> Result<bool> {
        let case = self.case_key(&before.document.case);
        let id = before.document.id;
        let key = keys::document(&case, id);
        let Some(raw) = self
            .kv()
            .get(&key)
            .await?
            .filter(|raw| Record::decode(raw).is_ok_and(|now| now == before))
        else {
            return Ok(false);
        };
        let mut record = before;
        (record.state.text, record.state.sequence) = (text, stored::next(record.state.sequence)?);
        let note = Note::new(&case, id, record.sequence());
        let mut writes = vec![Write::put(key, record.encode()?).expecting(Expect::Value(raw))];
        for lane in next.iter().chain([&self.lane]) {
            writes.push(self.note_write(lane, &note)?);
        }
        writes.extend(condition);
        self.commit_beside_restore(writes).await
    }

    pub(super) fn text_lane(&self) -> Lane {
        if self.lane == Lane::Bulk {
            Lane::BulkText
        } else {
            Lane::Text
        }
    }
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
