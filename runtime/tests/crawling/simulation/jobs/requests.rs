//! What people ask for while jobs run: more jobs, cancellations, and changes to the same documents.

use casestore_core::*;
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

use super::{
    super::{cluster::*, feed::trails},
    history::is_change_by,
    state::*,
};
use crate::support::world::*;

fn any_case(random: &mut StdRng) -> CaseId {
    case(CASES.choose(random).unwrap())
}

fn any_bulk_request(random: &mut StdRng, caller: &str, documents: &[Document]) -> BulkRequest {
    use BulkAction::*;
    let action = *[Edit, Move, Delete, Hold, Release].choose(random).unwrap();
    let matter = *MATTERS.choose(random).unwrap();
    let mut request = BulkRequest::new(action);
    request.dry_run = random.random_ratio(1, 10);
    match action {
        Edit => request.patch = Some(json(&format!(r#"{{"attributes":{{"{caller}":1}}}}"#))),
        Move => request.to = Some(any_case(random)),
        Hold => request.hold = Some(NewHold::new(caller, Some(matter.to_owned()))),
        Release => {
            request.matter = Some(matter.to_owned());
            return request;
        }
        _ => {}
    }
    match random.random_range(0..4) {
        0 => request.ids = documents.sample(random, 4).map(|it| it.id).collect(),
        1 => request.case = Some(any_case(random)),
        _ => request.query = Some(format!("name:{}", KINDS.choose(random).unwrap())),
    }
    request
}

/// Gives the job's ID, if the answer has one.
async fn begin(repository: &Repository, actor: &Actor, order: &Order) -> Result<Option<String>> {
    match order {
        Order::Bulk(request) => return Ok(Some(repository.begin_bulk(actor, request).await?.id)),
        Order::Merge { from, into } => drop(repository.begin_merge(actor, from, into).await?),
        Order::Erase(case) => drop(repository.begin_erasure(actor, case).await?),
        Order::UpgradeText => {
            let readers = vec![NEW_FILTER.to_owned()];
            let begun = repository.begin_text_upgrade(actor, readers, None, false);
            begun.await?;
        }
    }
    Ok(None)
}

impl Simulation {
    pub async fn begin_any_job(&mut self) {
        let caller = format!("caller{}", self.orders.len());
        let random = &mut self.cluster.random;
        let order = match random.random_range(0..10) {
            0 => Order::Merge {
                from: any_case(random),
                into: any_case(random),
            },
            1 | 2 => Order::Erase(any_case(random)),
            3 => Order::UpgradeText,
            _ => Order::Bulk(any_bulk_request(random, &caller, &self.documents).into()),
        };
        let node = self.cluster.any_node();
        let node = &self.cluster.nodes[node];
        let actor = Actor::admin(&caller);
        let answer = begin(&node.repository, &actor, &order);
        if let Some(Ok(id)) = node.faults.crashed.run_until_cancelled(answer).await {
            self.acknowledged_jobs.extend(id);
        }
        self.orders.insert(caller, order);
    }

    pub async fn cancel_any_job(&mut self) {
        let mut jobs = self.jobs().await;
        jobs.retain(|job| job.state == JobState::Running);
        let Some(job) = jobs.choose(&mut self.cluster.random) else {
            return;
        };
        let node = self.cluster.any_node();
        let node = &self.cluster.nodes[node];
        let actor = admin();
        let cancel = node.runtime.jobs().cancel(&actor, &job.id);
        if let Some(Ok(job)) = node.faults.crashed.run_until_cancelled(cancel).await {
            self.cluster.world.commits.settled().await;
            let events = trails(&self.observer.repository, &CASES).await;
            let changes = events.iter().filter(|event| is_change_by(event, &job.by));
            self.cancelled.insert(job.by.clone(), changes.count());
        }
    }

    pub async fn change_any_document(&mut self) {
        let node = self.cluster.any_node();
        let node = &self.cluster.nodes[node];
        let random = &mut self.cluster.random;
        let documents = documents_in(&self.observer.repository, &CASES).await;
        let Some(document) = documents.choose(random).map(target) else {
            return;
        };
        let repository = &node.repository;
        let actor = &admin();
        let change = async {
            match random.random_range(0..5) {
                0 => drop(repository.delete(actor, document).await),
                1 => drop(repository.restore(actor, document).await),
                2 => {
                    let to = any_case(random);
                    let _ = repository.move_document(actor, document, &to).await;
                }
                3 => drop(repository.hold_document(actor, document, MATTERS[1]).await),
                _ => {
                    let patch = json(r#"{"folder":"seen"}"#);
                    let _ = repository.edit(actor, document, &patch).await;
                }
            }
        };
        node.faults.crashed.run_until_cancelled(change).await;
    }

    pub async fn hold_any_case(&mut self) {
        let id = *CASES.choose(&mut self.cluster.random).unwrap();
        let node = self.cluster.any_node();
        let node = &self.cluster.nodes[node];
        let hold = async {
            node.repository
                .hold_case(&admin(), &case(id), "for good")
                .await
        };
        if let Some(Ok(_)) = node.faults.crashed.run_until_cancelled(hold).await {
            self.cluster.world.commits.settled().await;
            let inside = documents_in(&self.observer.repository, &[id]).await;
            self.in_held_cases.extend(inside);
        }
    }
}
