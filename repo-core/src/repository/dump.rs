//! Everything that an analyst may want, as JSON Lines. It is read from the store, by the crawler's groups.

use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::{
    Action, Actor, CaseId, DocumentId, Error, FeedRequest, IndexedCase, Record, Repository, Result,
    Role, TextStatus, limits, storage::stored,
};

const GROUP_DOCUMENTS: u64 = 50_000;
const GROUPS_AT_ONCE: usize = 2;
const PAGE: usize = 500;
const TEXTS_AT_ONCE: usize = 8;
const CHUNK_BYTES: usize = 256 * 1024;

/// One line of a dump. A dump is whole only if its last line is [`Self::End`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DumpedLine<T> {
    /// A case, as the API gives it.
    Case(T),
    /// A current document, as the API gives it.
    Document(T),
    /// The text of a document that has a file.
    Text(T),
    /// An event, as the feed gives it.
    Event(T),
    /// Why the dump stops short.
    Error(String),
    /// The last line.
    End {
        /// How many documents moved while it was read. Each may be missing, or there twice.
        moved: u64,
    },
}

#[derive(Serialize)]
struct DumpedText<'a> {
    id: DocumentId,
    case: &'a CaseId,
    status: TextStatus,
    text: &'a str,
}

/// Gathers lines, and waits for the reader before it takes more.
struct Lines {
    sender: mpsc::Sender<Vec<u8>>,
    chunk: Vec<u8>,
}

impl Lines {
    fn new(sender: &mpsc::Sender<Vec<u8>>) -> Self {
        Self {
            sender: sender.clone(),
            chunk: Vec::new(),
        }
    }

    async fn add<T: Serialize>(&mut self, line: DumpedLine<T>) -> Result<()> {
        stored::append_json(&mut self.chunk, &line)?;
        self.chunk.push(b'\n');
        if self.chunk.len() >= CHUNK_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        let sent = self.sender.send(std::mem::take(&mut self.chunk)).await;
        sent.map_err(|_| Error::unavailable("the dump's reader has gone"))
    }
}

impl Repository {
    /// All cases, current documents, texts and events, as chunks of whole [`DumpedLine`]s. It is one audit event.
    pub async fn dump_for_analysis(&self, actor: &Actor) -> Result<BoxStream<'static, Vec<u8>>> {
        actor.require(Role::Admin)?;
        self.stores().check_not_restoring().await?;
        self.event_log()
            .record(&actor.name, Action::Dumped, "")
            .await?;

        let repository = self.clone();
        let actor = actor.clone();
        let (sender, mut receiver) = mpsc::channel(4);
        tokio::spawn(async move {
            let mut lines = Lines::new(&sender);
            let last: DumpedLine<()> = match repository.write_dump(&actor, &mut lines).await {
                Ok(moved) => DumpedLine::End { moved },
                Err(error) => DumpedLine::Error(error.to_string()),
            };
            if lines.add(last).await.and(lines.flush().await).is_err() {
                tracing::warn!("a dump was cut off");
            }
        });
        Ok(stream::poll_fn(move |context| receiver.poll_recv(context)).boxed())
    }

    /// Cases come after documents, so that none is missing which a document names.
    async fn write_dump(&self, actor: &Actor, lines: &mut Lines) -> Result<u64> {
        let started_at = self.now();
        let split = self.index_source().plan_groups(GROUP_DOCUMENTS).await?;
        stream::iter(split.groups)
            .map(|group| self.dump_group(group, Lines::new(&lines.sender)))
            .buffer_unordered(GROUPS_AT_ONCE)
            .try_collect::<()>()
            .await?;
        self.dump_cases(lines).await?;
        self.dump_events(actor, started_at, lines).await
    }

    async fn dump_group(&self, group: Vec<u8>, mut lines: Lines) -> Result<()> {
        let mut cursor = None;
        loop {
            self.throttle().back_off().await;
            let source = self.index_source();
            let page = source.read_group(&group, cursor.as_deref(), PAGE).await?;
            for record in &page.records {
                lines.add(DumpedLine::Document(&record.document)).await?;
            }
            self.dump_texts(&page.records, &mut lines).await?;
            cursor = page.next;
            if cursor.is_none() {
                return lines.flush().await;
            }
        }
    }

    async fn dump_texts(&self, records: &[Record], lines: &mut Lines) -> Result<()> {
        let mut reads = Vec::new();
        for record in records {
            if let Some(status) = record.text_status() {
                reads.push(async move {
                    Ok::<_, Error>((record, status, self.texts().read(record).await?))
                });
            }
        }
        let mut texts = stream::iter(reads).buffered(TEXTS_AT_ONCE);
        while let Some((record, status, text)) = texts.try_next().await? {
            let is_lost = text.is_none() && record.text_bytes() > 0;
            let line = DumpedLine::Text(DumpedText {
                id: record.document.id,
                case: &record.document.case,
                status: if is_lost { TextStatus::Failed } else { status },
                text: text.as_ref().map_or("", |text| &text.text),
            });
            lines.add(line).await?;
        }
        Ok(())
    }

    async fn dump_cases(&self, lines: &mut Lines) -> Result<()> {
        let source = self.index_source();
        for group in source.plan_case_groups(1) {
            let mut cursor = None;
            loop {
                self.throttle().back_off().await;
                let (keys, next) = source
                    .read_case_group(&group, cursor.as_deref(), PAGE)
                    .await?;
                for keys in keys.chunks(IndexedCase::PAGE) {
                    for case in self.stores().cases(keys).await?.iter().flatten() {
                        if !case.is_erased() {
                            lines.add(DumpedLine::Case(case)).await?;
                        }
                    }
                }
                cursor = next;
                if cursor.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Returns the number of moves since `started_at`.
    async fn dump_events(
        &self,
        actor: &Actor,
        started_at: Timestamp,
        lines: &mut Lines,
    ) -> Result<u64> {
        self.event_log().seal_everything().await?;
        let mut request = FeedRequest {
            limit: limits::PAGE_ITEMS,
            ..FeedRequest::default()
        };
        let mut moved = 0;
        loop {
            self.throttle().back_off().await;
            let feed = self.events(actor, &request).await?;
            for event in &feed.events {
                moved += u64::from(event.action == Action::Moved && event.at >= started_at);
                lines.add(DumpedLine::Event(event)).await?;
            }
            if !feed.more {
                return Ok(moved);
            }
            request.cursor = Some(feed.next);
        }
    }
}
