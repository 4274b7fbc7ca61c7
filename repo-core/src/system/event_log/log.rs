//! [`EventLog`].

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout},
};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    queue::{EVENTS, OLD_EVENT_SHARDS, OLD_EVENTS},
    sealer::{Round, Sealer},
};
use crate::{
    Action, AuditEvent, Leases, Outbox, Result, Table,
    model::document_id::time_of,
    storage::{keys, log_state::Head, stores::Stores, tables::WEBHOOKS},
};

const LEASE_NAME: &str = "event-log";
const LEASE: Duration = Duration::from_secs(15);
const RENEW_EVERY: Duration = Duration::from_secs(5);
/// Between rounds, so that a segment holds many events.
const PAUSE: Duration = Duration::from_millis(100);
/// For the events of other nodes, which wake nobody here.
const POLL: Duration = Duration::from_millis(400);
/// A reader who has waited this long seals for itself, in case no node does.
const OVERDUE: Duration = Duration::from_secs(1);

/// How far the event log has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct LogStatus {
    /// The log's ID, which a restore keeps.
    pub id: String,
    /// How many events it has sealed.
    pub events: u64,
    /// The age of the oldest event that waits to be sealed, or 0.
    pub lag_seconds: f64,
}

/// Seals events into the log, and records commands. It checks no access.
#[derive(Clone)]
pub struct EventLog {
    pub(super) stores: Arc<Stores>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    sealer: Sealer,
    last_round: Option<Instant>,
    /// A head's count, which only a restore makes larger than the repository's.
    restored_shards: Option<u16>,
}

impl EventLog {
    /// Where each webhook keeps its cursor. A backup holds it.
    pub const WEBHOOKS: Table = WEBHOOKS;

    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
            state: Arc::default(),
        }
    }

    /// Records a command that belongs to no case, such as one to an index. The log keeps `subject` for ever.
    pub async fn record(&self, by: &str, action: Action, subject: &str) -> Result<()> {
        let event = AuditEvent::of_repository(self.stores.now(), by, action, subject);
        self.stores.record(event).await
    }

    /// The log's ID, which a restore keeps.
    pub async fn id(&self) -> Result<String> {
        Ok(Head::read(&self.stores).await?.value.log)
    }

    /// Seals events as they come, until this future is dropped. One node at a time does the work.
    pub async fn run(&self) {
        let mut was_failing = false;
        loop {
            let outcome = self.seal_for_one_lease().await;
            if let Err(error) = &outcome {
                if !was_failing {
                    tracing::warn!(%error, "cannot seal events; trying again");
                }
                sleep(OVERDUE).await;
            }
            was_failing = outcome.is_err();
        }
    }

    async fn seal_for_one_lease(&self) -> Result<()> {
        let leases = Leases::new(&self.stores);
        if !leases.acquire(LEASE_NAME, &self.stores.node, LEASE).await? {
            sleep(RENEW_EVERY).await;
            return Ok(());
        }
        let poll = if self.stores.kv.is_shared() {
            POLL
        } else {
            RENEW_EVERY
        };
        let mut arrivals = self.stores.queue_watchers.watch(EVENTS);
        let started = Instant::now();
        while started.elapsed() < RENEW_EVERY {
            arrivals.mark_unchanged();
            let round = self.seal_round().await?;
            if round.has_more {
                tokio::task::yield_now().await;
            } else if round.oldest.is_some() {
                sleep(PAUSE).await;
            } else {
                let _ = timeout(poll, arrivals.changed()).await;
            }
        }
        Ok(())
    }

    /// Seals every event that was committed before this call, unless a restore is under way.
    pub async fn catch_up(&self) -> Result<()> {
        let started = self.stores.now();
        let mut late_rounds = 0;
        // A later event may come from a clock that is ahead, so it gets a few rounds, but not all that it takes.
        while late_rounds < 3 {
            let round = self.seal_round().await?;
            if !round.has_more && !round.left_newest {
                break;
            }
            let is_in_backlog =
                round.has_more && round.oldest.is_some_and(|oldest| oldest <= started);
            late_rounds += u8::from(!is_in_backlog);
        }
        Ok(())
    }

    /// For a process that holds no lease: seals soon after each event of its own, until this future is dropped.
    pub async fn seal_own_events_as_they_come(&self) {
        let mut arrivals = self.stores.queue_watchers.watch(EVENTS);
        while arrivals.changed().await.is_ok() {
            sleep(PAUSE).await;
            if let Err(error) = self.catch_up().await {
                tracing::debug!(%error, "cannot seal events yet");
            }
        }
    }

    /// For a process that is about to end: catches up if it has recorded anything.
    pub async fn seal_own_events(&self) -> Result<()> {
        if !self.stores.has_made_events.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.catch_up().await
    }

    /// How many events are sealed, and how long the next has waited.
    pub async fn status(&self) -> Result<LogStatus> {
        let head = Head::read(&self.stores).await?.value;
        let shards = Outbox::new(&self.stores).shards().await?;
        let fronts = (0..shards.max(head.queue_shards)).map(|shard| {
            self.stores
                .scan_fully(keys::outbox_entries(EVENTS, shard, 1))
        });
        let fronts = try_join_all(fronts).await?;
        let ids = fronts.iter().flatten();
        let oldest = ids.flat_map(|item| Uuid::from_slice(&item.key.sort)).min();
        let lag = oldest.map(|id| self.stores.environment.since(time_of(id)));
        Ok(LogStatus {
            id: head.log,
            events: head.events,
            lag_seconds: lag.unwrap_or_default().as_secs_f64(),
        })
    }

    /// For a reader who waits. It leaves the work to [`Self::run`], which makes larger segments.
    pub(crate) async fn seal_if_overdue(&self) -> Result<()> {
        let last_round = self.state.lock().await.last_round;
        if last_round.is_some_and(|last| last.elapsed() < OVERDUE) {
            return Ok(());
        }
        self.catch_up().await
    }

    pub(super) async fn seal_old_round(&self) -> Result<Round> {
        let sealer = &mut self.state.lock().await.sealer;
        sealer
            .seal_round(&self.stores, OLD_EVENTS, OLD_EVENT_SHARDS)
            .await
    }

    async fn seal_round(&self) -> Result<Round> {
        let stores = &self.stores;
        let mut state = self.state.lock().await;
        state.last_round = Some(Instant::now());
        if stores.is_restoring().await? {
            return Ok(Round::default());
        }
        let restored_shards = match state.restored_shards {
            Some(shards) => shards,
            None => {
                // Asked first: until the repository is in use, a restore may yet bring another head.
                let is_final = stores.in_use.initialized();
                let shards = Head::read(stores).await?.value.queue_shards;
                state.restored_shards = is_final.then_some(shards);
                shards
            }
        };
        let shards = Outbox::new(stores).shards().await?.max(restored_shards);
        state.sealer.seal_round(stores, EVENTS, shards).await
    }
}
