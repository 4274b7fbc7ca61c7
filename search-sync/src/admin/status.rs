//! How far behind each queue and index is.

use casestore_core::{Queue, Result};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Definition, Indexes, catalog::IndexRecord};

/// Counting is reading, so it stops here, for each shard of a queue and for dead letters.
const COUNTED: usize = 2500;

/// How much waits in one queue of the outbox.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct QueueStatus {
    /// The queue's name.
    pub lane: String,
    /// How many entries wait, at least.
    pub depth: u64,
    /// The queue is longer than was counted.
    pub is_deeper: bool,
    /// The age of its oldest entry.
    pub lag_seconds: f64,
}

/// What an index is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IndexState {
    /// It answers searches and takes changes.
    Serving,
    /// Serving, while a new generation is filled.
    Rebuilding,
    /// Not searchable until its first generation is filled.
    Building,
    /// It answers searches, and its changes wait.
    Paused,
    /// It should take changes, and cannot.
    Failing,
    /// Its first build was cancelled or failed.
    Unbuilt,
}

/// How one index is doing.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct IndexStatus {
    /// The index's name.
    pub name: String,
    /// What it is doing.
    pub state: IndexState,
    /// What it holds.
    pub definition: Definition,
    /// The generation that answers its searches.
    pub generation: Option<String>,
    /// The age of the oldest change that it does not hold yet.
    pub lag_seconds: f64,
    /// Changes that it does not hold yet, at least.
    pub queued: u64,
    /// More changes wait than were counted.
    #[serde(default)]
    pub is_deeper: bool,
    /// Its dead letters: documents that the engine refused.
    pub set_aside: u64,
    /// It has more dead letters than were counted.
    #[serde(default)]
    pub has_more_set_aside: bool,
    /// Why it is failing.
    pub problem: Option<String>,
}

impl Indexes {
    /// How much waits in a queue, over all its shards.
    pub async fn queue_status(&self, queue: &Queue) -> Result<QueueStatus> {
        let repository = self.repository();
        let outbox = repository.outbox();
        let reads =
            (0..outbox.shards().await?).map(|shard| outbox.read(queue, shard, None, COUNTED));
        let shards = try_join_all(reads).await?;
        let oldest = shards
            .iter()
            .filter_map(|entries| entries.first())
            .map(|entry| entry.queued_at())
            .min();
        Ok(QueueStatus {
            lane: queue.to_string(),
            depth: shards.iter().map(|entries| entries.len() as u64).sum(),
            is_deeper: shards.iter().any(|entries| entries.len() == COUNTED),
            lag_seconds: oldest.map_or(0.0, |oldest| {
                repository.environment().since(oldest).as_secs_f64()
            }),
        })
    }

    /// Every index, and the queues that they all draw on.
    pub async fn status(&self) -> Result<(Vec<IndexStatus>, Vec<QueueStatus>)> {
        let mut queues = vec![
            self.queue_status(&Queue::Live).await?,
            self.queue_status(&Queue::Bulk).await?,
        ];
        let cases = self.queue_status(&Queue::Cases).await?;
        let shared = [&queues[..], std::slice::from_ref(&cases)].concat();
        let mut indexes = Vec::new();
        for index in self.catalog().await?.indexes {
            indexes.push(self.index_status(index, &shared).await?);
        }
        for queue in &Queue::TEXT {
            queues.push(self.queue_status(queue).await?);
        }
        queues.push(cases);
        Ok((indexes, queues))
    }

    async fn index_status(
        &self,
        index: IndexRecord,
        shared: &[QueueStatus],
    ) -> Result<IndexStatus> {
        let mut queues = shared.to_vec();
        let mut dead_letters = 0;
        let mut problem = None;
        if let Some(serving) = index.serving() {
            queues.push(self.queue_status(&serving.queue()).await?);
            dead_letters = self.count_dead_letters(&serving, COUNTED).await?;
            problem = self.problem(&serving.name);
        }
        if self.engine().is_err() {
            problem = Some(format!(
                "search is turned off here, so changes pile up; turn it on, or run `casestore index drop {}`",
                index.name
            ));
        }
        let state = match (&index.serving, &index.building) {
            _ if index.paused => IndexState::Paused,
            _ if problem.is_some() => IndexState::Failing,
            (Some(_), None) => IndexState::Serving,
            (Some(_), Some(_)) => IndexState::Rebuilding,
            (None, Some(_)) => IndexState::Building,
            (None, None) => IndexState::Unbuilt,
        };
        Ok(IndexStatus {
            lag_seconds: queues
                .iter()
                .map(|queue| queue.lag_seconds)
                .fold(0.0, f64::max),
            queued: queues.iter().map(|queue| queue.depth).sum(),
            is_deeper: queues.iter().any(|queue| queue.is_deeper),
            has_more_set_aside: dead_letters >= COUNTED as u64,
            name: index.name,
            state,
            definition: index.definition,
            generation: index.serving,
            set_aside: dead_letters,
            problem,
        })
    }
}
