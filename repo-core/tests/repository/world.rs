//! A repository to test, and the steps that many tests share.

use std::{sync::Arc, time::Duration};

use casestore_core::{
    content::{ContentStore, stream_of},
    kv::KvStore,
    *,
};
use casestore_storage::{FolderStore, RocksStore};
use futures::TryStreamExt;
use tempfile::TempDir;

use crate::watched::Watched;

pub struct World {
    pub repository: Repository,
    pub kv: Arc<Watched>,
    pub content: Arc<FolderStore>,
    pub folder: TempDir,
}

pub fn admin() -> Actor {
    Actor::admin("admin")
}

pub fn target(document: &Document) -> Target<'_> {
    Target::new(&document.case, document.id)
}

pub fn case(text: &str) -> CaseId {
    text.parse().unwrap()
}

pub fn json<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_json::from_str(text).unwrap()
}

pub async fn days_pass(days: u64) {
    tokio::time::advance(Duration::from_secs(days * 24 * 3600)).await;
}

pub async fn edit_case(world: &World, id: &str, patch: &str) {
    let edit = world
        .repository
        .edit_case(&admin(), &case(id), None, &json(patch))
        .await;
    edit.unwrap();
}

#[track_caller]
pub fn fails<T>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let Err(error) = result else {
        panic!("it succeeded, and should have failed with {cause:?}");
    };
    assert!(
        error.kind() == kind && error.to_string().contains(cause),
        "{error}"
    );
}

impl World {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::on(
            Arc::new(
                RocksStore::open(&folder.path().join("store"), 1 << 24)
                    .await
                    .unwrap(),
            ),
            folder,
            Environment::system(),
        )
        .await
    }

    #[cfg(feature = "dynamodb-tests")]
    pub async fn on_dynamodb() -> Self {
        let settings =
            casestore_test_support::dynamodb_settings(&casestore_test_support::dynamodb());
        let store = casestore_storage::DynamoStore::new(&serde_json::from_value(settings).unwrap())
            .await
            .unwrap();
        store.create_tables().await.unwrap();
        Self::on(
            Arc::new(store),
            tempfile::tempdir().unwrap(),
            Environment::system(),
        )
        .await
    }

    /// On a clock that follows tokio's, from the start of 2030.
    pub async fn simulated() -> Self {
        let clock = Environment::simulated("2030-01-01T00:00:00Z".parse().unwrap(), 1);
        Self::on(
            Arc::new(casestore_storage::MemoryKv::default()),
            tempfile::tempdir().unwrap(),
            clock,
        )
        .await
    }

    /// On a store that says it is remote, and has none of the abilities of a local one.
    pub async fn shared() -> Self {
        let store = Arc::new(casestore_storage::MemoryKv::shared());
        Self::on(store, tempfile::tempdir().unwrap(), Environment::system()).await
    }

    /// As [`Self::simulated`], with the content in memory too.
    pub async fn in_memory() -> Self {
        let mut world = Self::simulated().await;
        let mut options = Options::default();
        options.environment = world.repository.environment().clone();
        let content = Arc::new(casestore_storage::MemoryContent::new(
            options.environment.clone(),
        ));
        world.repository = Repository::open(world.kv.clone(), content, options)
            .await
            .unwrap();
        world
    }

    /// As [`Self::shared`], whichever store is chosen. For a test that makes dozens, since new tables take seconds.
    pub async fn one_of_many() -> Self {
        let store = Arc::new(casestore_storage::MemoryKv::shared());
        Self::on_this(store, tempfile::tempdir().unwrap(), Environment::system()).await
    }

    async fn on(usual: Arc<dyn KvStore>, folder: TempDir, environment: Environment) -> Self {
        let inner = crate::stores::chosen().await.unwrap_or(usual);
        Self::on_this(inner, folder, environment).await
    }

    async fn on_this(inner: Arc<dyn KvStore>, folder: TempDir, environment: Environment) -> Self {
        let kv = Arc::new(Watched::new(inner));
        let content = Arc::new(FolderStore::new(folder.path().join("content")));
        let mut options = Options::default();
        options.environment = environment;
        Self {
            repository: Repository::open(kv.clone(), content.clone(), options)
                .await
                .unwrap(),
            kv,
            content,
            folder,
        }
    }

    pub async fn try_put(
        &self,
        in_case: &str,
        metadata: &str,
        content: &'static str,
    ) -> Result<Stored> {
        self.repository
            .store(
                &admin(),
                &case(in_case),
                json(metadata),
                Some(stream_of(content)),
            )
            .await
    }

    pub async fn put(&self, in_case: &str, name: &str) -> Document {
        self.try_put(in_case, &format!("{{\"name\":{name:?}}}"), "content")
            .await
            .unwrap()
            .document
    }

    pub async fn put_records(
        &self,
        records: impl Iterator<Item = (String, String)>,
    ) -> Vec<Document> {
        let drafts = records.map(|(in_case, metadata)| {
            self.repository
                .draft(&admin(), &case(&in_case), json(&metadata))
                .unwrap()
        });
        self.repository
            .commit_many(drafts.collect())
            .await
            .into_iter()
            .map(|stored| stored.unwrap().document)
            .collect()
    }

    pub async fn list(
        &self,
        in_case: &str,
        query: &str,
        sort: &str,
        limit: usize,
    ) -> Vec<Document> {
        let mut request = ListRequest::default();
        let mut documents = Vec::new();
        request.query = query.to_owned();
        request.sort = sort.to_owned();
        request.limit = limit;
        loop {
            let page = self
                .repository
                .list(&admin(), &case(in_case), &request)
                .await
                .unwrap();
            documents.extend(page.documents().unwrap());
            request.cursor = page.next;
            if request.cursor.is_none() {
                return documents;
            }
        }
    }

    /// A new `Jobs` each time, since all that a job needs is in the store.
    pub fn jobs(&self) -> Jobs {
        Jobs::new(&self.repository)
    }

    /// What waits in a queue, one shard after another.
    /// Those of documents.
    pub async fn outbox_entries(&self, queue: &Queue) -> Vec<OutboxEntry> {
        let outbox = self.repository.outbox();
        let mut entries = Vec::new();
        for shard in 0..outbox.shards().await.unwrap() {
            for queued in outbox.read(queue, shard, None, 1000).await.unwrap() {
                entries.push(queued.entry);
            }
        }
        entries.retain(|entry| !entry.id.is_of_case());
        entries
    }

    /// Lets only the group `legal` see a case.
    pub async fn restrict(&self, id: &str) {
        let patch = json(r#"{"groups":["legal"]}"#);
        self.repository
            .edit_case(&admin(), &case(id), None, &patch)
            .await
            .unwrap();
    }

    pub async fn objects(&self) -> Vec<String> {
        self.content
            .list(self.repository.id())
            .map_ok(|object| object.name)
            .try_collect()
            .await
            .unwrap()
    }
}
