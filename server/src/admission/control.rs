//! Bounds the requests under way, so that overload brings quick refusals and not a growing queue.

use std::time::Duration;

use axum::{
    extract::{MatchedPath, Request},
    http::Method,
};
use casestore_core::{Actor, Error, Result, Role, limits};
use tokio::time::timeout;

use crate::pool::{Permit, Pool};

/// How long a request waits for a place, which smooths a burst over.
const PATIENCE: Duration = Duration::from_secs(1);
/// An import has several batches under way, and each takes a while.
const BATCH_PATIENCE: Duration = Duration::from_secs(5);

/// For the bodies ahead to be dealt with. The request has a place by then, so few can wait.
const BODY_PATIENCE: Duration = Duration::from_secs(10);

/// For each kind of work, so that one kind's waiting requests cannot hold all the connections.
const MOST_WAITING: usize = 512;

/// Parsed, a body can take twenty times its size.
const BODY_BYTES: usize = limits::BATCH_BYTES + limits::BATCH_BYTES / 4;

struct Places {
    working: Pool,
    waiting: Pool,
}

impl Places {
    fn new(share: usize) -> Self {
        Self {
            working: Pool::new(share),
            waiting: Pool::new(MOST_WAITING),
        }
    }

    async fn take(&self, actor: &Actor, patience: Duration) -> Option<Permit> {
        if let Some(place) = self.working.try_take(actor, 1) {
            return Some(place);
        }
        let _waiting = self.waiting.try_take(actor, 1)?;
        timeout(patience, self.working.take(actor, 1)).await.ok()?
    }
}

/// Each kind of work has places of its own, so that a flood of one leaves the others working.
pub(crate) struct Admission {
    reads: Places,
    writes: Places,
    searches: Places,
    siftings: Places,
    batches: Places,
    downloads: Places,
    exports: Pool,
    body_bytes: Pool,
}

impl Default for Admission {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            reads: Places::new(256),
            writes: Places::new(256),
            searches: Places::new(16 * cores),
            siftings: Places::new(16 * cores),
            batches: Places::new(16),
            downloads: Places::new(256),
            exports: Pool::new(16),
            // Whatever one caller holds, another's largest body fits beside it.
            body_bytes: Pool::with_spare(BODY_BYTES, limits::BATCH_BYTES),
        }
    }
}

impl Admission {
    /// A ZIP takes memory for as long as it is being sent.
    pub fn admit_export(&self, actor: &Actor) -> Result<Permit> {
        self.exports.try_take(actor, 1).ok_or_else(busy)
    }

    /// So do the blocks of a large file.
    pub async fn admit_download(&self, actor: &Actor) -> Result<Permit> {
        self.downloads.take(actor, PATIENCE).await.ok_or_else(busy)
    }

    /// Room to parse a body that has arrived, and to work on it.
    pub async fn admit_body(&self, actor: &Actor, bytes: usize) -> Result<Permit> {
        let room = self.body_bytes.take(actor, bytes.min(BODY_BYTES) as u32);
        timeout(BODY_PATIENCE, room)
            .await
            .ok()
            .flatten()
            .ok_or_else(busy)
    }

    /// The place is held until the reply's headers are ready. A caller without the role gets none.
    pub fn admit<'a>(
        &'a self,
        actor: &'a Actor,
        request: &Request,
    ) -> impl Future<Output = Result<Permit>> + use<'a> {
        let mut parameters =
            form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let is_sifted =
            parameters.any(|(name, value)| matches!(&*name, "q" | "sort") && !value.is_empty());
        let route = request
            .extensions()
            .get::<MatchedPath>()
            .map_or("", MatchedPath::as_str);
        let role = least_role(request.method(), route);
        let (places, patience) = match route {
            "/v1/batch" | "/v1/restore/records" => (&self.batches, BATCH_PATIENCE),
            // All that waits on a search engine, which must never keep a case from opening.
            "/v1/search" | "/v1/export" | "/v1/wait" | "/search" | "/export" => {
                (&self.searches, PATIENCE)
            }
            _ if !request.method().is_safe() => (&self.writes, PATIENCE),
            _ if is_sifted || route == "/cases/{case}" => (&self.siftings, PATIENCE),
            _ => (&self.reads, PATIENCE),
        };
        async move {
            actor.require(role)?;
            places.take(actor, patience).await.ok_or_else(busy)
        }
    }
}

/// Below this role, nothing that the route does is allowed. Its operation checks again, and may ask for more.
fn least_role(method: &Method, route: &str) -> Role {
    let route = route.strip_prefix("/v1").unwrap_or(route);
    let first = route.split('/').nth(1).unwrap_or_default();
    let last = route.rsplit('/').next().unwrap_or_default();
    match (first, last) {
        (
            "backup" | "check" | "crawls" | "disposals" | "gc" | "indexes" | "init" | "operations",
            _,
        )
        | ("restore" | "status" | "tokens", _)
        | ("cases", "dispose" | "indexes" | "merge" | "purge" | "reindex" | "{hold}") => {
            Role::Admin
        }
        _ if method.is_safe() || first == "sign-out" => Role::Reader,
        _ => Role::Writer,
    }
}

pub(crate) fn busy() -> Error {
    Error::unavailable(
        "the server is too busy, and did nothing with this request; try again in a moment",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_largest_body_gets_room_beside_a_caller_who_holds_their_whole_share() {
        let admission = Admission::default();
        let writer = |name| Actor::new(name, Role::Writer, Vec::new());
        let _held = admission
            .admit_body(&writer("greedy"), BODY_BYTES)
            .await
            .unwrap();
        assert!(admission.admit_body(&writer("greedy"), 1).await.is_err());
        let _also_held = admission
            .admit_body(&writer("other"), limits::BATCH_BYTES)
            .await
            .unwrap();
        assert!(
            admission
                .admit_body(&Actor::admin("admin"), limits::BATCH_BYTES)
                .await
                .is_ok()
        );
    }

    #[tokio::test(start_paused = true)]
    async fn those_beyond_the_waiting_room_are_refused_at_once() {
        let places = Places::new(1);
        let started = tokio::time::Instant::now();
        let actor = Actor::admin("admin");
        let _taken = places.take(&actor, PATIENCE).await.unwrap();
        let wait = async || {
            (
                places.take(&actor, PATIENCE).await.is_none(),
                started.elapsed(),
            )
        };
        let waits = futures::future::join_all((0..MOST_WAITING + 3).map(|_| wait())).await;
        let refused_after = |time| waits.iter().filter(|wait| **wait == (true, time)).count();
        assert_eq!(
            (refused_after(PATIENCE), refused_after(Duration::ZERO)),
            (MOST_WAITING, 3)
        );
    }
}
