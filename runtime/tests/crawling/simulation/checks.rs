//! What must be true of the indexes and the content, after each step and at the end.

use std::{cmp::Reverse, time::Duration};

use casestore_core::{Actor, CaseRequest, DumpLine, Queue, Role, content::ContentStore};
use casestore_search::{SearchRequest, engine::Held};
use tokio::{sync::Mutex, time::sleep};

use super::{
    invariants::{Invariants, merges},
    restoring,
    state::{INDEXES, Simulation},
};
use crate::support::{model::*, world::*};

impl Simulation {
    /// The content objects that histories name.
    pub async fn committed_objects(&self) -> Vec<String> {
        self.world.commits.settled().await;
        let mut objects = Vec::new();
        for line in restoring::dump(&self.observer.repository).await {
            if let DumpLine::Content { object, .. } = line {
                objects.push(object);
            }
        }
        objects
    }

    pub async fn check_the_feed(&mut self) {
        let repository = &self.observer.repository;
        let documents = self.records.values();
        self.consumer.check(repository, &CASES, documents).await;
    }

    /// Before any `gc`, a purged document has lost its content, and every other has kept it.
    pub async fn check_the_erasures(&self, objects: &[String]) {
        for object in objects {
            let name = format!("{}/{object}", self.observer.repository.id());
            let is_kept = self
                .records
                .values()
                .any(|document| object.contains(&document.id.to_string()));
            assert_eq!(
                self.world.content.get(&name, None).await.unwrap().is_some(),
                is_kept,
                "{object}"
            );
        }
    }

    pub async fn check_that_no_index_went_backwards(&mut self) {
        let ids: Vec<_> = self.records.values().map(|document| document.id).collect();
        for generation in self.observer.indexes.generations().await.unwrap() {
            let index = self.world.engine.open(&generation.name).await.unwrap();
            for Held { id, sequence, .. } in index.held(&ids).await.unwrap().into_iter().flatten() {
                let before = self.seen.insert((generation.name.clone(), id), sequence);
                assert!(before <= Some(sequence), "{id} went backwards");
            }
        }
    }

    /// Only a deleted document may still be counted where it cannot be seen, and none is a hit.
    pub async fn check_that_no_index_leaks(&self, index: &str) {
        let mut request = SearchRequest::new("");
        request.index = index.to_owned();
        request.limit = 100;
        request.facets = vec!["@external_id".to_owned(), "case".to_owned()];
        let outsider = Actor::new("outsider", Role::Reader, Vec::new());
        let found = self
            .observer
            .indexes
            .search(&outsider, &request)
            .await
            .unwrap();
        for counted in &found.facets["@external_id"] {
            let document = self.model.documents.get(counted.value.as_str());
            let is_fine = document.is_none_or(|it| it.is_in_trash || self.model.is_open_to_all(it));
            assert!(is_fine, "{index} counts {document:?}, which is hidden");
        }
        // An entry under a hidden case holds that case's fields, even if its document has since left.
        for counted in &found.facets["case"] {
            assert!(
                !self.model.restricted.contains(counted.value.as_str()),
                "{index} counts under {counted:?}"
            );
        }
        let mut of_cases = CaseRequest::default();
        of_cases.query = "status:open".to_owned();
        let cases = self
            .observer
            .indexes
            .find_cases(&outsider, &of_cases)
            .await
            .unwrap();
        assert!(
            cases
                .total
                .is_none_or(|total| total == cases.cases.len() as u64),
            "a hidden case is counted"
        );
        for hit in found.hits {
            let document = &self.model.documents[hit.document.external_id.as_ref().unwrap()];
            assert!(
                !document.is_in_trash && self.model.is_open_to_all(document),
                "{index} shows {document:?}"
            );
        }
    }

    /// With the faults over, everything must settle by itself.
    pub async fn check_the_end(&mut self, invariants: &Mutex<Invariants>) {
        self.world.faults.plan().end_faults();
        self.replace_crashed_nodes().await;
        let have_ended = async || {
            merges(&self.observer.repository)
                .await
                .iter()
                .all(|it| it.finished_at.is_some())
        };
        eventually("all merges end", have_ended).await;
        self.observe(invariants).await;

        let node = &self.nodes[0];
        for index in INDEXES {
            node.indexes
                .set_paused(&admin(), index, false)
                .await
                .unwrap();
        }
        sleep(Duration::from_secs(20)).await;
        let have_ended = async || {
            node.status()
                .await
                .crawls
                .iter()
                .all(|status| status.crawl.state.is_over())
        };
        eventually("all crawls end", have_ended).await;
        // Catching up waits only for documents that are queued already.
        eventually("the changes of cases reach their documents", async || {
            let cases = node.indexes.queue_status(&Queue::Cases).await;
            cases.unwrap().depth == 0
        })
        .await;
        node.catch_up().await;
        assert_eq!(
            Model::observe(&node.repository).await,
            (self.model.clone(), self.records.clone())
        );

        for index in INDEXES {
            for name in ["odd", "even"] {
                self.check_a_search(node, index, name).await;
            }
        }
        let is_held =
            |document: &&Expected| !document.is_in_trash && self.model.held.contains(document.case);
        let held = self.model.documents.values().filter(is_held).count();
        assert_eq!(
            node.total("@case.hold:*").await,
            held as u64,
            "documents have their cases' old fields"
        );
        assert_eq!(
            node.verify("default", false).await.findings.left(),
            0,
            "the index differs from the store"
        );
        eventually("purges are finished", async || {
            node.indexes
                .queue_status(&Queue::Erase)
                .await
                .unwrap()
                .depth
                == 0
        })
        .await;
        eventually("no access change is pending", async || {
            !self.world.has_pending_access_changes().await
        })
        .await;
    }

    async fn check_a_search(&self, node: &Node, index: &str, name: &str) {
        let is_filtered_out = index == "odd" && name == "even";
        let mut expected = Vec::new();
        for (label, document) in &self.records {
            let is_in_trash = self.model.documents[label].is_in_trash;
            if document.name == name && !is_in_trash && !is_filtered_out {
                expected.push(document.clone());
            }
        }
        expected.sort_by_key(|document| Reverse(document.id));

        let found = node.search(index, &format!("name:{name}")).await;
        assert_eq!(
            found.total,
            expected.len() as u64,
            "{name} in {index} differs from the store"
        );
        let hits: Vec<_> = found.hits.into_iter().map(|hit| hit.document).collect();
        assert_eq!(hits, expected);
    }

    /// A day on, `gc` leaves exactly one object for each version.
    pub async fn check_the_content(&mut self) {
        self.nodes.clear();
        sleep(Duration::from_secs(25 * 3600)).await;
        let repository = &self.observer.repository;
        let garbage = repository.collect_garbage(&admin(), false).await.unwrap();
        let versions: u64 = self
            .model
            .documents
            .values()
            .map(|document| document.version)
            .sum();
        assert_eq!(garbage.objects_seen - garbage.unreferenced, versions);
        let checked = repository.check(&admin(), true, None).await.unwrap();
        assert_eq!(checked.checked, versions);
        assert_eq!(checked.faults.len(), 0);
        assert_eq!(checked.next, None);
    }
}
