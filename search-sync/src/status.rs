//! How far behind each queue and index is.

use casestore_core::{Lane, Result};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Definition, Indexes, catalog::IndexRecord};

/// Counting is reading, so it stops here, for each shard of a queue and for set-aside documents.
const COUNTED: usize = 2500;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct QueueStatus {
    pub lane: String,
    pub depth: u64,
    /// The queue is longer than was counted.
    pub is_deeper: bool,
    /// The age of its oldest note.
    pub lag_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IndexState {
    Serving,
    /// Serving, while a new generation is filled.
    Rebuilding,
    /// Not searchable until its first generation is filled.
    Building,
    Paused,
    Failing,
    /// Its first build was cancelled or failed.
    Unbuilt,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct IndexStatus {
    pub name: String,
    pub state: IndexState,
    pub definition: Definition,
    pub generation: Option<String>,
    /// The age of the oldest change that it does not hold yet.
    pub lag_seconds: f64,
    /// Changes that it does not hold yet, at least.
    pub queued: u64,
    pub set_aside: u64,
    pub problem: Option<String>,
}

impl Indexes {
    pub async fn queue_status(&self, lane: &Lane) -> Result<QueueStatus> {
        let repository = self.repository();
        let shards = try_join_all(
            (0..repository.queue_shards().await?)
                .map(|shard| repository.notes(lane, shard, None, COUNTED)),
        )
        .await?;
        let oldest = shards
            .iter()
            .filter_map(|notes| notes.first())
            .map(|note| note.queued_at())
            .min();
        Ok(QueueStatus {
            lane: lane.to_string(),
            depth: shards.iter().map(|notes| notes.len() as u64).sum(),
            is_deeper: shards.iter().any(|notes| notes.len() == COUNTED),
            lag_seconds: oldest.map_or(0.0, |oldest| {
                repository.environment().since(oldest).as_secs_f64()
            }),
        })
    }

    /// Every index, and the queues that they all draw on.
    pub async fn status(&self) -> Result<(Vec<IndexStatus>, Vec<QueueStatus>)> {
        let mut queues = vec![
            self.queue_status(&Lane::Live).await?,
            self.queue_status(&Lane::Bulk).await?,
        ];
        let mut indexes = Vec::new();
        for index in self.catalog().await?.indexes {
            indexes.push(self.index_status(index, &queues).await?);
        }
        for lane in &crate::extraction::TEXT_LANES {
            queues.push(self.queue_status(lane).await?);
        }
        Ok((indexes, queues))
    }

    async fn index_status(
        &self,
        index: IndexRecord,
        shared: &[QueueStatus],
    ) -> Result<IndexStatus> {
        let mut queues = shared.to_vec();
        let mut set_aside = 0;
        let mut problem = None;
        if let Some(serving) = index.serving() {
            queues.push(self.queue_status(&serving.lane()).await?);
            set_aside = self.count_set_aside(&serving, COUNTED).await?;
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
            name: index.name,
            state,
            definition: index.definition,
            generation: index.serving,
            set_aside,
            problem,
        })
    }
}
