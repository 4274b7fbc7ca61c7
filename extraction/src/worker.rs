//! Extracting the text of one document.

use std::{collections::HashSet, sync::Arc};

use casestore_core::{
    Download, Error, ErrorKind, Queue, Record, Repository, Result, Text, TextStatus, UnreadPart,
};
use casestore_filters::{Extraction, Filters, Status};
use futures::TryStreamExt;
use tokio::{fs::File, io::AsyncWriteExt};

use crate::SourcePermits;

/// Works on the documents of one queue.
#[derive(Clone)]
pub(crate) struct Worker {
    pub repository: Repository,
    pub filters: Arc<Filters>,
    pub permits: Arc<dyn SourcePermits>,
    pub queue: Queue,
}

impl Worker {
    pub async fn extract(&self, record: &Record) -> Result<()> {
        let with_ocr = self.queue == Queue::Ocr && self.filters.can_ocr();
        let texts = self.repository.texts();
        // The text of bulk work goes to the indexes behind the changes that people wait for.
        let index_queue = if self.queue == Queue::BulkText {
            Queue::Bulk
        } else {
            Queue::Live
        };
        let Some(download) = record.download().filter(|_| self.is_due(record)) else {
            return texts.make_up_for_lost_entry(record, &index_queue).await;
        };
        if self.queue != Queue::Text {
            self.repository.throttle().back_off().await;
        }
        let mut extraction = self.filter(&download, with_ocr).await?;
        let status = match extraction.status {
            Status::NeedsOcr if self.filters.can_ocr() && !with_ocr => TextStatus::Pending,
            Status::NeedsOcr => TextStatus::NeedsOcr,
            Status::Done => TextStatus::Done,
            Status::Truncated => TextStatus::Truncated,
            Status::Empty => TextStatus::Empty,
            Status::Encrypted => TextStatus::Encrypted,
            Status::Unsupported => TextStatus::Unsupported,
            Status::Failed => TextStatus::Failed,
        };
        match status {
            TextStatus::Pending => extraction.reason = Some("it is waiting for OCR".to_owned()),
            TextStatus::Failed => {
                tracing::info!(document = %record.document.id, reason = extraction.reason, "no text could be extracted")
            }
            _ => {}
        }
        let reason = extraction.reason.take();
        let mut text = text_of(extraction);
        // OCR that fails, or has yet to run again, must not cost the words that were found before.
        if matches!(
            status,
            TextStatus::Failed | TextStatus::Pending | TextStatus::NeedsOcr
        ) && let Some(earlier) = texts.read(record).await?
        {
            let max_bytes = (self.filters.settings().max_text_mb as usize) << 20;
            keep_earlier_words(&mut text, earlier, max_bytes);
        }
        texts
            .save(record, status, reason, &text, &index_queue)
            .await
    }

    fn is_due(&self, record: &Record) -> bool {
        if record.text_status() == Some(TextStatus::Pending) {
            return (self.queue == Queue::Ocr) == record.is_filtered();
        }
        // An upgrade queues a document and leaves its record as it is.
        self.queue == Queue::BulkText && record.has_outdated_text(&self.filters.readers())
    }

    async fn filter(&self, download: &Download, with_ocr: bool) -> Result<Extraction> {
        let name = download.document.name.as_str();
        let media_type = download.content.media_type.as_str();
        if let Some(extraction) = self.filters.foregone(media_type, download.content.size) {
            return Ok(extraction);
        }
        let file = match self.fetch(download).await {
            Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Conflict) => {
                return Ok(Extraction::without_text(Status::Failed, error.to_string()));
            }
            file => file?,
        };
        self.filters
            .extract_file(file, name, media_type, with_ocr)
            .await
            .map_err(|cause| Error::io("cannot run a filter", &cause))
    }

    /// A filter gets a copy, so it needs no credentials and cannot harm the original. The copy has
    /// no name, so it goes with this process.
    async fn fetch(&self, download: &Download) -> Result<File> {
        let _permit = self.permits.acquire(download.source()).await;
        let failed = |cause| Error::io("cannot write a temporary file", &cause);
        let mut file = File::from_std(
            tokio::task::spawn_blocking(tempfile::tempfile)
                .await?
                .map_err(failed)?,
        );
        let mut body = self.repository.read_content(download, None).await?;
        while let Some(chunk) = body.try_next().await? {
            file.write_all(&chunk).await.map_err(failed)?;
        }
        file.flush().await.map_err(failed)?;
        Ok(file)
    }
}

fn text_of(extraction: Extraction) -> Text {
    let mut text = Text::new(
        casestore_filters::VERSION,
        extraction.fields,
        extraction.text,
    );
    text.page_ends = extraction.page_ends;
    text.made_by.filters = extraction.filters;
    text.made_by.programs = extraction.programs;
    text.made_by.missing_programs = extraction.missing_programs;
    for unread in extraction.unread {
        text.unread
            .push(UnreadPart::new(unread.part, unread.reason));
    }
    text
}

fn keep_earlier_words(text: &mut Text, earlier: Text, max_bytes: usize) {
    if text.text.is_empty() {
        text.text = earlier.text;
        text.page_ends = earlier.page_ends;
        text.fields = earlier.fields;
        return;
    }
    let known: HashSet<&str> = text.text.lines().collect();
    let mut kept = String::new();
    for line in earlier.text.lines().filter(|line| !known.contains(line)) {
        if text.text.len() + kept.len() + line.len() < max_bytes {
            kept.extend([line, "\n"]);
        }
    }
    text.text += &kept;
}
