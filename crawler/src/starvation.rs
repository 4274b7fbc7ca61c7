//! Reads the workers' states as a plain diagnosis with a remedy.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Load, SourceLoad, scheduler::STORE};

const MOSTLY: f64 = 0.75;

/// Live changes should wait under a second; this long means that the index cannot keep up.
const LONG_LAG_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Starvation {
    None,
    IndexBottleneck,
    HungrySource,
    TooManyCrawls,
    OneSourceFillsQueue,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    pub starvation: Starvation,
    pub finding: String,
    pub remedy: Option<String>,
}

impl Diagnosis {
    fn new(starvation: Starvation, finding: String, remedy: impl Into<String>) -> Self {
        Self {
            starvation,
            finding,
            remedy: Some(remedy.into()),
        }
    }

    pub(crate) fn of(load: &Load, live_lag_seconds: f64) -> Self {
        let busy = load.total - load.idle;
        let queued: usize = load.sources.iter().map(|source| source.queued).sum();
        let fills_queue = |source: &&SourceLoad| {
            source.busy >= source.cap
                && source.queued >= source.cap
                && source.queued as f64 >= MOSTLY * queued as f64
        };
        if let Some(source) = load
            .sources
            .iter()
            .find(|source| source.is_hungry && source.busy > 0)
        {
            let finding = format!(
                "The source {:?} is slow to answer, and is holding {} workers.",
                source.name, source.busy
            );
            return Self::new(
                Starvation::HungrySource,
                finding,
                "Check that source's health and its network. Other sources keep their workers meanwhile.",
            );
        }
        if (busy > 0 && load.writing_share >= MOSTLY) || live_lag_seconds >= LONG_LAG_SECONDS {
            let finding =
                "The index is the bottleneck: work mostly waits for it to take entries.".to_owned();
            return Self::new(
                Starvation::IndexBottleneck,
                finding,
                "Give the search engine more CPU or faster disks, or index less. More workers will not help.",
            );
        }
        if let Some(store) = load
            .sources
            .iter()
            .find(|source| source.name == STORE && load.jobs > source.cap)
        {
            let finding = format!(
                "{} crawls are taking turns at {} workers.",
                load.jobs, store.cap
            );
            return Self::new(
                Starvation::TooManyCrawls,
                finding,
                "Pause some crawls, or spread their schedules.",
            );
        }
        if let Some(source) = load
            .sources
            .iter()
            .find(fills_queue)
            .filter(|_| load.idle > 0)
        {
            let finding = format!(
                "The queue is full of work for {:?}, which is at its cap while {} workers are idle.",
                source.name, load.idle
            );
            let remedy = format!(
                "If that source can take more, raise crawler.source_caps.{}.",
                source.name
            );
            return Self::new(Starvation::OneSourceFillsQueue, finding, remedy);
        }
        Self {
            starvation: Starvation::None,
            finding: "Nothing is starved.".to_owned(),
            remedy: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Arc, time::Duration};

    use tokio::{task::JoinSet, time::sleep};

    use super::*;
    use crate::{
        Level, Settings,
        scheduler::{Activity, Scheduler},
    };

    /// Eight workers, and six for each source.
    fn scheduler() -> Scheduler {
        Scheduler::new(Settings {
            cores: 2,
            ..Settings::default()
        })
    }

    /// A job with `width` steps always under way, each reading and then writing for so many milliseconds.
    fn run(
        scheduler: &Scheduler,
        source: &'static str,
        width: usize,
        (read, write): (u64, u64),
    ) -> JoinSet<()> {
        let job = Arc::new(scheduler.job());
        let worker = |_| {
            let job = job.clone();
            async move {
                loop {
                    let turn = job.turn(source).await;
                    sleep(Duration::from_millis(read)).await;
                    turn.begin(Activity::Writing);
                    sleep(Duration::from_millis(write)).await;
                }
            }
        };
        (0..width).map(worker).collect()
    }

    async fn diagnose(scheduler: &Scheduler) -> Starvation {
        for _ in 0..80 {
            sleep(Duration::from_millis(251)).await;
            scheduler.sample(Duration::ZERO);
        }
        Diagnosis::of(&scheduler.load(), 0.0).starvation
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
        for (expected, jobs, source, width, times) in cases {
            let scheduler = scheduler();
            let _running: Vec<_> = (0..jobs)
                .map(|_| run(&scheduler, source, width, times))
                .collect();
            assert_eq!(diagnose(&scheduler).await, expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn no_starved_state_keeps_other_work_waiting() {
        let crowds: [&[(&str, u64)]; 3] = [
            &[("san", 60_000), ("nas", 60_000)],
            &[(STORE, 200); 9],
            &[("content", 1500)],
        ];
        for crowd in crowds {
            let scheduler = scheduler();
            let _running: Vec<_> = crowd
                .iter()
                .map(|(source, read)| run(&scheduler, source, 12, (*read, 1)))
                .collect();
            sleep(Duration::from_secs(130)).await;
            let job = scheduler.job();
            let started = tokio::time::Instant::now();
            for _ in 0..5 {
                job.turn(STORE).await;
            }
            assert!(
                started.elapsed() < Duration::from_secs(2),
                "{crowd:?} kept it {:?}",
                started.elapsed()
            );
        }
    }

    #[test]
    fn levels_set_the_pool_and_the_caps() {
        let sizes = |level, cores| {
            let settings = Settings {
                level,
                cores,
                source_caps: [("san".to_owned(), 1)].into(),
                ..Settings::default()
            };
            (settings.workers(), settings.cap(STORE), settings.cap("san"))
        };
        assert_eq!(
            [
                sizes(Level::Reduced, 2),
                sizes(Level::Partial, 2),
                sizes(Level::Maximum, 2)
            ],
            [(2, 2, 1), (8, 6, 1), (32, 6, 1)]
        );
        assert_eq!(sizes(Level::Maximum, 8), (64, 12, 1));
    }
}
