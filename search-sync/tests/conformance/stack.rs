//! A repository and its follower on the engine under test, for checks of whole searches and reports.

use std::sync::Arc;

use casestore_core::{
    Actor, CaseId, Document, NewDocument, Options, Queue, Repository, Signal, Text, TextStatus,
    content::stream_of,
};
use casestore_search::{DEFAULT_INDEX, Definition, Indexes, SearchRequest, SearchResults};
use casestore_storage::{FolderStore, RocksStore};
use serde_json::Value;
use tokio::task::JoinHandle;

use crate::Subject;

pub struct Stack {
    pub repository: Repository,
    pub indexes: Indexes,
    follower: JoinHandle<()>,
    _folder: tempfile::TempDir,
}

pub fn admin() -> Actor {
    Actor::admin("admin")
}

pub fn names(results: &SearchResults) -> Vec<&str> {
    results
        .hits
        .iter()
        .map(|hit| hit.document.name.as_str())
        .collect()
}

impl Stack {
    pub async fn new(subject: &Subject) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let records = RocksStore::open(&folder.path().join("store"), 1 << 20)
            .await
            .unwrap();
        let content = FolderStore::new(folder.path().join("content"));
        let repository = Repository::open(Arc::new(records), Arc::new(content), Options::default());
        let repository = repository.await.unwrap();
        let indexes = Indexes::with_engine(repository.clone(), Some(subject.engine.clone()));
        let generation = indexes
            .add(&admin(), DEFAULT_INDEX, Definition::default())
            .await
            .unwrap();
        indexes.finish_rebuild(&generation).await.unwrap();

        let shards = Signal::default();
        shards.raise((0..repository.outbox().shards().await.unwrap()).collect());
        let following = indexes.clone();
        Self {
            follower: tokio::spawn(async move { following.run(&shards).await }),
            repository,
            indexes,
            _folder: folder,
        }
    }

    pub async fn close(self) {
        self.follower.abort();
        for generation in self.indexes.generations().await.unwrap() {
            self.indexes
                .engine()
                .unwrap()
                .remove(&generation.name)
                .await
                .unwrap();
        }
    }

    /// A record with no file. JSON as text keeps the digits of its numbers.
    pub async fn record(&self, case: &str, json: &str) -> Document {
        let new: NewDocument = serde_json::from_str(json).unwrap();
        let case: CaseId = case.parse().unwrap();
        self.repository
            .store(&admin(), &case, new, None)
            .await
            .unwrap()
            .document
    }

    pub async fn file(&self, metadata: Value, text: &str, fields: &[(&str, &str)]) {
        let new: NewDocument = serde_json::from_str(&metadata.to_string()).unwrap();
        let case: CaseId = "C".parse().unwrap();
        let stored = self
            .repository
            .store(&admin(), &case, new, Some(stream_of("x")))
            .await;
        let address = (self.repository.case_key(&case), stored.unwrap().document.id);
        let record = self
            .repository
            .index_source()
            .records(&[address])
            .await
            .unwrap()
            .remove(0);
        let fields = fields
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()));
        let text = Text::new(1, fields.collect(), text.to_owned());
        let texts = self.repository.texts();
        texts
            .save(
                &record.unwrap(),
                TextStatus::Done,
                None,
                &text,
                &Queue::Live,
            )
            .await
            .unwrap();
    }

    pub async fn settle(&self) {
        self.indexes.wait_for_records().await.unwrap();
    }

    pub async fn search(&self, actor: &Actor, query: &str) -> SearchResults {
        self.indexes
            .search(actor, &SearchRequest::new(query))
            .await
            .unwrap()
    }
}
