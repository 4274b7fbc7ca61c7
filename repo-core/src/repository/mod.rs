//! [`Repository`] and its rules. Each concern adds its methods in a module of its own.

mod audit;
mod bounded;
mod case_list;
mod cases;
mod change;
mod checkout;
mod claim;
mod control;
mod create;
mod disposal;
mod download;
mod dump;
mod erasure;
mod extraction;
mod fence_removal;
mod fences;
mod fetch;
mod garbage;
mod history;
mod hits;
mod holds;
mod inspection;
mod intake;
mod lease;
mod listing;
mod merge;
mod merging;
mod notes;
mod objects;
mod proof;
mod refile;
mod reimport;
mod restore;
mod restore_state;
mod sealed_cursor;
mod sessions;
mod source;
mod tokens;
mod trash;
mod upload;
mod versions;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, Semaphore};

pub use self::{
    audit::{AuditEvent, AuditTrail},
    case_list::CaseList,
    change::Target,
    control::{Row, Table},
    create::{Draft, Stored},
    disposal::{Disposals, Due},
    download::{CONTENT_SOURCE, Download},
    dump::{DumpLine, DumpedRecord},
    fence_removal::RipeFences,
    garbage::Garbage,
    history::Action,
    inspection::{CheckPage, ContentFault},
    intake::Intake,
    listing::{ListRequest, Listing},
    merge::Merge,
    notes::{Lane, Note, QueuedNote},
    objects::ContentRoot,
    source::{Current, GroupPage},
    tokens::{NewToken, TokenInfo},
    versions::{NewVersion, Version, VersionList},
};
use crate::{
    CaseId, CaseIds, CaseKey, Environment, Error, Pace, Result,
    content::ContentStore,
    kv::{Key, KvStore},
};

/// How often a change is tried again when other changes keep winning the race for its record.
const ATTEMPTS: u32 = 60;

/// Documents by case. Clones share one repository.
#[derive(Clone)]
pub struct Repository {
    shared: Arc<Shared>,
    lane: Lane,
}

struct Shared {
    kv: Arc<dyn KvStore>,
    content: objects::Objects,
    environment: Environment,
    identity: Identity,
    /// Names this process in leases.
    node: String,
    pace: Pace,
    signals: notes::Signals,
    spellings: parking_lot::Mutex<std::collections::HashMap<CaseKey, CaseId>>,
    /// Set once it is known for certain, so that no restore is under way or can begin.
    in_use: OnceCell<()>,
    fence_backlog: fences::Backlog,
    blocked_erasures: erasure::Blocked,
    large_listings: Semaphore,
    text_bytes: Semaphore,
}

#[derive(Clone, Serialize, Deserialize)]
struct Identity {
    id: String,
    case_ids: CaseIds,
    #[serde(deserialize_with = "shard_count")]
    queue_shards: u16,
}

/// Every node leases and polls its share of them.
const MOST_SHARDS: u16 = 1024;

fn shard_count<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
    Some(u16::deserialize(deserializer)?)
        .filter(|count| (1..=MOST_SHARDS).contains(count))
        .ok_or_else(|| serde::de::Error::custom("the number of queue shards is out of range"))
}

/// Settings for [`Repository::open`].
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// For a new repository. An existing one must agree, if this is set.
    pub case_ids: Option<CaseIds>,
    /// Raises the number of partitions that each queue of change notes has. It never falls.
    pub queue_shards: Option<u16>,
    /// Where linked files lie, by name.
    pub roots: std::collections::BTreeMap<String, ContentRoot>,
    pub environment: Environment,
}

const IDENTITY: (Table, &str) = (Table::new("repository"), "identity");

impl Repository {
    /// Opens the repository that the stores hold, and starts one if they are empty.
    pub async fn open(
        kv: Arc<dyn KvStore>,
        content: Arc<dyn ContentStore>,
        options: Options,
    ) -> Result<Self> {
        let identity = settle_identity(kv.as_ref(), &options).await?;
        let environment = options.environment;
        let pace = Pace::default();
        let signals = notes::Signals::default();
        let content = objects::Objects {
            store: content,
            repository: identity.id.clone(),
            roots: options.roots,
        };
        let shared = Shared {
            kv,
            content,
            node: environment.random_name(),
            environment,
            identity,
            pace,
            signals,
            spellings: Default::default(),
            in_use: OnceCell::new(),
            fence_backlog: Default::default(),
            blocked_erasures: Default::default(),
            large_listings: Semaphore::new(listing::LARGE_AT_ONCE),
            text_bytes: Semaphore::new(extraction::TEXT_BYTES_AT_ONCE),
        };
        Ok(Self {
            shared: Arc::new(shared),
            lane: Lane::Live,
        })
    }

    /// The same repository, with its changes queued behind those that people wait for.
    #[must_use]
    pub fn bulk(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            lane: Lane::Bulk,
        }
    }

    pub fn id(&self) -> &str {
        &self.shared.identity.id
    }

    pub fn case_ids(&self) -> CaseIds {
        self.shared.identity.case_ids
    }

    pub fn case_key(&self, case: &CaseId) -> CaseKey {
        self.case_ids().key(case)
    }

    pub fn environment(&self) -> &Environment {
        &self.shared.environment
    }

    pub fn pace(&self) -> &Pace {
        &self.shared.pace
    }

    /// A name for this process that no other has.
    pub fn node(&self) -> &str {
        &self.shared.node
    }

    /// Whether other processes may be working on the same store.
    pub fn is_shared(&self) -> bool {
        self.kv().is_shared()
    }

    /// Reads one record, to show that the store answers and how quickly.
    pub async fn probe(&self) -> Result<()> {
        self.read(&crate::keys::control(&IDENTITY.0, IDENTITY.1))
            .await
            .map(drop)
    }

    fn kv(&self) -> &dyn KvStore {
        self.shared.kv.as_ref()
    }

    /// A single-record read, whose latency steers the throttle.
    async fn read(&self, key: &Key) -> Result<Option<Bytes>> {
        let started = tokio::time::Instant::now();
        let value = self.kv().get(key).await;
        self.pace().observe_read(started.elapsed());
        value
    }

    /// Waits before another try at a contested record, or gives up.
    async fn contend(&self, attempt: &mut u32) -> Result<()> {
        *attempt += 1;
        if *attempt >= ATTEMPTS {
            return Err(Error::unavailable(
                "too many changes to one record at once; try again, and if that fails too, run `casestore check`",
            ));
        }
        let spread = u64::from(*attempt - 1).min(20) * 5;
        if spread > 0 {
            tokio::time::sleep(Duration::from_millis(self.environment().random() % spread)).await;
        }
        Ok(())
    }
}

async fn settle_identity(kv: &dyn KvStore, options: &Options) -> Result<Identity> {
    if options
        .queue_shards
        .is_some_and(|shards| shards > MOST_SHARDS)
    {
        return Err(Error::misconfigured(format!(
            "store.queue_shards can be at most {MOST_SHARDS}; lower it"
        )));
    }
    loop {
        let row = control::read::<Identity>(kv, &IDENTITY.0, IDENTITY.1).await?;
        let mut identity = row
            .as_ref()
            .map(|row| row.value.clone())
            .unwrap_or_else(|| Identity {
                id: options.environment.random_name(),
                case_ids: options.case_ids.unwrap_or_default(),
                queue_shards: options.queue_shards.unwrap_or(4).max(1),
            });
        if let Some(wanted) = options
            .case_ids
            .filter(|wanted| *wanted != identity.case_ids)
        {
            return Err(Error::misconfigured(format!(
                "store.case_ids is \"{wanted}\", but this repository was created with \"{}\", which cannot change; correct the setting",
                identity.case_ids
            )));
        }
        let shards = options.queue_shards.unwrap_or(0).max(identity.queue_shards);
        if row.is_some() && shards == identity.queue_shards {
            return Ok(identity);
        }
        identity.queue_shards = shards;
        let write = IDENTITY.0.replace(IDENTITY.1, row.as_ref(), &identity)?;
        if kv.commit(vec![write]).await?.is_committed() {
            return Ok(identity);
        }
    }
}
