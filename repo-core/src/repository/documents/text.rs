//! The text that was extracted from a document.

use std::time::Duration;

use futures::TryStreamExt;
use sha2::{Digest, Sha256};

use crate::{
    AccessKind, Action, Actor, CaseId, DocumentId, DocumentText, Download, Error, ErrorKind,
    MadeBy, Repository, Result, Role, Target, Text, TextStatus, UnreadPart,
    content::stream_of,
    limits,
    model::text::TextState,
    repository::changes::document::DocumentChange,
    storage::{lifecycle::CURRENT, rendition::Rendition, stored},
};

/// An import sends a document's text just after the document.
const FIRST_TEXT_WITHIN: Duration = Duration::from_secs(3600);

/// No version of the filters has this number.
const NO_FILTER: u32 = 0;

fn no_content(id: DocumentId) -> Error {
    Error::not_found(format!(
        "document {id} is a record with no content, so it has no text"
    ))
}

fn lacks_words(state: &TextState) -> bool {
    !matches!(
        state.status,
        TextStatus::Done | TextStatus::Empty | TextStatus::Pending
    )
}

/// With no list, the reason is that of the whole file.
fn listed_or_whole(mut listed: Vec<UnreadPart>, state: &TextState) -> Vec<UnreadPart> {
    if listed.is_empty() {
        listed.extend(
            state
                .reason
                .clone()
                .map(|reason| UnreadPart::new(String::new(), reason)),
        );
    }
    listed
}

/// A load file's text has a form feed between pages.
fn page_ends(text: &str) -> Vec<usize> {
    let mut ends: Vec<usize> = text.match_indices('\u{C}').map(|(at, _)| at + 1).collect();
    if ends
        .last()
        .is_some_and(|end| !text[*end..].trim().is_empty())
    {
        ends.push(text.len());
    }
    ends
}

impl Repository {
    /// A document's text, or why there is none. Reading it is audited as a view.
    pub async fn text(&self, actor: &Actor, case: &CaseId, id: DocumentId) -> Result<DocumentText> {
        let record = self.load(actor, case, id, CURRENT).await?.record;
        let status = record.text_status().ok_or_else(|| no_content(id))?;
        // A size of 1 is an empty text with fields.
        if record.text_bytes() > 1
            && let Some(download) = record.download()
        {
            self.record_access(actor, &download, AccessKind::View)
                .await?;
        }
        let text = self.texts().read_up_to(&record, None).await?;
        let text = text.unwrap_or_default();
        let state = record.state.text.as_ref();
        Ok(DocumentText {
            status,
            reason: state.and_then(|state| state.reason.clone()),
            made_by: state.map(|state| state.made_by.clone()).unwrap_or_default(),
            unread: match state {
                Some(state) if lacks_words(state) => listed_or_whole(text.unread, state),
                _ => Vec::new(),
            },
            page_ends: text.page_ends,
            text: text.text,
        })
    }

    /// The extracted text of each page of a document's newest version, if it has pages. Like a snippet, it is not audited.
    pub async fn page_texts(&self, actor: &Actor, download: &Download) -> Result<Vec<String>> {
        let document = &download.document;
        let record = self
            .load(actor, &document.case, document.id, CURRENT)
            .await?
            .record;
        if record.document.version != download.version {
            return Ok(Vec::new());
        }
        let text = self.texts().read(&record).await?.unwrap_or_default();
        let starts = std::iter::once(&0).chain(&text.page_ends);
        let pages = starts
            .zip(&text.page_ends)
            .map(|(start, end)| text.text.get(*start..*end));
        Ok(pages
            .map(|page| page.unwrap_or_default().to_owned())
            .collect())
    }

    /// The parts of a document's file whose words no search finds. It gives none of the text, and is not audited.
    pub async fn unread_parts(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
    ) -> Result<Vec<UnreadPart>> {
        let record = self.load(actor, case, id, CURRENT).await?.record;
        let Some(state) = record
            .state
            .text
            .as_ref()
            .filter(|state| lacks_words(state))
        else {
            return Ok(Vec::new());
        };
        let text = self.texts().read(&record).await?.unwrap_or_default();
        Ok(listed_or_whole(text.unread, state))
    }

    /// Has the current version searched by this text, and not by what is extracted from it. With `sha256`, it
    /// fails with [`ErrorKind::Stale`] unless that is the content's hash. The same text again changes nothing.
    pub async fn supply_text(
        &self,
        actor: &Actor,
        target: Target<'_>,
        sha256: Option<&str>,
        text: String,
    ) -> Result<()> {
        if text.trim().is_empty() || text.len() > limits::SUPPLIED_TEXT_BYTES {
            return Err(Error::invalid(format!(
                "the text is blank, or longer than {} bytes; correct it",
                limits::SUPPLIED_TEXT_BYTES
            )));
        }
        // It is stored as a JSON number, and those are exact up to 53 bits.
        let hash = Sha256::digest(&text)[..6]
            .iter()
            .fold(0, |hash, byte| hash << 8 | u64::from(*byte));
        let state = TextState {
            status: TextStatus::Done,
            reason: None,
            bytes: text.len() as u64 + 1,
            supplied: Some(hash),
            made_by: MadeBy::default(),
        };
        let encoded = stored::encode(&Text {
            page_ends: page_ends(&text),
            ..Text::new(NO_FILTER, Vec::new(), text)
        })?;
        let attempt = || self.try_supply_text(actor, target, sha256, &state, encoded.clone());
        self.stores().retry(attempt).await
    }

    async fn try_supply_text(
        &self,
        actor: &Actor,
        target: Target<'_>,
        sha256: Option<&str>,
        state: &TextState,
        encoded: bytes::Bytes,
    ) -> Result<Option<()>> {
        let loaded = self.load_target(actor, target, CURRENT).await?;
        let document = &loaded.record.document;
        let content_object = loaded
            .record
            .state
            .object
            .as_ref()
            .ok_or_else(|| no_content(target.id))?;
        let object = Rendition::SuppliedText.object(content_object);
        if sha256.is_some_and(|sha256| document.sha256() != Some(&sha256.to_ascii_lowercase())) {
            let message = "the document now has other content; send the text of that";
            return Err(Error::new(ErrorKind::Stale, message));
        }

        let mut change = DocumentChange::new(Action::Edited, loaded);
        change.after.state.text = Some(state.clone());
        if change.is_empty() {
            return Ok(Some(()));
        }
        change.is_first_text = self.has_just_stored(actor, target.id).await?;
        // Its file and its record stay the work of whoever last changed them.
        change.original_time = Some(change.after.document.modified_at);
        change.original_author = Some(change.after.document.modified_by.clone());
        self.check_change(actor, &mut change).await?;

        let objects = &self.stores().objects;
        objects.put(&object, stream_of(encoded)).await?;
        let committed = self.try_commit_change(actor, change).await?;
        // A purge may have erased the document just before its text was written.
        if committed.is_none() && self.history().is_purged(target.id).await? {
            objects.delete(&object).await?;
        }
        Ok(committed.map(drop))
    }

    async fn has_just_stored(&self, actor: &Actor, id: DocumentId) -> Result<bool> {
        let latest = self.history().newest_first(id).try_next().await?;
        Ok(latest.is_some_and(|entry| {
            entry.action == Action::Created
                && entry.by == actor.name
                && self.environment().since(entry.at) < FIRST_TEXT_WITHIN
        }))
    }

    /// Has the text extracted afresh, as after Tesseract is installed or a limit is raised. Text that was
    /// supplied is dropped only for an admin, since nothing here could make it again.
    pub async fn retry_text(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        let queues = [self.text_queue(), self.index_queue()];
        let attempt = || async {
            let loaded = self.load_target(actor, target, CURRENT).await?;
            if loaded.record.text_status().is_none() {
                return Err(no_content(target.id));
            }
            if loaded.record.supplied_text().is_some() {
                actor.require(Role::Admin)?;
            }
            let condition = loaded.case.access_condition(actor);
            self.texts()
                .try_set_state(loaded.record, None, &queues, condition)
                .await
        };
        self.stores().retry(attempt).await
    }
}
