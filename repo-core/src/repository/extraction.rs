//! Keeping a document's extracted text, so that no index or rebuild parses a file again.

use futures::TryStreamExt;

use super::{Current, Download, Lane, Note, Repository, Target, fetch::CURRENT, objects::text_object};
use crate::{
    Actor, CaseId, DocumentId, DocumentText, Error, Record, Result, Role, Text, TextStatus,
    content::stream_of,
    keys,
    kv::{Expect, Write},
    stored,
    text::TextState,
};

impl Record {
    /// `None` for a record with no content.
    pub fn text_status(&self) -> Option<TextStatus> {
        self.document.content.as_ref().map(|_| self.state.text.as_ref().map_or(TextStatus::Pending, |text| text.status))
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

fn no_content(id: DocumentId) -> Error {
    Error::not_found(format!("document {id} is a record with no content, so it has no text"))
}

impl Repository {
    pub async fn text(&self, actor: &Actor, case: &CaseId, id: DocumentId) -> Result<DocumentText> {
        let record = self.load(actor, case, id, CURRENT).await?.record;
        let status = record.text_status().ok_or_else(|| no_content(id))?;
        let text = self.stored_text(&record).await?.unwrap_or_default().text;
        if let Some(download) = record.download().filter(|_| !text.is_empty()) {
            self.record_download(actor, &download).await?;
        }
        Ok(DocumentText { status, reason: record.state.text.and_then(|text| text.reason), text })
    }

    /// Text is derived, so text that is lost or damaged is logged and read as none.
    pub async fn stored_text(&self, record: &Record) -> Result<Option<Text>> {
        let Some(object) = record.state.object.as_ref().filter(|_| record.text_bytes() > 0) else { return Ok(None) };
        let bytes = match self.shared.content.get(&text_object(object), None).await? {
            Some(body) => body.try_collect::<Vec<_>>().await?.concat(),
            None => Vec::new(),
        };
        let text = stored::decode(&bytes).ok();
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
        let (id, Some(object)) = (record.document.id, &record.state.object) else { return Ok(()) };
        let bytes = if text.text.is_empty() && text.fields.is_empty() { 0 } else { text.text.len() as u64 + 1 };
        if bytes > 0 {
            self.shared.content.put(&text_object(object), stream_of(stored::encode(text)?)).await?;
        }
        let (state, mut attempt) = (TextState { status, reason, bytes }, 0);
        loop {
            match self.trace(id).await? {
                Current::Present(now) if now.state.object != record.state.object => return Ok(()),
                Current::Present(now) => {
                    let next = (status == TextStatus::Pending).then_some(Lane::Ocr);
                    if self.set_text_state(*now, Some(state.clone()), next).await? {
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
        actor.require(Role::Writer)?;
        let mut attempt = 0;
        loop {
            let record = self.load(actor, target.case, target.id, CURRENT).await?.record;
            record.text_status().ok_or_else(|| no_content(target.id))?;
            if self.set_text_state(record, None, Some(self.text_lane())).await? {
                return Ok(());
            }
            self.contend(&mut attempt).await?;
        }
    }

    /// Raises the sequence and makes no revision. False if the record is no longer `before`.
    async fn set_text_state(&self, before: Record, text: Option<TextState>, next: Option<Lane>) -> Result<bool> {
        let (case, id) = (self.case_key(&before.document.case), before.document.id);
        let key = keys::document(&case, id);
        let Some(raw) = self.kv().get(&key).await?.filter(|raw| Record::decode(raw).is_ok_and(|now| now == before))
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
        self.commit_one(writes).await
    }

    pub(super) fn text_lane(&self) -> Lane {
        if self.lane == Lane::Bulk { Lane::BulkText } else { Lane::Text }
    }
}
