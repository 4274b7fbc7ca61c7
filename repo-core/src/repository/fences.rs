//! Fences keep a stale index from leaking. One commits with each change to who may see what, and
//! names where the index cannot be trusted, so that a search asks the store instead.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Repository, Table, fetch::CaseHead};
use crate::{
    Actor, CaseKey, DocumentId, Error, Record, Result, Role, keys,
    kv::Write,
    query::{Filter, Verdicts},
    stored,
};

pub(super) const FENCES: Table = Table::new("fences");

/// Every search by anyone but an admin reads them all.
pub(super) const MOST_FENCES: usize = 20_000;

/// With more fences than this, a change of access waits: longer the more there are, up to [`LONGEST_WAIT`].
const UNHINDERED: usize = 1000;
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Fences are counted again after this many changes here, or after this long while there are too many.
const RECOUNT_AFTER: usize = 250;
const RECOUNT_EVERY: Duration = Duration::from_secs(1);

/// This process's estimate of how many fences there are.
#[derive(Default)]
pub(super) struct Backlog(Mutex<Count>);

#[derive(Default)]
struct Count {
    counted: usize,
    counted_at: Option<Instant>,
    added_since: usize,
}

impl Backlog {
    /// Notes one more fence, and says whether this caller should count them all.
    fn add(&self) -> bool {
        let mut count = self.0.lock();
        count.added_since += 1;
        let is_old = count
            .counted_at
            .is_some_and(|at| at.elapsed() > RECOUNT_EVERY);
        let is_due = count.added_since >= RECOUNT_AFTER || (count.counted > UNHINDERED && is_old);
        if is_due {
            (count.added_since, count.counted_at) = (0, Some(Instant::now()));
        }
        is_due
    }

    fn wait(&self) -> Duration {
        let excess = self.0.lock().counted.saturating_sub(UNHINDERED);
        LONGEST_WAIT.mul_f64(excess as f64 / (MOST_FENCES - UNHINDERED) as f64)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fence {
    /// `cursor` is how far its documents have been queued again.
    Case {
        case: CaseKey,
        revision: u64,
        cursor: Option<Vec<u8>>,
    },
    Document {
        case: CaseKey,
        id: DocumentId,
    },
    /// What the index has under `case` may be in `into` by now.
    Merge {
        case: CaseKey,
        into: CaseKey,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Post {
    pub fence: Fence,
    /// Makes each change's fence differ from the last, so that taking down the old one cannot take the new.
    change: String,
    /// Every note that the change needs is in a lane.
    pub is_queued: bool,
}

impl Repository {
    pub(super) fn fence_write(&self, fence: Fence) -> Result<Write> {
        let change = self.environment().random_name();
        let name = match &fence {
            Fence::Case { case, .. } => format!("case {}", case.as_str()),
            Fence::Document { id, .. } => format!("document {id}"),
            Fence::Merge { .. } => format!("merge {change}"),
        };
        FENCES.put(
            &name,
            &Post {
                fence,
                change,
                is_queued: false,
            },
        )
    }

    /// Comes before a change that puts a fence up, so that writers slow down before searches are refused.
    pub(super) async fn wait_for_fences(&self, actor: &Actor) -> Result<()> {
        actor.require(Role::Writer)?;
        let backlog = &self.shared.fence_backlog;
        if backlog.add() {
            let counted = self.scan_fully(FENCES.scan(MOST_FENCES)).await?.len();
            backlog.0.lock().counted = counted;
        }
        let wait = backlog.wait();
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }

    /// The groups of those of these cases that have any.
    pub async fn case_groups(
        &self,
        cases: BTreeSet<CaseKey>,
    ) -> Result<HashMap<CaseKey, Vec<String>>> {
        let keys: Vec<_> = cases.iter().map(keys::case).collect();
        let groups = self
            .read_each(&keys, |_, raw| Ok(stored::decode::<CaseHead>(&raw)?.groups))
            .await?;
        let known = cases
            .into_iter()
            .zip(groups)
            .filter_map(|(case, groups)| Some((case, groups?)));
        Ok(known.filter(|(_, groups)| !groups.is_empty()).collect())
    }

    /// What an index may show this actor, by the rules in the store now. `None` means everything.
    pub async fn access_filter(&self, actor: &Actor) -> Result<Option<Filter>> {
        if actor.role == Role::Admin {
            return Ok(None);
        }
        let fences: Vec<Fence> = self
            .rows::<Post>(&FENCES, None, MOST_FENCES)
            .await?
            .into_iter()
            .map(|row| row.value.fence)
            .collect();
        if fences.len() == MOST_FENCES {
            return Err(Error::unavailable(
                "too many changes of access are waiting for an index that is paused, down or far behind; an admin can see which with `casestore status`",
            ));
        }
        let mut cases = BTreeSet::new();
        let mut documents = Vec::new();
        let mut merges = Vec::new();
        for fence in fences {
            match fence {
                Fence::Case { case, .. } => drop(cases.insert(case)),
                Fence::Document { case, id } => documents.push((case, id)),
                Fence::Merge { case, into } => merges.push((case, into)),
            }
        }
        let addresses: Vec<_> = documents
            .iter()
            .map(|(case, id)| keys::document(case, *id))
            .collect();
        let are_visible = self
            .read_each(&addresses, |_, raw| {
                Ok(Record::document_json(&raw, actor)?.is_some())
            })
            .await?;
        let named = cases
            .iter()
            .chain(documents.iter().map(|(case, _)| case))
            .chain(merges.iter().map(|(_, into)| into));
        let closed = self.hidden_cases(actor, named.cloned().collect()).await?;
        let may_see = |case: &CaseKey| !closed.contains(case);
        let mut hidden: HashSet<&CaseKey> = cases.iter().filter(|case| !may_see(case)).collect();
        while let Some((case, _)) = merges.iter().find(|(case, into)| {
            !hidden.contains(case) && (hidden.contains(into) || !may_see(into))
        }) {
            hidden.insert(case);
        }
        let mut verdicts = Verdicts::new(self.case_ids());
        cases
            .iter()
            .chain(
                merges
                    .iter()
                    .map(|(case, _)| case)
                    .filter(|case| hidden.contains(case)),
            )
            .for_each(|case| verdicts.case(case, !hidden.contains(case)));
        for ((case, id), is_visible) in documents.iter().zip(are_visible) {
            verdicts.document(*id, may_see(case) && is_visible == Some(true));
        }
        Ok(Some(verdicts.filter(&actor.groups)))
    }
}
