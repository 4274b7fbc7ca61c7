//! What must stay true however requests interleave, checked from one look at the store to the next.

use std::collections::BTreeMap;

use casestore_core::*;

use crate::{model::*, world::*};

/// Where each document that a hold covers lay when it was last seen.
type Covered = BTreeMap<String, (&'static str, bool)>;

#[derive(Default)]
pub struct Ledger {
    /// Every hold that was answered or seen, and not yet seen to be released, by its reason.
    holds: BTreeMap<String, Covered>,
}

/// Reasons that begin so name one hold each.
pub const UNIQUE: &str = "matter";

impl Ledger {
    pub fn answered(&mut self, hold: &Hold) {
        self.holds.entry(hold.reason.clone()).or_default();
    }

    /// Looks at a store that has settled. [`Model::observe`] itself fails on a document in two cases.
    pub async fn check(&mut self, repository: &Repository) -> (Model, BTreeMap<String, Document>) {
        let (model, records) = Model::observe(repository).await;
        let place = |label: &String| {
            model
                .documents
                .get(label)
                .map(|it| (it.case, it.is_in_trash))
        };
        let mut present = BTreeMap::<String, Covered>::new();
        for case in CASES {
            let inside = model
                .documents
                .keys()
                .filter_map(|label| Some((label.clone(), place(label)?)));
            let inside: Covered = inside.filter(|(_, (home, _))| *home == case).collect();
            let holds = repository
                .case(&admin(), &case.parse().unwrap())
                .await
                .unwrap()
                .holds;
            present.extend(holds.into_iter().map(|hold| (hold.reason, inside.clone())));
        }
        for (label, document) in &records {
            let itself = Covered::from([(label.clone(), place(label).unwrap())]);
            present.extend(
                document
                    .holds
                    .iter()
                    .map(|hold| (hold.reason.clone(), itself.clone())),
            );
        }
        present.retain(|reason, _| reason.starts_with(UNIQUE));

        for (reason, covered) in &self.holds {
            if !present.contains_key(reason) {
                assert!(
                    is_released(repository, reason).await,
                    "the hold {reason} vanished without a release event"
                );
                continue;
            }
            for (label, (case, was_in_trash)) in covered {
                let has_stayed = place(label)
                    .is_some_and(|(now, is_in_trash)| now == *case && is_in_trash <= *was_in_trash);
                assert!(has_stayed, "{label} left {case} under the hold {reason}");
            }
        }
        self.holds = present;
        check_that_no_merges_circle(repository).await;
        (model, records)
    }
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
        merges.extend(repository.merge(&admin(), &case.parse().unwrap()).await);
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
