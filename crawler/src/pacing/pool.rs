//! One pool of workers for crawls and text extraction: a fair semaphore with a cap for each source.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::oneshot, time::Instant};

use super::load::{Load, SourceLoad};
use crate::settings::Settings;

/// The key-value store's name as a source.
pub(crate) const STORE: &str = "store";

/// A source that keeps a worker waiting this long is slow.
const SLOW: Duration = Duration::from_secs(2);

/// How much each new reading counts in a running mean.
const WEIGHT: f64 = 0.2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    WaitingOnSource,
    Writing,
}

#[derive(Clone)]
pub(crate) struct Pool(Arc<Mutex<State>>);

/// One of those among which the workers are shared fairly: a crawl, or text extraction.
pub(crate) struct Client {
    pool: Pool,
    number: u64,
}

/// One worker, held for one step.
pub(crate) struct Permit {
    pool: Pool,
    number: u64,
}

struct State {
    settings: Settings,
    /// Numbers clients, requests and grants alike, so that a higher number is a later one.
    next_number: u64,
    /// Each client, and the number of its last grant.
    clients: HashMap<u64, u64>,
    requests: BTreeMap<u64, Request>,
    /// Each source's mean wait, in seconds.
    waits: BTreeMap<String, f64>,
    writing_share: f64,
    read_latency: Duration,
}

/// A permit that is held or awaited.
struct Request {
    client: u64,
    source: String,
    /// Taken when the permit is granted.
    waiter: Option<oneshot::Sender<()>>,
    activity: Activity,
    since: Instant,
}

impl Pool {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Mutex::new(State {
            settings,
            next_number: 0,
            clients: HashMap::new(),
            requests: BTreeMap::new(),
            waits: BTreeMap::new(),
            writing_share: 0.0,
            read_latency: Duration::ZERO,
        })))
    }

    pub fn client(&self) -> Client {
        let mut state = self.0.lock();
        let number = state.take_number();
        state.clients.insert(number, 0);
        Client {
            pool: self.clone(),
            number,
        }
    }

    pub fn has_clients(&self) -> bool {
        !self.0.lock().clients.is_empty()
    }

    /// Updates the running figures that [`Self::load`] reports.
    pub fn sample(&self, read_latency: Duration) {
        let load = self.load();
        let busy = load.total - load.idle;
        let share = load.writing as f64 / busy.max(1) as f64;

        let mut state = self.0.lock();
        state.writing_share += WEIGHT * (share - state.writing_share);
        state.read_latency = read_latency;
    }

    pub fn load(&self) -> Load {
        let state = self.0.lock();
        let sources = state.waits.keys().map(|name| state.source_load(name));
        Load {
            total: state.settings.workers(),
            idle: state.settings.workers() - state.granted().count(),
            waiting_on_source: state.count_granted(|held| held.is_waiting_on_source()),
            filtering: 0,
            writing: state.count_granted(|held| held.activity == Activity::Writing),
            writing_share: state.writing_share,
            jobs: state.clients.len(),
            sources: sources.collect(),
            read_latency_ms: state.read_latency.as_secs_f64() * 1000.0,
        }
    }
}

impl Client {
    /// Waits for a worker, which begins by waiting on `source`.
    pub async fn acquire(&self, source: &str) -> Permit {
        let (waiter, granted) = oneshot::channel();
        let number = self.pool.0.lock().enqueue(self.number, source, waiter);
        // Made before the wait, so that a caller who gives up leaves the queue.
        let permit = Permit {
            pool: self.pool.clone(),
            number,
        };
        let _ = granted.await;
        permit
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let mut state = self.pool.0.lock();
        state.clients.remove(&self.number);
        state.dispatch();
    }
}

impl Permit {
    /// Records what the worker does from now on.
    pub fn begin(&self, activity: Activity) {
        let mut state = self.pool.0.lock();
        state.record_wait(self.number);
        if let Some(request) = state.requests.get_mut(&self.number) {
            request.activity = activity;
            request.since = Instant::now();
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut state = self.pool.0.lock();
        state.record_wait(self.number);
        state.requests.remove(&self.number);
        state.dispatch();
    }
}

impl Request {
    fn is_granted(&self) -> bool {
        self.waiter.is_none()
    }

    fn is_waiting_on_source(&self) -> bool {
        self.is_granted() && self.activity == Activity::WaitingOnSource
    }
}

impl State {
    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number
    }

    fn granted(&self) -> impl Iterator<Item = &Request> {
        self.requests
            .values()
            .filter(|request| request.is_granted())
    }

    fn count_granted(&self, matches: impl Fn(&Request) -> bool) -> usize {
        self.granted().filter(|request| matches(request)).count()
    }

    fn source_load(&self, source: &str) -> SourceLoad {
        let queued = self
            .requests
            .values()
            .filter(|request| !request.is_granted() && request.source == source);
        SourceLoad {
            name: source.to_owned(),
            busy: self.count_granted(|held| held.source == source),
            cap: self.settings.cap(source),
            queued: queued.count(),
            is_hungry: self.is_slow(source),
        }
    }

    /// Whether the source is slow on average, or is keeping a worker waiting now.
    fn is_slow(&self, source: &str) -> bool {
        let mean_wait = self.waits.get(source).copied().unwrap_or_default();
        mean_wait >= SLOW.as_secs_f64()
            || self.granted().any(|held| {
                held.source == source && held.is_waiting_on_source() && held.since.elapsed() >= SLOW
            })
    }

    /// Adds the time that a permit has just spent waiting on its source to that source's mean.
    fn record_wait(&mut self, number: u64) {
        if let Some(request) = self.requests.get(&number)
            && request.is_waiting_on_source()
            && let Some(wait) = self.waits.get_mut(&request.source)
        {
            *wait += WEIGHT * (request.since.elapsed().as_secs_f64() - *wait);
        }
    }

    fn enqueue(&mut self, client: u64, source: &str, waiter: oneshot::Sender<()>) -> u64 {
        let number = self.take_number();
        let request = Request {
            client,
            source: source.to_owned(),
            waiter: Some(waiter),
            activity: Activity::WaitingOnSource,
            since: Instant::now(),
        };
        self.waits.entry(source.to_owned()).or_default();
        self.requests.insert(number, request);
        self.dispatch();
        number
    }

    /// Grants permits while workers are free.
    fn dispatch(&mut self) {
        while self.granted().count() < self.settings.workers()
            && let Some(number) = self.next_request()
        {
            self.grant(number);
        }
    }

    /// The request to grant next: first that of the client with the fewest permits, then that of
    /// the one that has waited longest.
    fn next_request(&self) -> Option<u64> {
        let granted: Vec<&Request> = self.granted().collect();
        let blocked = self.blocked_sources();
        let eligible = self.requests.iter().filter(|(_, request)| {
            !request.is_granted()
                && !blocked.contains(&request.source.as_str())
                && self.is_within_caps(request, &granted)
        });
        let (number, _) = eligible.min_by_key(|(_, request)| {
            let held = granted.iter().filter(|held| held.client == request.client);
            let last_grant = self.clients.get(&request.client);
            (held.count(), last_grant)
        })?;
        Some(*number)
    }

    /// The slow sources, if they may have no more workers. Together they get one source's cap, and
    /// never the last worker.
    fn blocked_sources(&self) -> Vec<&str> {
        let sources = self.waits.keys().map(String::as_str);
        let slow: Vec<&str> = sources.filter(|source| self.is_slow(source)).collect();
        let all_but_one = self.settings.workers() - 1;
        let shared_cap = self.settings.default_cap().min(all_but_one).max(1);
        let busy = self.count_granted(|held| slow.contains(&held.source.as_str()));
        if busy >= shared_cap { slow } else { Vec::new() }
    }

    fn is_within_caps(&self, request: &Request, granted: &[&Request]) -> bool {
        let source_cap = self.settings.cap(&request.source);
        // One permit is kept for each other client, so that a small crawl never waits out a slow
        // one's step.
        let other_clients = self.clients.len().saturating_sub(1);
        let client_cap = source_cap.saturating_sub(other_clients).max(1);

        let mut on_source = 0;
        let mut of_client = 0;
        for held in granted {
            if held.source == request.source {
                on_source += 1;
                if held.client == request.client {
                    of_client += 1;
                }
            }
        }
        on_source < source_cap && of_client < client_cap
    }

    fn grant(&mut self, number: u64) {
        let grant_number = self.take_number();
        let Some(request) = self.requests.get_mut(&number) else {
            return;
        };
        request.since = Instant::now();
        if let Some(waiter) = request.waiter.take() {
            let _ = waiter.send(());
        }
        if let Some(last_grant) = self.clients.get_mut(&request.client) {
            *last_grant = grant_number;
        }
    }
}
