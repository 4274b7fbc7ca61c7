//! One pool of workers for all background jobs, with a cap for each source and turns between jobs.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use casestore_search::Turns;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{sync::oneshot, time::Instant};
use utoipa::ToSchema;

use crate::Settings;

pub(crate) const STORE: &str = "store";

/// A source that keeps a worker waiting this long is hungry.
const HUNGRY: Duration = Duration::from_secs(2);

/// How much each new reading counts in a running mean.
const WEIGHT: f64 = 0.2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    WaitingOnSource,
    Writing,
}

/// What the workers are doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Load {
    pub total: usize,
    pub idle: usize,
    pub waiting_on_source: usize,
    pub filtering: usize,
    pub writing: usize,
    /// The share of busy workers that have lately been writing to an index, from 0 to 1.
    pub writing_share: f64,
    /// Crawls, and other work, that take turns.
    pub jobs: usize,
    pub sources: Vec<SourceLoad>,
    pub read_latency_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct SourceLoad {
    pub name: String,
    pub busy: usize,
    pub cap: usize,
    pub queued: usize,
    pub is_hungry: bool,
}

#[derive(Clone)]
pub(crate) struct Scheduler(Arc<Mutex<State>>);

struct State {
    settings: Settings,
    next_number: u64,
    /// Each job, and the number of the last turn that it was given.
    jobs: HashMap<u64, u64>,
    turns: BTreeMap<u64, TurnState>,
    /// Each source's mean wait, in seconds.
    waits: BTreeMap<String, f64>,
    writing_share: f64,
    read_latency: Duration,
}

struct TurnState {
    job: u64,
    source: String,
    /// Taken when the turn is granted.
    waiter: Option<oneshot::Sender<()>>,
    activity: Activity,
    since: Instant,
}

/// A job's place among those that take turns.
pub(crate) struct Job {
    scheduler: Scheduler,
    number: u64,
}

/// One worker, held for one step.
pub(crate) struct Turn {
    scheduler: Scheduler,
    number: u64,
}

impl Scheduler {
    pub fn new(settings: Settings) -> Self {
        let (jobs, turns, waits) = Default::default();
        Self(Arc::new(Mutex::new(State {
            settings,
            next_number: 0,
            jobs,
            turns,
            waits,
            writing_share: 0.0,
            read_latency: Duration::ZERO,
        })))
    }

    pub fn job(&self) -> Job {
        let mut state = self.0.lock();
        let number = state.take_number();
        state.jobs.insert(number, 0);
        Job {
            scheduler: self.clone(),
            number,
        }
    }

    pub fn has_jobs(&self) -> bool {
        !self.0.lock().jobs.is_empty()
    }

    pub fn sample(&self, read_latency: Duration) {
        let load = self.load();
        let share = load.writing as f64 / (load.total - load.idle).max(1) as f64;
        let mut state = self.0.lock();
        state.writing_share += WEIGHT * (share - state.writing_share);
        state.read_latency = read_latency;
    }

    pub fn load(&self) -> Load {
        let state = self.0.lock();
        let doing = |activity| {
            state
                .active()
                .filter(|turn| turn.activity == activity)
                .count()
        };
        let source = |name: &String| SourceLoad {
            name: name.clone(),
            busy: state.active().filter(|turn| turn.source == *name).count(),
            cap: state.settings.cap(name),
            queued: state
                .turns
                .values()
                .filter(|turn| turn.waiter.is_some() && turn.source == *name)
                .count(),
            is_hungry: state.is_hungry(name),
        };
        Load {
            total: state.settings.workers(),
            idle: state.settings.workers() - state.active().count(),
            waiting_on_source: doing(Activity::WaitingOnSource),
            filtering: 0,
            writing: doing(Activity::Writing),
            writing_share: state.writing_share,
            jobs: state.jobs.len(),
            sources: state.waits.keys().map(source).collect(),
            read_latency_ms: state.read_latency.as_secs_f64() * 1000.0,
        }
    }
}

impl State {
    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number
    }

    fn active(&self) -> impl Iterator<Item = &TurnState> {
        self.turns.values().filter(|turn| turn.waiter.is_none())
    }

    fn is_hungry(&self, source: &str) -> bool {
        let is_kept = |turn: &TurnState| {
            turn.source == source
                && turn.activity == Activity::WaitingOnSource
                && turn.since.elapsed() >= HUNGRY
        };
        self.waits
            .get(source)
            .is_some_and(|wait| *wait >= HUNGRY.as_secs_f64())
            || self.active().any(is_kept)
    }

    /// Grants turns while workers are free: first to the job that has fewest, then to the one that
    /// has waited longest.
    fn dispatch(&mut self) {
        while self.active().count() < self.settings.workers() {
            let active: Vec<&TurnState> = self.active().collect();
            let hungry: Vec<&String> = self
                .waits
                .keys()
                .filter(|source| self.is_hungry(source))
                .collect();
            // Hungry sources together get one source's cap, and never the last worker.
            let hungry_cap = self
                .settings
                .usual_cap()
                .min(self.settings.workers() - 1)
                .max(1);
            let hungry_are_fed = active
                .iter()
                .filter(|turn| hungry.contains(&&turn.source))
                .count()
                >= hungry_cap;
            let may_start = |turn: &TurnState| {
                let on_source = || active.iter().filter(|other| other.source == turn.source);
                let cap = self.settings.cap(&turn.source);
                // One place is kept for each other job, so that a small one never waits out a slow one's step.
                let own_cap = cap.saturating_sub(self.jobs.len().saturating_sub(1)).max(1);
                on_source().count() < cap
                    && on_source().filter(|other| other.job == turn.job).count() < own_cap
                    && !(hungry_are_fed && hungry.contains(&&turn.source))
            };
            let waiting = self
                .turns
                .iter()
                .filter(|(_, turn)| turn.waiter.is_some() && may_start(turn));
            let next = waiting.min_by_key(|(_, turn)| {
                (
                    active.iter().filter(|other| other.job == turn.job).count(),
                    self.jobs.get(&turn.job),
                )
            });
            let Some(number) = next.map(|(number, _)| *number) else {
                return;
            };
            let served = self.take_number();
            if let Some(turn) = self.turns.get_mut(&number) {
                turn.since = Instant::now();
                turn.waiter
                    .take()
                    .into_iter()
                    .for_each(|waiter| _ = waiter.send(()));
                self.jobs.entry(turn.job).and_modify(|last| *last = served);
            }
        }
    }

    fn end_activity(&mut self, number: u64) {
        let Some(turn) = self
            .turns
            .get(&number)
            .filter(|turn| turn.waiter.is_none() && turn.activity == Activity::WaitingOnSource)
        else {
            return;
        };
        if let Some(wait) = self.waits.get_mut(&turn.source) {
            *wait += WEIGHT * (turn.since.elapsed().as_secs_f64() - *wait);
        }
    }
}

impl Job {
    /// Waits for a worker, which begins by waiting on `source`.
    pub async fn turn(&self, source: &str) -> Turn {
        let (waiter, granted) = oneshot::channel();
        let number = {
            let mut state = self.scheduler.0.lock();
            let number = state.take_number();
            let source = source.to_owned();
            let since = Instant::now();
            state.waits.entry(source.clone()).or_default();
            state.turns.insert(
                number,
                TurnState {
                    job: self.number,
                    source,
                    waiter: Some(waiter),
                    activity: Activity::WaitingOnSource,
                    since,
                },
            );
            state.dispatch();
            number
        };
        // Made before the wait, so that a caller who gives up leaves the queue.
        let turn = Turn {
            scheduler: self.scheduler.clone(),
            number,
        };
        let _ = granted.await;
        turn
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let mut state = self.scheduler.0.lock();
        state.jobs.remove(&self.number);
        state.dispatch();
    }
}

impl Turn {
    pub fn begin(&self, activity: Activity) {
        let mut state = self.scheduler.0.lock();
        state.end_activity(self.number);
        if let Some(turn) = state.turns.get_mut(&self.number) {
            (turn.activity, turn.since) = (activity, Instant::now());
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = self.scheduler.0.lock();
        state.end_activity(self.number);
        state.turns.remove(&self.number);
        state.dispatch();
    }
}

/// Text extraction, which counts as one job for as long as it has work.
pub(crate) struct TextJob {
    scheduler: Scheduler,
    job: Mutex<Weak<Job>>,
}

impl TextJob {
    pub fn new(scheduler: Scheduler) -> Self {
        Self {
            scheduler,
            job: Mutex::default(),
        }
    }
}

#[async_trait]
impl Turns for TextJob {
    async fn turn(&self, source: &str) -> Box<dyn Send> {
        let job = {
            let mut known = self.job.lock();
            let job = known
                .upgrade()
                .unwrap_or_else(|| Arc::new(self.scheduler.job()));
            *known = Arc::downgrade(&job);
            job
        };
        Box::new((job.turn(source).await, job))
    }
}
