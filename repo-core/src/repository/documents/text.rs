//! The text that was extracted from a document.

use crate::{
    Actor, CaseId, DocumentId, DocumentText, Error, Repository, Result, Target,
    storage::lifecycle::CURRENT,
};

fn no_content(id: DocumentId) -> Error {
    Error::not_found(format!(
        "document {id} is a record with no content, so it has no text"
    ))
}

impl Repository {
    /// A document's text, or why there is none. Reading it is audited as a download.
    pub async fn text(&self, actor: &Actor, case: &CaseId, id: DocumentId) -> Result<DocumentText> {
        let record = self.load(actor, case, id, CURRENT).await?.record;
        let status = record.text_status().ok_or_else(|| no_content(id))?;
        // A size of 1 is an empty text with fields.
        if record.text_bytes() > 1
            && let Some(download) = record.download()
        {
            self.record_download(actor, &download).await?;
        }
        let text = self.texts().read_up_to(&record, None).await?;
        Ok(DocumentText {
            status,
            reason: record.state.text.and_then(|state| state.reason),
            text: text.unwrap_or_default().text,
        })
    }

    /// Has the text extracted afresh, as after Tesseract is installed or a limit is raised.
    pub async fn retry_text(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        let queues = [self.text_queue(), self.index_queue()];
        let attempt = || async {
            let loaded = self.load_target(actor, target, CURRENT).await?;
            if loaded.record.text_status().is_none() {
                return Err(no_content(target.id));
            }
            let condition = loaded.case.access_condition(actor);
            self.texts()
                .try_set_state(loaded.record, None, &queues, condition)
                .await
        };
        self.stores().retry(attempt).await
    }
}
