//! Bounds the requests under way, so that overload brings quick refusals and not a growing queue.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{MatchedPath, Request};
use casestore_core::{Error, Result};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::{Semaphore, SemaphorePermit};

/// How long a request waits for a place, which smooths a burst over.
const PATIENCE: Duration = Duration::from_secs(1);
/// An import has several batches under way, and each takes a while.
const BATCH_PATIENCE: Duration = Duration::from_secs(5);

/// For each kind of work, so that one kind's waiting requests cannot hold all the connections.
const MOST_WAITING: usize = 512;

struct Places {
    working: Semaphore,
    waiting: Semaphore,
}

impl Places {
    fn new(count: usize) -> Self {
        Self { working: Semaphore::new(count), waiting: Semaphore::new(MOST_WAITING) }
    }

    async fn take(&self, patience: Duration) -> Option<SemaphorePermit<'_>> {
        if let Ok(place) = self.working.try_acquire() {
            return Some(place);
        }
        let _waiting = self.waiting.try_acquire().ok()?;
        tokio::time::timeout(patience, self.working.acquire()).await.ok()?.ok()
    }
}

/// Each kind of work has places of its own, so that a flood of one leaves the others working.
pub(crate) struct Admission {
    reads: Places,
    writes: Places,
    searches: Places,
    siftings: Places,
    batches: Places,
    exports: Arc<Semaphore>,
}

impl Default for Admission {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let [reads, writes, searches, siftings, batches] = [256, 256, 16 * cores, 16 * cores, 16].map(Places::new);
        Self { reads, writes, searches, siftings, batches, exports: Arc::new(Semaphore::new(16)) }
    }
}

impl Admission {
    /// A ZIP takes memory for as long as it is being sent.
    pub fn admit_export(&self) -> Result<OwnedSemaphorePermit> {
        self.exports.clone().try_acquire_owned().map_err(|_| busy())
    }

    /// The place is held until the reply's headers are ready.
    pub fn admit(&self, request: &Request) -> impl Future<Output = Result<SemaphorePermit<'_>>> + use<'_> {
        let mut parameters = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let is_sifted = parameters.any(|(name, value)| matches!(&*name, "q" | "sort") && !value.is_empty());
        let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
        let (places, patience) = match route {
            "/v1/batch" | "/v1/restore/records" => (&self.batches, BATCH_PATIENCE),
            // All that waits on a search engine, which must never keep a case from opening.
            "/v1/search" | "/v1/export" | "/v1/wait" | "/search" | "/export" => (&self.searches, PATIENCE),
            _ if !request.method().is_safe() => (&self.writes, PATIENCE),
            _ if is_sifted || route == "/cases/{case}" => (&self.siftings, PATIENCE),
            _ => (&self.reads, PATIENCE),
        };
        async move { places.take(patience).await.ok_or_else(busy) }
    }
}

pub(crate) fn busy() -> Error {
    Error::unavailable("the server is too busy, and did nothing with this request; try again in a moment")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn those_beyond_the_waiting_room_are_refused_at_once() {
        let (places, started) = (Places::new(1), tokio::time::Instant::now());
        let _taken = places.take(PATIENCE).await.unwrap();
        let wait = async || (places.take(PATIENCE).await.is_none(), started.elapsed());
        let waits = futures::future::join_all((0..MOST_WAITING + 3).map(|_| wait())).await;
        let refused_after = |time| waits.iter().filter(|wait| **wait == (true, time)).count();
        assert_eq!((refused_after(PATIENCE), refused_after(Duration::ZERO)), (MOST_WAITING, 3));
    }
}
