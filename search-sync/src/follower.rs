//! Drains change notes into the indexes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use casestore_core::Signal;
use casestore_core::{Error, Lane, QueuedNote, Result};
use futures::future::{join_all, try_join_all};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{Generation, Indexes, Stay, Turns};

/// Changes that arrive within this time share one commit of the index.
const GATHER: Duration = Duration::from_millis(60);
const RETRY_FIRST: Duration = Duration::from_millis(100);
const RETRY_LONGEST: Duration = Duration::from_secs(2);

struct Tempo {
    notes_per_shard: usize,
    /// How often to look for other nodes' notes.
    poll: Duration,
    /// How long one index may keep the others waiting.
    patience: Duration,
}

const LIVE: Tempo = Tempo {
    notes_per_shard: 250,
    poll: Duration::from_millis(300),
    patience: Duration::from_millis(750),
};
const BACKGROUND: Tempo = Tempo {
    notes_per_shard: 2500,
    poll: Duration::from_secs(1),
    patience: Duration::from_secs(20),
};

enum Step {
    Idle,
    /// Whether it stopped at its limit, so that more notes are surely waiting.
    Drained {
        is_full: bool,
    },
}

impl Indexes {
    /// Runs the follower, the text lanes and the indexes' upkeep until this future is dropped.
    pub async fn follow(&self, stay: Stay, turns: Arc<dyn Turns>) {
        let shards = Signal::default();
        tokio::join!(
            self.hold_shards(stay, &shards),
            self.keep_up(),
            self.do_chores(shards.watch()),
            self.extract_text(shards.watch(), turns),
            self.run_lanes(&shards)
        );
    }

    /// For a process that ends without having run the follower for long. It clears away the notes
    /// if no index wants them, and whatever is retired.
    pub async fn tidy_up(&self) -> Result<()> {
        if self.repository().is_shared() {
            return Ok(());
        }
        for shard in 0..self.repository().queue_shards().await? {
            while self.repository().erase_purged(shard).await? {}
        }
        if self.catalog().await?.indexes.is_empty() {
            self.tend_fences().await?;
            self.repository().clear_lane(&Lane::Live).await?;
            self.repository().clear_lane(&Lane::Bulk).await?;
        }
        if self
            .engine()
            .is_ok_and(|engine| engine.local_place().is_some())
        {
            self.remove_retired(Duration::ZERO).await?;
        }
        Ok(())
    }

    /// Keeps one task draining each lane that has somewhere to go.
    async fn run_lanes(&self, shards: &Signal<Vec<u16>>) {
        let mut tasks = BTreeMap::new();
        let mut changes = self.watch();
        loop {
            if let Ok(generations) = self.generations().await {
                let parked = generations
                    .iter()
                    .filter(|generation| generation.takes_notes)
                    .map(Generation::lane);
                // With no engine, a node may only clear away notes that no index wants.
                let is_able = self.engine().is_ok() || generations.is_empty();
                let lanes: Vec<Lane> = [Lane::Live, Lane::Bulk]
                    .into_iter()
                    .chain(parked)
                    .filter(|_| is_able)
                    .collect();
                tasks.retain(|lane, task: &mut AbortOnDropHandle<()>| {
                    lanes.contains(lane) && !task.is_finished()
                });
                for lane in lanes {
                    let drain = || {
                        AbortOnDropHandle::new(tokio::spawn(
                            self.clone().drain(lane.clone(), shards.watch()),
                        ))
                    };
                    tasks.entry(lane.clone()).or_insert_with(drain);
                }
            }
            let _ = timeout(Duration::from_secs(1), changes.changed()).await;
        }
    }

    async fn drain(self, lane: Lane, mut shards: watch::Receiver<Vec<u16>>) {
        let tempo = if lane == Lane::Live { LIVE } else { BACKGROUND };
        // Alone on a store, the poll only catches a commit that landed after its caller hung up.
        let poll = if self.repository().is_shared() {
            tempo.poll
        } else {
            Duration::from_secs(2)
        };
        let mut notes = self.repository().watch_lane(&lane);
        let mut retry = RETRY_FIRST;
        loop {
            notes.mark_unchanged();
            let held = shards.borrow_and_update().clone();
            match self.step(&lane, &held, &tempo).await {
                Ok(Step::Idle) => tokio::select! {
                    biased;
                    _ = notes.changed() => {}
                    Ok(()) = shards.changed() => {}
                    () = sleep(poll) => {}
                },
                Ok(Step::Drained { is_full: false }) => sleep(GATHER).await,
                Ok(Step::Drained { is_full: true }) if lane == Lane::Live => {}
                Ok(Step::Drained { is_full: true }) => self.repository().pace().give_way().await,
                Err(error) => {
                    if retry == RETRY_FIRST {
                        tracing::warn!(%error, %lane, "cannot drain change notes; trying again");
                    }
                    sleep(retry).await;
                    retry = (retry * 2).min(RETRY_LONGEST);
                    continue;
                }
            }
            retry = RETRY_FIRST;
        }
    }

    async fn step(&self, lane: &Lane, shards: &[u16], tempo: &Tempo) -> Result<Step> {
        let repository = self.repository();
        let batches = try_join_all(
            shards
                .iter()
                .map(|shard| repository.notes(lane, *shard, None, tempo.notes_per_shard)),
        )
        .await?;
        let is_full = batches
            .iter()
            .any(|batch| batch.len() == tempo.notes_per_shard);
        let mut notes = batches.concat();
        if notes.is_empty() {
            if let Lane::Parked(generation) = lane {
                self.set_problem(generation, None);
            }
            return Ok(Step::Idle);
        }
        // Read after the notes: a generation registered any later is crawled after these changes.
        let generations = self.generations().await?;
        if let Lane::Parked(name) = lane {
            let Some(generation) = generations
                .iter()
                .find(|known| known.name == *name && known.takes_notes)
            else {
                return Ok(Step::Idle);
            };
            let delivered = self.deliver(generation, &notes).await;
            self.set_problem(name, delivered.as_ref().err().map(Error::to_string));
            let left = delivered?;
            notes.retain(|queued| !left.iter().any(|kept| kept.place == queued.place));
        } else {
            self.hand_out(&generations, &notes, tempo.patience).await?;
        }
        // Delete the notes last: a crash before this line replays them, one after has nothing to lose.
        repository.delete_notes(lane, &notes).await?;
        Ok(Step::Drained {
            is_full: is_full && !notes.is_empty(),
        })
    }

    /// Gives the notes to every generation: into its index if that goes well, or else into its lane.
    async fn hand_out(
        &self,
        generations: &[Generation],
        notes: &[QueuedNote],
        patience: Duration,
    ) -> Result<()> {
        let is_ready = |generation: &Generation| {
            generation.takes_notes && self.problem(&generation.name).is_none()
        };
        let has_company = generations
            .iter()
            .filter(|generation| is_ready(generation))
            .count()
            > 1;
        let give = async |generation: &Generation| {
            let mut left = None;
            if is_ready(generation) {
                let delivery = timeout(
                    if has_company { patience } else { Duration::MAX },
                    self.deliver(generation, notes),
                )
                .await;
                let delivered = delivery
                    .unwrap_or_else(|_| Err(Error::unavailable("it is slow to take changes")));
                left = delivered
                    .inspect_err(|error| {
                        self.set_problem(&generation.name, Some(error.to_string()))
                    })
                    .ok();
            }
            self.repository()
                .copy_notes(&generation.lane(), left.as_deref().unwrap_or(notes))
                .await
        };
        join_all(generations.iter().map(give).collect::<Vec<_>>())
            .await
            .into_iter()
            .collect()
    }
}
