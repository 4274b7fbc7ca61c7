//! The text lanes: each note's file goes through a filter once, and the text is stored.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use casestore_core::{
    Current, Download, Error, ErrorKind, Lane, QueuedNote, Record, Repository, Result, Text,
    TextStatus,
};
use casestore_filters::{Extraction, Filters, Status};
use futures::{TryStreamExt, future::try_join_all};
use tokio::{fs::File, io::AsyncWriteExt, sync::watch, task::JoinSet, time::sleep};

use crate::Indexes;

/// In the order that notes pass through them.
pub(crate) const TEXT_LANES: [Lane; 3] = [Lane::Text, Lane::BulkText, Lane::Ocr];

const NOTES_PER_SHARD: usize = 100;
const POLL: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(2);

/// Shares out access to where content lies, between this work and crawls.
#[async_trait]
pub trait Turns: Send + Sync {
    /// Waits for a turn, which lasts until the result is dropped.
    async fn turn(&self, source: &str) -> Box<dyn Send>;
}

#[derive(Clone)]
struct Extractor {
    repository: Repository,
    filters: Arc<Filters>,
    turns: Arc<dyn Turns>,
    lane: Lane,
}

impl Indexes {
    pub(crate) async fn extract_text(
        &self,
        shards: watch::Receiver<Vec<u16>>,
        turns: Arc<dyn Turns>,
    ) {
        let Some(filters) = self.filters() else {
            return;
        };
        let drain = |lane: Lane| {
            let repository = if lane == Lane::BulkText {
                self.repository().bulk()
            } else {
                self.repository().clone()
            };
            Extractor {
                repository,
                filters: filters.clone(),
                turns: turns.clone(),
                lane,
            }
            .drain(shards.clone())
        };
        TEXT_LANES
            .into_iter()
            .map(drain)
            .collect::<JoinSet<()>>()
            .join_all()
            .await;
    }
}

impl Extractor {
    /// Works on several notes at once and takes another as each ends, so a slow file holds up no other.
    async fn drain(self, mut shards: watch::Receiver<Vec<u16>>) {
        let settings = self.filters.settings();
        let width = if self.lane == Lane::Ocr {
            settings.ocr_workers
        } else {
            4 * settings.workers
        };
        let mut changes = self.repository.watch_lane(&self.lane);
        let mut tasks = JoinSet::new();
        let mut in_hand = HashMap::new();
        let mut waiting = Vec::<QueuedNote>::new();
        loop {
            if waiting.is_empty() && tasks.len() < width {
                changes.mark_unchanged();
                let held = shards.borrow_and_update().clone();
                let notes = try_join_all(held.iter().map(|shard| {
                    self.repository
                        .notes(&self.lane, *shard, None, width + NOTES_PER_SHARD)
                }))
                .await;
                waiting = notes.unwrap_or_default().concat();
                waiting.sort_by_key(|queued| std::cmp::Reverse(queued.place));
            }
            while tasks.len() < width
                && let Some(queued) = waiting.pop()
            {
                // A second note about one document waits, and then finds its work done.
                if !in_hand.values().any(|id| *id == queued.note.id) {
                    let id = queued.note.id;
                    in_hand.insert(tasks.spawn(self.clone().handle(queued)).id(), id);
                }
            }
            tokio::select! {
                Some(ended) = tasks.join_next_with_id() => {
                    in_hand.remove(&ended.map_or_else(|cause| cause.id(), |(task, ())| task));
                }
                _ = changes.changed() => {}
                Ok(()) = shards.changed() => waiting.clear(),
                () = sleep(POLL) => {}
            }
        }
    }

    async fn handle(self, queued: QueuedNote) {
        let work = async {
            match self
                .repository
                .current(std::slice::from_ref(&queued.note))
                .await?
                .pop()
            {
                Some(Current::Present(record)) => self.extract(&record).await?,
                Some(Current::Gone { .. }) => {}
                _ => return Err(Error::unavailable("its change is not all there yet")),
            }
            self.repository
                .delete_notes(&self.lane, std::slice::from_ref(&queued))
                .await
        };
        if let Err(error) = work.await {
            tracing::warn!(%error, document = %queued.note.id, "cannot extract text; trying again");
            sleep(RETRY).await;
        }
    }

    async fn extract(&self, record: &Record) -> Result<()> {
        let with_ocr = self.lane == Lane::Ocr && self.filters.can_ocr();
        let is_due = record.text_status() == Some(TextStatus::Pending)
            && (self.lane == Lane::Ocr) == record.is_filtered();
        let Some(download) = record.download().filter(|_| is_due) else {
            return Ok(());
        };
        if self.lane != Lane::Text {
            self.repository.pace().give_way().await;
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
        let mut text = Text::new(
            casestore_filters::VERSION,
            extraction.fields,
            extraction.text,
        );
        // OCR that fails must not cost the text that was found without it.
        if status == TextStatus::Failed
            && let Some(earlier) = self.repository.stored_text(record).await?
        {
            text = earlier;
        }
        self.repository
            .save_text(record, status, extraction.reason, &text)
            .await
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
        let _turn = self.turns.turn(download.source()).await;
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
