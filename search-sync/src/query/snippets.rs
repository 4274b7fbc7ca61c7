//! Snippets for a page of hits, in bounded time. A hit is still a hit without one.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use casestore_core::{Record, Text, query::Filter};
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
/// How long a page waits for those reads, when the content store is slow or hangs.
const START_WAIT: Duration = Duration::from_secs(2);
const START_WAIT_A_HIT: Duration = Duration::from_millis(4);

/// How long it then looks through the rest of the longer texts whose starts hold no match.
const REST_WAIT: Duration = Duration::from_millis(600);
/// Bounds the whole texts in memory, over all searches.
static WHOLE_TEXTS: Semaphore = Semaphore::const_new(2);
/// Bounds the threads that make snippets. The allocator keeps megabytes for each thread that it has served.
static THREADS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

#[derive(Clone)]
pub(crate) struct Snippet {
    pub html: String,
    pub page: Option<u32>,
}

impl Indexes {
    pub(crate) async fn snippets(&self, records: &[Record], words: Filter) -> Vec<Option<Snippet>> {
        let words = Arc::new(words);
        let deadline = Instant::now() + START_WAIT + START_WAIT_A_HIT * records.len() as u32;
        let starts: Vec<_> = records
            .iter()
            .map(|record| until(deadline, self.of_start(record, &words)))
            .collect();
        let mut snippets = stream::iter(starts)
            .buffered(AT_ONCE)
            .collect::<Vec<_>>()
            .await;

        let deadline = Instant::now() + REST_WAIT;
        let mut rests = Vec::new();
        for (record, snippet) in records.iter().zip(&mut snippets) {
            if record.text_bytes() > START_BYTES
                && snippet
                    .as_ref()
                    .is_none_or(|it| !it.html.contains("<mark>"))
            {
                let whole = until(deadline, self.of_whole(record, &words));
                rests.push(async move { *snippet = whole.await.or(snippet.take()) });
            }
        }
        stream::iter(rests).buffer_unordered(AT_ONCE).count().await;
        snippets
    }

    async fn of_start(&self, record: &Record, words: &Arc<Filter>) -> Option<Snippet> {
        let text = match record.text_bytes() {
            ..=START_BYTES => self.repository().texts().read(record).await,
            _ => {
                self.repository()
                    .texts()
                    .read_start(record, START_BYTES)
                    .await
            }
        };
        snippet(text.ok()??, words, ()).await
    }

    async fn of_whole(&self, record: &Record, words: &Arc<Filter>) -> Option<Snippet> {
        let permit = WHOLE_TEXTS.acquire().await;
        snippet(
            self.repository().texts().read(record).await.ok()??,
            words,
            permit,
        )
        .await
    }
}

/// `permit` lasts until the work ends, even if its caller has given up.
async fn snippet(text: Text, words: &Arc<Filter>, permit: impl Send + 'static) -> Option<Snippet> {
    let words = words.clone();
    let thread = THREADS.acquire().await;
    let work = move || {
        let _held = (permit, thread);
        let (html, page) = words.snippet_and_page(&text)?;
        Some(Snippet { html, page })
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
