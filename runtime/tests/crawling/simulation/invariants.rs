//! What must stay true however requests interleave, checked from one look at the store to the next.

use std::collections::BTreeMap;

use casestore_core::*;

use crate::support::{model::*, world::*};

#[derive(Clone, Copy)]
struct Location {
    case: &'static str,
    is_in_trash: bool,
}

/// Where each document that a hold covers lay when it was last seen.
type Covered = BTreeMap<String, Location>;

#[derive(Default)]
pub struct Invariants {
    /// Every hold that was answered or seen, and not yet seen to be released, by its reason.
    holds: BTreeMap<String, Covered>,
}

/// Each reason with this prefix belongs to one hold only.
pub const UNIQUE_REASON: &str = "matter";

impl Invariants {
    pub fn answered(&mut self, hold: &Hold) {
        self.holds.entry(hold.reason.clone()).or_default();
    }

    /// Looks at a store that has settled. [`Model::observe`] itself fails on a document in two
    /// cases.
    pub async fn check(&mut self, repository: &Repository) -> (Model, BTreeMap<String, Document>) {
        let (model, records) = Model::observe(repository).await;
        let present = present_holds(repository, &model, &records).await;

        for (reason, covered) in &self.holds {
            if !present.contains_key(reason) {
                assert!(
                    is_released(repository, reason).await,
                    "the hold {reason} vanished without a release event"
                );
                continue;
            }
            for (label, before) in covered {
                let case = before.case;
                // It may be restored, but not deleted.
                let has_stayed = model.documents.get(label).is_some_and(|now| {
                    now.case == case && (before.is_in_trash || !now.is_in_trash)
                });
                assert!(has_stayed, "{label} left {case} under the hold {reason}");
            }
        }
        self.holds = present;
        check_that_no_merges_circle(repository).await;
        (model, records)
    }
}

/// What each hold with a unique reason covers now.
async fn present_holds(
    repository: &Repository,
    model: &Model,
    records: &BTreeMap<String, Document>,
) -> BTreeMap<String, Covered> {
    let location = |document: &Expected| Location {
        case: document.case,
        is_in_trash: document.is_in_trash,
    };
    let mut present = BTreeMap::new();
    for case in CASES {
        let mut inside = Covered::new();
        for (label, document) in &model.documents {
            if document.case == case {
                inside.insert(label.clone(), location(document));
            }
        }
        let record = repository.case(&admin(), &case.parse().unwrap()).await;
        for hold in record.unwrap().holds {
            present.insert(hold.reason, inside.clone());
        }
    }

    for (label, document) in records {
        let itself = Covered::from([(label.clone(), location(&model.documents[label]))]);
        for hold in &document.holds {
            present.insert(hold.reason.clone(), itself.clone());
        }
    }

    present.retain(|reason, _| reason.starts_with(UNIQUE_REASON));
    present
}

async fn is_released(repository: &Repository, reason: &str) -> bool {
    for case in CASES {
        let trail = repository
            .latest_case_audit(&admin(), &case.parse().unwrap(), 1000, None)
            .await
            .unwrap();
        if trail
            .events
            .iter()
            .any(|it| it.action == Action::HoldReleased && it.reason.as_deref() == Some(reason))
        {
            return true;
        }
    }
    false
}

/// Each case's merge that is under way, or else its last.
pub async fn merges(repository: &Repository) -> Vec<Merge> {
    let mut merges = Vec::new();
    for case in CASES {
        if let Ok(merge) = repository.merge(&admin(), &case.parse().unwrap()).await {
            merges.push(merge);
        }
    }
    merges
}

async fn check_that_no_merges_circle(repository: &Repository) {
    let merges = merges(repository).await;
    let running = |from: &CaseId| {
        merges
            .iter()
            .find(|merge| merge.from == *from && merge.finished_at.is_none())
    };
    for merge in &merges {
        let chain = std::iter::successors(running(&merge.from), |link| running(&link.into));
        let was_circle = merge
            .problem
            .as_ref()
            .is_some_and(|problem| problem.contains("circle"));
        assert!(
            !was_circle && chain.take(CASES.len() + 1).count() <= CASES.len(),
            "merges formed a circle"
        );
    }
}
