//! Names the bottleneck of background work, and its remedy, from what the workers are doing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::pacing::{load::Load, pool::STORE};

/// The share from which one activity or one source counts as dominant.
const MOSTLY: f64 = 0.75;

/// Live changes should wait under a second; this long means that the index cannot keep up.
const LONG_LAG_SECONDS: f64 = 10.0;

/// The kind of bottleneck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Starvation {
    /// None was found.
    None,
    /// The index takes entries more slowly than they come.
    IndexBottleneck,
    /// A source is slow to answer.
    HungrySource,
    /// More crawls are running than the store's cap has workers.
    TooManyCrawls,
    /// Most queued work is for one source, which is at its cap while workers are idle.
    OneSourceFillsQueue,
}

/// What is holding background work up, and what to do about it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The kind of bottleneck, for programs.
    pub starvation: Starvation,
    /// The same in a sentence, for people.
    pub finding: String,
    /// What an operator can do, if there is a bottleneck.
    pub remedy: Option<String>,
}

impl Diagnosis {
    pub(crate) fn of(load: &Load, live_lag_seconds: f64) -> Self {
        slow_source(load)
            .or_else(|| slow_index(load, live_lag_seconds))
            .or_else(|| too_many_crawls(load))
            .or_else(|| source_at_its_cap(load))
            .unwrap_or_else(|| Self {
                starvation: Starvation::None,
                finding: "Background work has no bottleneck.".to_owned(),
                remedy: None,
            })
    }

    fn new(starvation: Starvation, finding: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            starvation,
            finding: finding.into(),
            remedy: Some(remedy.into()),
        }
    }
}

fn slow_source(load: &Load) -> Option<Diagnosis> {
    let source = load
        .sources
        .iter()
        .find(|source| source.is_hungry && source.busy > 0)?;
    let finding = format!(
        "The source {:?} is slow to answer, and is holding {} workers.",
        source.name, source.busy
    );
    Some(Diagnosis::new(
        Starvation::HungrySource,
        finding,
        "Check that source's health and its network. Other sources keep their workers meanwhile.",
    ))
}

fn slow_index(load: &Load, live_lag_seconds: f64) -> Option<Diagnosis> {
    let busy = load.total - load.idle;
    let is_mostly_writing = busy > 0 && load.writing_share >= MOSTLY;
    let is_lagging = live_lag_seconds >= LONG_LAG_SECONDS;
    if !is_mostly_writing && !is_lagging {
        return None;
    }
    Some(Diagnosis::new(
        Starvation::IndexBottleneck,
        "The index is the bottleneck: background work mostly waits for writes to it.",
        "Give the search engine more CPU or faster disks, or index less. More workers will not help.",
    ))
}

fn too_many_crawls(load: &Load) -> Option<Diagnosis> {
    let store = load.sources.iter().find(|source| source.name == STORE)?;
    if load.jobs <= store.cap {
        return None;
    }
    let finding = format!(
        "Too many crawls are running: {} are sharing {} workers.",
        load.jobs, store.cap
    );
    Some(Diagnosis::new(
        Starvation::TooManyCrawls,
        finding,
        "Pause some crawls, or spread their schedules.",
    ))
}

fn source_at_its_cap(load: &Load) -> Option<Diagnosis> {
    if load.idle == 0 {
        return None;
    }
    let all_queued: usize = load.sources.iter().map(|source| source.queued).sum();
    let source = load.sources.iter().find(|source| {
        source.busy >= source.cap
            && source.queued >= source.cap
            && source.queued as f64 >= MOSTLY * all_queued as f64
    })?;

    let finding = format!(
        "Most queued work is for the source {:?}, which is at its cap while {} workers are idle.",
        source.name, load.idle
    );
    let remedy = format!(
        "If that source can take more, raise crawler.source_caps.{}.",
        source.name
    );
    Some(Diagnosis::new(
        Starvation::OneSourceFillsQueue,
        finding,
        remedy,
    ))
}

#[cfg(test)]
mod tests {
    use std::{sync::Arc, time::Duration};

    use tokio::{task::JoinSet, time::sleep};

    use super::*;
    use crate::{
        pacing::pool::{Activity, Pool},
        settings::Settings,
    };

    /// Eight workers, and six for each source.
    fn pool() -> Pool {
        Pool::new(Settings {
            cores: 2,
            ..Settings::default()
        })
    }

    /// A client with `width` steps always under way, each reading and then writing for so many
    /// milliseconds.
    fn run(
        pool: &Pool,
        source: &'static str,
        width: usize,
        (read, write): (u64, u64),
    ) -> JoinSet<()> {
        let client = Arc::new(pool.client());
        let mut workers = JoinSet::new();
        for _ in 0..width {
            let client = client.clone();
            workers.spawn(async move {
                loop {
                    let permit = client.acquire(source).await;
                    sleep(Duration::from_millis(read)).await;
                    permit.begin(Activity::Writing);
                    sleep(Duration::from_millis(write)).await;
                }
            });
        }
        workers
    }

    async fn diagnose(pool: &Pool) -> Starvation {
        for _ in 0..80 {
            sleep(Duration::from_millis(251)).await;
            pool.sample(Duration::ZERO);
        }
        Diagnosis::of(&pool.load(), 0.0).starvation
    }

    #[tokio::test(start_paused = true)]
    async fn each_starved_state_is_told_apart() {
        let cases = [
            (Starvation::None, 1, STORE, 6, (50, 10)),
            (Starvation::IndexBottleneck, 1, STORE, 6, (1, 900)),
            (Starvation::HungrySource, 1, "san", 6, (5000, 10)),
            (Starvation::TooManyCrawls, 9, STORE, 6, (50, 10)),
            (Starvation::OneSourceFillsQueue, 1, "content", 40, (50, 10)),
        ];
        for (expected, clients, source, width, times) in cases {
            let pool = pool();
            let _running: Vec<_> = (0..clients)
                .map(|_| run(&pool, source, width, times))
                .collect();
            assert_eq!(diagnose(&pool).await, expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn no_starved_state_keeps_other_work_waiting() {
        let workloads: [&[(&str, u64)]; 3] = [
            &[("san", 60_000), ("nas", 60_000)],
            &[(STORE, 200); 9],
            &[("content", 1500)],
        ];
        for workload in workloads {
            let pool = pool();
            let _running: Vec<_> = workload
                .iter()
                .map(|(source, read)| run(&pool, source, 12, (*read, 1)))
                .collect();
            sleep(Duration::from_secs(130)).await;
            let client = pool.client();
            let started = tokio::time::Instant::now();
            for _ in 0..5 {
                client.acquire(STORE).await;
            }
            assert!(
                started.elapsed() < Duration::from_secs(2),
                "{workload:?} kept it {:?}",
                started.elapsed()
            );
        }
    }
}
