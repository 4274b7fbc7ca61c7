//! `check`: comparing histories with the content store, and with the records.

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Action, Actor, CaseId, DocumentId, ErasureState, Error, ErrorKind, Record, Repository, Result,
    Role, cursor,
    kv::{Expect, Item, Keyspace, Write},
    model::case::CaseHead,
    storage::{
        checksum::{Checksum, checked},
        keys,
        keys::KeyKind,
        lifecycle::Lifecycle,
        stored,
        walk_position::WalkPosition,
    },
    system::history::{HistoryEntry, StoredVersion},
};

const PAGE: usize = 1000;
const CONCURRENCY: usize = 16;

/// Histories show what is missing, and the other two what should not be there.
const PASSES: [Keyspace; 3] = [Keyspace::History, Keyspace::Documents, Keyspace::Cases];

/// What one step of a check of the repository found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CheckPage {
    /// How many versions were checked.
    pub checked: u64,
    /// The size of those versions together.
    pub bytes: u64,
    /// What was found wrong in this step.
    pub faults: Vec<ContentFault>,
    /// The cursor of the next step, unless the check is finished.
    pub next: Option<String>,
}

/// Content that is missing or damaged, or a record that disagrees with its history.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ContentFault {
    /// The document's case.
    pub case: CaseId,
    /// The document's ID.
    pub id: DocumentId,
    /// The version that is affected.
    pub version: u64,
    /// Its name in a backup's `content` folder. It is empty if the fault is in a record.
    pub object: String,
    /// What is wrong, in words.
    pub problem: String,
}

/// What a cursor holds: the two fields of a [`WalkPosition`], and an index into [`PASSES`].
#[derive(Serialize, Deserialize)]
struct Progress(Vec<Vec<u8>>, Option<Vec<u8>>, #[serde(default)] usize);

fn describe_location(case: &CaseId, lifecycle: Lifecycle, revision: u64) -> String {
    match lifecycle {
        Lifecycle::Current => format!("in {case} at revision {revision}"),
        Lifecycle::Trash => format!("in the trash of {case} at revision {revision}"),
    }
}

impl Repository {
    /// Confirms that each version's content is there at its size, and with `hashes` that it is the
    /// same; and that each document has one record, which agrees with its history.
    pub async fn check(
        &self,
        actor: &Actor,
        hashes: bool,
        cursor: Option<&str>,
    ) -> Result<CheckPage> {
        actor.require(Role::Admin)?;
        self.stores().check_not_restoring().await?;
        let mut pass = 0;
        let mut position = None;
        if let Some(Progress(groups, cursor, saved_pass)) = cursor::decode("check", cursor)? {
            pass = saved_pass;
            position = Some(WalkPosition { groups, cursor });
        }

        let mut page = CheckPage::default();
        // A page goes on into the next pass, so that a small repository takes one.
        while let Some(keyspace) = PASSES.get(pass) {
            let items = self.stores().walk(*keyspace, &mut position, PAGE).await?;
            self.check_items(items, hashes, &mut page).await?;
            if let Some(position) = position.take() {
                let progress = Progress(position.groups, position.cursor, pass);
                page.next = Some(cursor::encode("check", &progress)?);
                break;
            }
            pass += 1;
        }
        Ok(page)
    }

    async fn check_items(
        &self,
        items: Vec<Item>,
        hashes: bool,
        page: &mut CheckPage,
    ) -> Result<()> {
        let mut checks = Vec::new();
        for item in items {
            match (keys::kind(&item.key), keys::history_owner(&item.key)) {
                (KeyKind::Document, _) => {
                    checks.push(self.check_record(item, Lifecycle::Current).boxed())
                }
                (KeyKind::Trash, _) => {
                    checks.push(self.check_record(item, Lifecycle::Trash).boxed())
                }
                (KeyKind::Case, _) => checks.push(self.check_nothing_is_left(item).boxed()),
                (KeyKind::Revision, Some(id)) => {
                    let entry: HistoryEntry = stored::decode(&item.value)?;
                    if entry.revision == 1 {
                        checks.push(self.check_record_is_there(id).boxed());
                    }
                    if let Some(stored_version) = entry.new_version {
                        page.checked += 1;
                        page.bytes = page.bytes.saturating_add(stored_version.content.size);
                        checks.push(
                            self.check_version(id, entry.version, stored_version, hashes)
                                .boxed(),
                        );
                    }
                }
                _ => {}
            }
        }

        let faults: Vec<_> = stream::iter(checks)
            .buffered(CONCURRENCY)
            .try_collect()
            .await?;
        page.faults.extend(faults.into_iter().flatten());
        Ok(())
    }

    /// A node that dies in the middle of an upload can leave a document in a case that was being erased.
    async fn check_nothing_is_left(&self, item: Item) -> Result<Option<ContentFault>> {
        let head: CaseHead = stored::decode(&item.value)?;
        if head.erasure != Some(ErasureState::Done) {
            return Ok(None);
        }
        let scan = keys::documents(&self.case_key(&head.case), 1);
        let Some(left) = self.stores().scan_fully(scan).await?.pop() else {
            return Ok(None);
        };
        let document = Record::decode(&left.value)?.document;
        Ok(Some(ContentFault {
            case: head.case,
            id: document.id,
            version: document.version,
            object: String::new(),
            problem: "it is in a case that has been erased; run `casestore case erase` again"
                .to_owned(),
        }))
    }

    /// Of a document in two cases, one record is not where the history says.
    pub(crate) async fn check_record(
        &self,
        item: Item,
        lifecycle: Lifecycle,
    ) -> Result<Option<ContentFault>> {
        let document = Record::decode(&item.value)?.document;
        let newest = self.history().newest(document.id).await?;
        let says = match newest.as_ref().map(|entry| (entry, entry.lifecycle())) {
            None => "has no entry for it".to_owned(),
            Some((_, None)) => "says that it was purged".to_owned(),
            Some((entry, Some(expected))) => {
                if entry.revision == document.revision
                    && expected.key(&self.case_key(&entry.case), document.id) == item.key
                {
                    return Ok(None);
                }
                format!(
                    "has it {}",
                    describe_location(&entry.case, expected, entry.revision)
                )
            }
        };

        let problem = format!(
            "its record is {}, but its history {says}",
            describe_location(&document.case, lifecycle, document.revision)
        );
        let fault = ContentFault {
            case: document.case,
            id: document.id,
            version: document.version,
            object: String::new(),
            problem,
        };
        let record = Write::check(item.key, Expect::Value(item.value));
        let revision = newest.map_or(0, |entry| entry.revision);
        // A change between the two reads is no fault, so confirm both in one commit.
        let is_confirmed = self
            .history()
            .holds_at_revision(record, fault.id, revision)
            .await?;
        Ok(is_confirmed.then_some(fault))
    }

    async fn check_record_is_there(&self, id: DocumentId) -> Result<Option<ContentFault>> {
        let Some(entry) = self.history().newest(id).await? else {
            return Ok(None);
        };
        let Some(lifecycle) = entry.lifecycle() else {
            return Ok(None);
        };
        let key = lifecycle.key(&self.case_key(&entry.case), id);
        if self.stores().kv.get(&key).await?.is_some() {
            return Ok(None);
        }

        let problem = format!(
            "its history has it {}, but no record is there",
            describe_location(&entry.case, lifecycle, entry.revision)
        );
        let fault = ContentFault {
            case: entry.case,
            id,
            version: entry.version,
            object: String::new(),
            problem,
        };
        let absent = Write::check(key, Expect::Absent);
        let is_confirmed = self
            .history()
            .holds_at_revision(absent, id, entry.revision)
            .await?;
        Ok(is_confirmed.then_some(fault))
    }

    async fn check_version(
        &self,
        id: DocumentId,
        version: u64,
        stored_version: StoredVersion,
        hashes: bool,
    ) -> Result<Option<ContentFault>> {
        let problem = match self.verify_content(&stored_version, hashes).await {
            Ok(true) => return Ok(None),
            Ok(false) => "it is missing".to_owned(),
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => error.to_string(),
        };

        // A purged document's content is meant to be gone.
        let newest = self
            .history()
            .newest(id)
            .await?
            .filter(|entry| entry.action != Action::Purged);
        Ok(newest.map(|entry| ContentFault {
            case: entry.case,
            id,
            version,
            object: stored_version.object,
            problem,
        }))
    }

    /// False if the content is missing, and an error if it is not what was stored.
    async fn verify_content(&self, stored_version: &StoredVersion, hashes: bool) -> Result<bool> {
        let size = stored_version.content.size;
        // Without hashes, ask for its last byte and one more, which must not be there.
        let tail = (!hashes && size > 0).then(|| size - 1..size.saturating_add(1));
        let objects = &self.stores().objects;
        let Some(body) = objects.get(&stored_version.object, tail.clone()).await? else {
            return Ok(false);
        };

        let failure = Error::damaged("it is not what was stored");
        let mut body = if tail.is_some() {
            checked(body, 1, Checksum::Length, failure)
        } else {
            checked(
                body,
                size,
                Checksum::sha256(&stored_version.content),
                failure,
            )
        };
        while body.try_next().await?.is_some() {}
        Ok(true)
    }
}
