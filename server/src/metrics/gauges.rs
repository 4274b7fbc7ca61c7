//! Prometheus metrics. Labels are routes' patterns and indexes' names, never a case or a document.

use std::{sync::atomic::AtomicU64, time::Duration};

use axum::{
    extract::{MatchedPath, Request, State},
    http::Method,
    middleware::Next,
    response::Response,
};
use casestore_core::{Actor, Error, Result};
use casestore_crawler::{CrawlKind, CrawlState, Starvation, Status};
use casestore_search::IndexState;
use prometheus_client::{
    metrics::{
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use serde::Serialize;
use tokio::{sync::Mutex, time::Instant};

use crate::App;

/// The route needs no token, so however often it is asked it reads the store only this often.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// Requests that take the same short time whatever is stored. When they slow down, the CPU is full.
const QUICK_ROUTES: [&str; 2] = [
    "/v1/cases/{case}/documents",
    "/v1/cases/{case}/documents/{id}",
];

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    requests: Family<Labels, Histogram>,
    status: Mutex<Option<(Instant, Option<Status>)>>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 8))
            }),
            status: Mutex::default(),
        }
    }
}

pub(crate) async fn measure(State(app): State<App>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let method = request.method().clone();
    let is_plain_read = method == Method::GET && request.uri().query().is_none();
    let response = next.run(request).await;
    if let Some(route) = route
        .as_ref()
        .map(MatchedPath::as_str)
        .filter(|_| response.status() != 405)
    {
        if is_plain_read && QUICK_ROUTES.contains(&route) {
            app.repository().pace().observe_request(started.elapsed());
        }
        let method = if method.is_safe() { "read" } else { "write" };
        let labels = vec![
            ("route", route.to_owned()),
            ("kind", method.to_owned()),
            ("status", response.status().as_str().to_owned()),
        ];
        app.metrics()
            .requests
            .get_or_create(&labels)
            .observe(started.elapsed().as_secs_f64());
    }
    response
}

pub(crate) async fn render(app: &App) -> Result<String> {
    let mut cached = app.metrics().status.lock().await;
    if cached
        .as_ref()
        .is_none_or(|(at, _)| at.elapsed() > FRESH_FOR)
    {
        let status = app.workers().status(&Actor::admin("metrics")).await.ok();
        *cached = Some((Instant::now(), status));
    }
    let status = cached.as_ref().and_then(|(_, status)| status.as_ref());
    let mut gauges = Gauges(Registry::with_prefix("casestore"));
    gauges.0.register(
        "http_request_seconds",
        "Time to a response's headers",
        app.metrics().requests.clone(),
    );
    gauges.add(
        "store_up",
        "Whether the store answered",
        [(vec![], flag(status.is_some()))],
    );
    status
        .into_iter()
        .for_each(|status| gauges.add_status(status));
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &gauges.0)
        .map_err(|cause| Error::internal("cannot write metrics").caused_by(&cause))?;
    Ok(text)
}

struct Gauges(Registry);

/// A gauge's name, its help, and how to read it.
type Reading<T> = (&'static str, &'static str, fn(&T) -> f64);

fn flag(is_set: bool) -> f64 {
    f64::from(u8::from(is_set))
}

/// A variant's name as the API spells it.
pub(crate) fn word(value: impl Serialize) -> String {
    serde_json::to_string(&value)
        .unwrap_or_default()
        .trim_matches('"')
        .to_owned()
}

impl Gauges {
    fn add(&mut self, name: &str, help: &str, values: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        values
            .into_iter()
            .for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
        self.0.register(name, help, family);
    }

    fn add_each<T>(&mut self, items: &[T], labels: impl Fn(&T) -> Labels, gauges: &[Reading<T>]) {
        for (name, help, value) in gauges {
            self.add(
                name,
                help,
                items.iter().map(|item| (labels(item), value(item))),
            );
        }
    }

    fn add_status(&mut self, status: &Status) {
        self.add_each(
            &status.indexes,
            |index| vec![("index", index.name.clone())],
            &[
                (
                    "index_lag_seconds",
                    "Age of the oldest change that the index lacks",
                    |index| index.lag_seconds,
                ),
                (
                    "index_queued",
                    "Changes that the index lacks, at least",
                    |index| index.queued as f64,
                ),
                (
                    "index_set_aside",
                    "Documents that the index refused",
                    |index| index.set_aside as f64,
                ),
                ("index_paused", "Whether the index is paused", |index| {
                    flag(index.state == IndexState::Paused)
                }),
                (
                    "index_failing",
                    "Whether writes to the index fail",
                    |index| flag(index.state == IndexState::Failing),
                ),
            ],
        );
        self.add_each(
            &status.queues,
            |queue| vec![("lane", queue.lane.clone())],
            &[
                ("queue_depth", "Notes in the lane, at least", |queue| {
                    queue.depth as f64
                }),
                (
                    "queue_lag_seconds",
                    "Age of the lane's oldest note",
                    |queue| queue.lag_seconds,
                ),
            ],
        );
        // Oldest first, so that each index's newest crawl of a kind is the one that stands.
        let crawls: Vec<_> = status.crawls.iter().rev().cloned().collect();
        self.add_each(
            &crawls,
            |status| {
                vec![
                    ("index", status.crawl.index.clone()),
                    ("kind", word(status.crawl.kind)),
                ]
            },
            &[
                (
                    "crawl_running",
                    "Whether the newest crawl is running",
                    |status| flag(status.crawl.state == CrawlState::Running),
                ),
                (
                    "crawl_failed",
                    "Whether the newest crawl failed",
                    |status| flag(status.crawl.state == CrawlState::Failed),
                ),
                ("crawl_groups", "Groups in the newest crawl", |status| {
                    status.crawl.groups as f64
                }),
                (
                    "crawl_groups_done",
                    "Groups that it has finished",
                    |status| status.crawl.groups_done as f64,
                ),
                ("crawl_documents_per_second", "Its mean rate", |status| {
                    status.documents_per_second
                }),
            ],
        );
        let verifies = crawls
            .iter()
            .map(|status| &status.crawl)
            .filter(|crawl| crawl.kind == CrawlKind::Verify);
        let left = verifies.map(|crawl| {
            (
                vec![("index", crawl.index.clone())],
                crawl.findings.left() as f64,
            )
        });
        self.add(
            "index_differences",
            "Differences that the newest verify left",
            left,
        );
        let load = &status.workers;
        self.add_each(
            &load.sources,
            |source| vec![("source", source.name.clone())],
            &[
                ("source_workers", "Workers busy with the source", |source| {
                    source.busy as f64
                }),
                ("source_queued", "Steps waiting for the source", |source| {
                    source.queued as f64
                }),
                (
                    "source_hungry",
                    "Whether the source holds workers long",
                    |source| flag(source.is_hungry),
                ),
            ],
        );
        let states = [
            ("idle", load.idle),
            ("waiting_on_source", load.waiting_on_source),
            ("filtering", load.filtering),
            ("writing", load.writing),
        ];
        self.add(
            "workers",
            "Workers in each state",
            states.map(|(state, count)| (vec![("state", state.to_owned())], count as f64)),
        );
        let causes = [
            Starvation::IndexBottleneck,
            Starvation::HungrySource,
            Starvation::TooManyCrawls,
            Starvation::OneSourceFillsQueue,
        ];
        self.add(
            "starved",
            "Whether this is the diagnosis",
            causes.map(|cause| {
                (
                    vec![("cause", word(cause))],
                    flag(status.diagnosis.starvation == cause),
                )
            }),
        );
        self.add(
            "throttle_delay_seconds",
            "What background work waits between steps",
            [(vec![], status.throttle_delay_ms / 1000.0)],
        );
        self.add(
            "read_latency_seconds",
            "The latency that steers the throttle",
            [(vec![], load.read_latency_ms / 1000.0)],
        );
    }
}
