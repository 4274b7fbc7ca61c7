//! Work on a data folder that no other process has open: making events quickly, and sealing them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::Result;
use casestore_core::{
    Actor, CaseId, DocumentPatch, Download, Environment, ListRequest, NewDocument, Options,
    Repository, Target, content::stream_of,
};
use casestore_storage::{FolderStore, RocksStore};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::data;

const CACHE_BYTES: usize = 64 << 20;
const HOURS: u64 = 24;
const DOCUMENTS_A_DAY: u64 = 8;

struct Folder {
    records: Arc<RocksStore>,
    content: Arc<FolderStore>,
}

impl Folder {
    async fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            records: Arc::new(RocksStore::open(&path.join("store"), CACHE_BYTES).await?),
            content: Arc::new(FolderStore::new(path.join("content"))),
        })
    }

    async fn repository(&self, environment: Environment) -> Result<Repository> {
        let mut options = Options::default();
        options.environment = environment;
        Ok(Repository::open(self.records.clone(), self.content.clone(), options).await?)
    }

    /// The time is also the seed, so a day is alike in every repository that holds it.
    async fn repository_at(&self, time: Timestamp) -> Result<Repository> {
        let seed = time.as_second().cast_unsigned();
        self.repository(Environment::simulated(time, seed)).await
    }
}

/// Runs them all at once, so that their commits share syncs.
async fn together<T, F>(tasks: impl IntoIterator<Item = F>) -> Result<Vec<T>>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let results = JoinSet::from_iter(tasks).join_all().await;
    results.into_iter().collect()
}

/// Seals the events that a command has left waiting.
#[derive(clap::Args)]
pub struct Seal {
    folder: PathBuf,
}

impl Seal {
    pub async fn run(&self) -> Result<Value> {
        let folder = Folder::open(&self.folder).await?;
        let repository = folder.repository(Environment::system()).await?;
        let started = Instant::now();
        repository.event_log().catch_up().await?;
        let seconds = started.elapsed().as_secs_f64();
        let events = repository.event_log().status().await?.events;
        Ok(json!({"seconds": seconds, "events": events}))
    }
}

/// Renames every document in the first cases of the generated data.
#[derive(clap::Args)]
pub struct Edits {
    folder: PathBuf,
    cases: u64,
}

impl Edits {
    pub async fn run(&self) -> Result<Value> {
        let folder = Folder::open(&self.folder).await?;
        let repository = folder.repository(Environment::system()).await?;
        let cases = (0..self.cases).map(|number| rename_documents(repository.clone(), number));
        let events: usize = together(cases).await?.into_iter().sum();
        repository.event_log().catch_up().await?;
        Ok(json!({ "events": events }))
    }
}

async fn rename_documents(repository: Repository, case_number: u64) -> Result<usize> {
    let actor = Actor::admin("bench");
    let case: CaseId = data::case(case_number).parse()?;
    let request = ListRequest::default();
    let listing = repository.list(&actor, &case, &request).await?;
    let documents = listing.documents()?;
    for document in &documents {
        let mut patch = DocumentPatch::default();
        patch.name = Some(format!("checked-{}", document.name));
        let target = Target::new(&case, document.id);
        repository.edit(&actor, target, &patch).await?;
    }
    Ok(documents.len())
}

/// Fills days of the past. Each has a few uploads, and then downloads of those in every hour.
#[derive(clap::Args)]
pub struct Days {
    folder: PathBuf,
    /// The first day's midnight.
    start: Timestamp,
    days: u64,
    events_a_day: u64,
}

impl Days {
    pub async fn run(&self) -> Result<Value> {
        let folder = Folder::open(&self.folder).await?;
        let mut time = self.start;
        let downloads = self.events_a_day.saturating_sub(DOCUMENTS_A_DAY);
        let mut events = 0;
        for _ in 0..self.days {
            let mut documents = Vec::new();
            for hour in 0..HOURS {
                // A simulated clock cannot be set, so each hour opens the repository with a new one.
                let repository = folder.repository_at(time).await?;
                if hour == 0 {
                    let cases = (0..DOCUMENTS_A_DAY)
                        .map(|number| format!("DAY-{}-{number}", time.strftime("%F")));
                    let uploads = cases.map(|case| upload(repository.clone(), case));
                    documents = together(uploads).await?;
                    events += documents.len();
                }
                let numbers = downloads * hour / HOURS..downloads * (hour + 1) / HOURS;
                let accesses = numbers.zip(documents.iter().cycle());
                let accesses = accesses.map(|(number, document)| {
                    record_download(repository.clone(), document.clone(), number)
                });
                events += together(accesses).await?.len();
                repository.event_log().catch_up().await?;
                time += SignedDuration::from_hours(1);
            }
        }
        Ok(json!({ "events": events }))
    }
}

async fn upload(repository: Repository, case: String) -> Result<Arc<Download>> {
    let actor = Actor::admin("bench");
    let case: CaseId = case.parse()?;
    let new = NewDocument::named("notice.txt");
    let content = stream_of("Hail has damaged the roof.");
    let stored = repository.store(&actor, &case, new, Some(content)).await?;
    let download = repository.download(&actor, &case, stored.document.id, None);
    Ok(Arc::new(download.await?))
}

async fn record_download(
    repository: Repository,
    document: Arc<Download>,
    number: u64,
) -> Result<()> {
    let actor = Actor::admin(format!("desk{}", number % 200));
    Ok(repository.record_download(&actor, &document).await?)
}
