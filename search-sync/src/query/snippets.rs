//! Snippets for a page of hits, in bounded time. A hit is still a hit without one.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use casestore_core::{
    Record, Text,
    query::{Highlighter, Snippet},
};
use futures::{StreamExt, stream};
use tokio::{
    sync::Semaphore,
    task::spawn_blocking,
    time::{Instant, timeout_at},
};

use crate::Indexes;

const AT_ONCE: usize = 8;

/// Every hit's text is read this far, which is all of nearly every text.
const START_BYTES: u64 = 128 * 1024;
/// A shorter text takes less time to look through than to hand to another thread.
const INLINE_BYTES: u64 = 16 * 1024;
/// How long a page waits for the first reads, when the content store is slow or hangs.
const START_WAIT: Duration = Duration::from_secs(2);
const START_WAIT_A_HIT: Duration = Duration::from_millis(4);

/// How long it then looks through the rest of the longer texts whose starts do not show all of the query.
const REST_WAIT: Duration = Duration::from_millis(600);
/// Bounds the whole texts in memory, over all searches.
static WHOLE_TEXTS: Semaphore = Semaphore::const_new(2);
/// Bounds the threads that make snippets. The allocator keeps megabytes for each thread that it has served.
static THREADS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

impl Indexes {
    /// Without `with_text`, they show only attributes.
    pub(crate) async fn snippets(
        &self,
        records: &[Record],
        highlighter: Highlighter,
        with_text: bool,
    ) -> Vec<Option<Snippet>> {
        if !with_text {
            let of_record = |record: &Record| highlighter.snippet(&record.document, None);
            return records.iter().map(of_record).collect();
        }
        let highlighter = Arc::new(highlighter);
        let deadline = Instant::now() + START_WAIT + START_WAIT_A_HIT * records.len() as u32;
        let starts: Vec<_> = records
            .iter()
            .map(|record| until(deadline, self.of_start(record, &highlighter)))
            .collect();
        let mut snippets = stream::iter(starts)
            .buffered(AT_ONCE)
            .collect::<Vec<_>>()
            .await;

        let deadline = Instant::now() + REST_WAIT;
        let mut rests = Vec::new();
        for (record, snippet) in records.iter().zip(&mut snippets) {
            if record.text_bytes() > START_BYTES
                && snippet.as_ref().is_none_or(|it| !it.is_complete)
            {
                let whole = until(deadline, self.of_whole(record, &highlighter));
                rests.push(async move { *snippet = whole.await.or(snippet.take()) });
            }
        }
        stream::iter(rests).buffer_unordered(AT_ONCE).count().await;
        snippets
    }

    /// All of nearly every text, and the start of the rest.
    pub(super) async fn start_of_text(&self, record: &Record) -> Option<Text> {
        let texts = self.repository().texts();
        let text = match record.text_bytes() {
            ..=START_BYTES => texts.read(record).await,
            _ => texts.read_start(record, START_BYTES).await,
        };
        texts.with_notes(record, text.ok()?).await.ok()?
    }

    async fn of_start(&self, record: &Record, highlighter: &Arc<Highlighter>) -> Option<Snippet> {
        let text = self.start_of_text(record).await;
        if text.is_none() || record.text_bytes() <= INLINE_BYTES {
            return highlighter.snippet(&record.document, text.as_ref());
        }
        in_thread(record, text, highlighter, ()).await
    }

    async fn of_whole(&self, record: &Record, highlighter: &Arc<Highlighter>) -> Option<Snippet> {
        let permit = WHOLE_TEXTS.acquire().await;
        let texts = self.repository().texts();
        let text = texts
            .with_notes(record, texts.read(record).await.ok()?)
            .await
            .ok()??;
        in_thread(record, Some(text), highlighter, permit).await
    }
}

/// `permit` lasts until the work ends, even if its caller has given up.
async fn in_thread(
    record: &Record,
    text: Option<Text>,
    highlighter: &Arc<Highlighter>,
    permit: impl Send + 'static,
) -> Option<Snippet> {
    let highlighter = highlighter.clone();
    let document = record.document.clone();
    let thread = THREADS.acquire().await;
    let work = move || {
        let _held = (permit, thread);
        highlighter.snippet(&document, text.as_ref())
    };
    spawn_blocking(work).await.ok()?
}

/// Begins nothing once the time is up.
async fn until(deadline: Instant, work: impl Future<Output = Option<Snippet>>) -> Option<Snippet> {
    if Instant::now() >= deadline {
        None
    } else {
        timeout_at(deadline, work).await.ok()?
    }
}
