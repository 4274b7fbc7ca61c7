//! Bounds the requests under way, so that overload brings quick refusals and not a growing queue.

use std::time::Duration;

use axum::{extract::Request, http::Uri};
use casestore_core::{Actor, Error, Result, Role, limits};
use tokio::time::timeout;

use crate::admission::{
    policy::{Class, Policy},
    pool::{Permit, Pool},
};

/// How long a request waits for a permit, which smooths a burst.
const PERMIT_WAIT: Duration = Duration::from_secs(1);
/// An import has several batches under way, and each takes a while.
const BATCH_WAIT: Duration = Duration::from_secs(5);

/// A grid asks for all its thumbnails at once.
const DRAWING_WAIT: Duration = Duration::from_secs(60);

/// How long a body waits for memory. Its request has a permit by then, so few can be waiting.
const BODY_WAIT: Duration = Duration::from_secs(10);

/// For each class, so that one class's waiting requests cannot hold all the connections.
const MOST_WAITING: usize = 512;

/// Parsed, a body can take twenty times its size.
const BODY_BYTES: usize = limits::BATCH_BYTES + limits::BATCH_BYTES / 4;

/// The permits of one class, and a bounded queue for them.
struct Limiter {
    working: Pool,
    waiting: Pool,
}

impl Limiter {
    fn new(share: usize) -> Self {
        Self {
            working: Pool::new(share),
            waiting: Pool::new(MOST_WAITING),
        }
    }

    async fn take(&self, actor: &Actor, wait: Duration) -> Option<Permit> {
        if let Some(permit) = self.working.try_take(actor, 1) {
            return Some(permit);
        }
        let _waiting = self.waiting.try_take(actor, 1)?;
        timeout(wait, self.working.take(actor, 1)).await.ok()?
    }
}

/// A limiter for each [`Class`], and limits on what takes memory.
pub(crate) struct Admission {
    reads: Limiter,
    writes: Limiter,
    searches: Limiter,
    filters: Limiter,
    followers: Limiter,
    batches: Limiter,
    drawings: Limiter,
    outsiders: Limiter,
    downloads: Limiter,
    exports: Pool,
    body_bytes: Pool,
}

impl Default for Admission {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            reads: Limiter::new(256),
            writes: Limiter::new(256),
            searches: Limiter::new(16 * cores),
            filters: Limiter::new(16 * cores),
            followers: Limiter::new(64),
            batches: Limiter::new(16),
            drawings: Limiter::new(32),
            outsiders: Limiter::new(64),
            downloads: Limiter::new(256),
            exports: Pool::new(16),
            // Whatever one caller holds, another's largest body fits beside it.
            body_bytes: Pool::with_spare(BODY_BYTES, limits::BATCH_BYTES),
        }
    }
}

impl Admission {
    /// A ZIP takes memory for as long as it is being sent, and so does a verification of the event log.
    pub fn admit_export(&self, actor: &Actor) -> Result<Permit> {
        self.exports.try_take(actor, 1).ok_or_else(busy)
    }

    /// A large file's blocks take memory for as long as it is being sent.
    pub async fn admit_download(&self, actor: &Actor) -> Result<Permit> {
        self.downloads
            .take(actor, PERMIT_WAIT)
            .await
            .ok_or_else(busy)
    }

    /// Those who follow share links count as one caller, apart from all who are signed in.
    pub async fn admit_outsider(&self) -> Result<Permit> {
        let anyone = Actor::new("", Role::Reader, Vec::new());
        self.outsiders
            .take(&anyone, PERMIT_WAIT)
            .await
            .ok_or_else(busy)
    }

    /// Memory to parse a body that has arrived, and to work on it.
    pub async fn admit_body(&self, actor: &Actor, bytes: usize) -> Result<Permit> {
        let take = self.body_bytes.take(actor, bytes.min(BODY_BYTES) as u32);
        match timeout(BODY_WAIT, take).await {
            Ok(Some(permit)) => Ok(permit),
            _ => Err(busy()),
        }
    }

    /// Applies the route's [`Policy`]. The permit is held until the response's headers are ready.
    /// A caller without the role gets none, and so cannot use up those of others.
    pub fn admit<'a>(
        &'a self,
        actor: &'a Actor,
        request: &Request,
    ) -> impl Future<Output = Result<Permit>> + use<'a> {
        // A request is not `Sync`, so the future must not borrow it.
        let policy = request.extensions().get::<Policy>().copied();
        let is_filtered = is_filtered(request.uri());
        async move {
            let Some(Policy {
                role: Some(role),
                class,
            }) = policy
            else {
                return Err(Error::internal("this route declares no role"));
            };
            actor.require(role)?;

            let (limiter, wait) = match class {
                Class::Read if is_filtered => (&self.filters, PERMIT_WAIT),
                Class::Find if is_filtered => (&self.searches, PERMIT_WAIT),
                Class::Read | Class::Find => (&self.reads, PERMIT_WAIT),
                Class::Filter => (&self.filters, PERMIT_WAIT),
                Class::Write => (&self.writes, PERMIT_WAIT),
                Class::Search => (&self.searches, PERMIT_WAIT),
                Class::Follow => (&self.followers, PERMIT_WAIT),
                Class::Batch => (&self.batches, BATCH_WAIT),
                Class::Draw => (&self.drawings, DRAWING_WAIT),
            };
            limiter.take(actor, wait).await.ok_or_else(busy)
        }
    }
}

fn is_filtered(uri: &Uri) -> bool {
    let query = uri.query().unwrap_or_default();
    form_urlencoded::parse(query.as_bytes())
        .any(|(name, value)| matches!(&*name, "q" | "sort") && !value.is_empty())
}

pub(crate) fn busy() -> Error {
    Error::unavailable(
        "the server is too busy, and did nothing with this request; try again in a moment",
    )
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use casestore_core::{ErrorKind, Role};

    use super::*;

    #[tokio::test]
    async fn a_request_is_refused_without_the_role_or_without_a_policy() {
        let admission = Admission::default();
        let writer = Actor::new("writer", Role::Writer, Vec::new());
        let policies = [
            (Some(Policy::writer(Class::Write)), None),
            (
                Some(Policy::admin(Class::Write)),
                Some(ErrorKind::Forbidden),
            ),
            (Some(Policy::PUBLIC), Some(ErrorKind::Internal)),
            (None, Some(ErrorKind::Internal)),
        ];
        for (policy, expected) in policies {
            let mut request = Request::new(Body::empty());
            if let Some(policy) = policy {
                request.extensions_mut().insert(policy);
            }
            let refusal = admission.admit(&writer, &request).await.err();
            assert_eq!(refusal.map(|error| error.kind()), expected, "{policy:?}");
        }
    }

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
    async fn requests_that_do_not_fit_the_queue_are_refused_at_once() {
        let limiter = Limiter::new(1);
        let started = tokio::time::Instant::now();
        let actor = Actor::admin("admin");
        let _taken = limiter.take(&actor, PERMIT_WAIT).await.unwrap();
        let wait = async || {
            (
                limiter.take(&actor, PERMIT_WAIT).await.is_none(),
                started.elapsed(),
            )
        };
        let waits = futures::future::join_all((0..MOST_WAITING + 3).map(|_| wait())).await;
        let refused_after = |time| waits.iter().filter(|wait| **wait == (true, time)).count();
        assert_eq!(refused_after(PERMIT_WAIT), MOST_WAITING);
        assert_eq!(refused_after(Duration::ZERO), 3);
    }
}
