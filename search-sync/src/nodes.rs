//! The nodes that run workers, and how they share the queues' shards between them.

use std::time::Duration;

use casestore_core::{Error, Result, Row, Signal, Table, retry_on_conflict};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Indexes;

const NODES: Table = Table::new("nodes");
const LEASE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(3);

/// A node that runs workers on a shared store.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct NodeInfo {
    /// The node's name.
    pub node: String,
    /// When it last announced itself.
    pub seen_at: Timestamp,
    /// The queue shards that it drains.
    pub shards: Vec<u16>,
    follows: bool,
    local_index: Option<String>,
}

/// How long a process means to run workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunMode {
    /// Until it is stopped. It takes a fair share of the shards.
    Server,
    /// For one command. It drains the shards that nobody holds, and nobody gives one up for it.
    Command,
}

fn shard_lease(shard: u16) -> String {
    format!("shard/{shard}")
}

impl Indexes {
    /// Announces this node, and refuses if it cannot work beside those that are running.
    pub async fn join(&self) -> Result<()> {
        // Announced first, so that of two nodes that start together at least one sees the other.
        self.announce(&[], false).await?;
        if let Err(error) = self.check_other_nodes().await {
            self.leave().await?;
            return Err(error);
        }
        Ok(())
    }

    pub(crate) async fn check_other_nodes(&self) -> Result<()> {
        let own = self.local_location();
        let nodes = self.nodes().await?;
        if nodes.iter().all(|node| node.local_index.as_deref() == own) {
            return Ok(());
        }
        Err(Error::misconfigured(
            "another node is running on this store, and a Tantivy index can serve only one node; \
             set search.kind to \"elasticsearch\" or \"solr\" on every node, or stop the other and wait 10 seconds",
        ))
    }

    /// Hands this node's shards on at once, without their leases having to run out.
    pub async fn leave(&self) -> Result<()> {
        let repository = self.repository();
        let control = repository.control();
        let node = repository.node();
        // A heartbeat that was under way when the workers stopped can still change the row.
        let attempt = || async {
            let Some(row) = control.row::<NodeInfo>(&NODES, node).await? else {
                return Ok(Some(()));
            };
            for shard in &row.value.shards {
                repository
                    .leases()
                    .release(&shard_lease(*shard), node)
                    .await?;
            }
            Ok(control
                .commit(vec![NODES.remove(&row)])
                .await?
                .then_some(()))
        };
        retry_on_conflict(repository.environment(), attempt).await
    }

    /// The nodes that are alive on a shared store.
    pub async fn nodes(&self) -> Result<Vec<NodeInfo>> {
        let repository = self.repository();
        let silence = |row: &Row<NodeInfo>| repository.environment().since(row.value.seen_at);
        let rows = repository.control().all_rows::<NodeInfo>(&NODES).await?;
        for row in rows.iter().filter(|row| silence(row) > 6 * LEASE) {
            repository.control().commit(vec![NODES.remove(row)]).await?;
        }
        Ok(rows
            .into_iter()
            .filter(|row| silence(row) < LEASE)
            .map(|row| row.value)
            .collect())
    }

    async fn announce(&self, shards: &[u16], follows: bool) -> Result<()> {
        let repository = self.repository();
        if repository.is_shared() {
            let node = repository.node().to_owned();
            let info = NodeInfo {
                node,
                seen_at: self.now(),
                shards: shards.to_vec(),
                follows,
                local_index: self.local_location().map(str::to_owned),
            };
            // Conditional, so that a write which lands after `leave` does not bring the node back.
            repository
                .control()
                .update(&NODES, repository.node(), |_| Ok(Some(info.clone())))
                .await?;
        }
        Ok(())
    }

    /// Keeps `leased` at this node's fair share of the shards, until this future is dropped.
    pub async fn hold_shards(&self, mode: RunMode, leased: &Signal<Vec<u16>>) {
        let mut changes = self.watch();
        loop {
            let before = leased.value();
            match self.take_share(mode, &before).await {
                Ok(held) if held != before => leased.raise(held),
                Ok(_) => {}
                Err(error) => tracing::warn!(%error, "cannot renew the leases on queue shards"),
            }
            let _ = tokio::time::timeout(RENEW_EVERY, changes.changed()).await;
        }
    }

    async fn take_share(&self, mode: RunMode, before: &[u16]) -> Result<Vec<u16>> {
        let repository = self.repository();
        // A node with no engine must not keep shards from those that have one.
        let follows = self.engine().is_ok()
            || !repository.is_shared()
            || self.catalog().await?.indexes.is_empty();
        let shards = repository.outbox().shards().await?;
        let others = self
            .nodes()
            .await?
            .iter()
            .filter(|node| node.follows && node.node != repository.node())
            .count();
        let share = match mode {
            _ if !follows => 0,
            RunMode::Server => usize::from(shards).div_ceil(others + 1),
            RunMode::Command => usize::from(shards),
        };

        let leases = repository.leases();
        let not_held = (0..shards).filter(|shard| !before.contains(shard));
        let mut held = Vec::new();
        for shard in before.iter().copied().chain(not_held) {
            let lease = shard_lease(shard);
            if held.len() < share && leases.acquire(&lease, repository.node(), LEASE).await? {
                held.push(shard);
            } else if before.contains(&shard) {
                leases.release(&lease, repository.node()).await?;
            }
        }
        self.announce(&held, follows && mode == RunMode::Server)
            .await?;
        Ok(held)
    }
}
