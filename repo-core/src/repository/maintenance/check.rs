//! `check`: comparing histories with the content store, and with the records.

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Action, Actor, CaseId, DocumentId, Error, ErrorKind, Record, Repository, Result, Role, cursor,
    kv::{Expect, Item, Keyspace, Write},
    storage::{
        checksum::{Checksum, checked},
        keys,
        keys::KeyKind,
        lifecycle::Lifecycle,
        reads::WalkPosition,
        stored,
    },
    system::history::{HistoryEntry, StoredVersion},
};

const PAGE: usize = 1000;
const AT_ONCE: usize = 16;

/// Histories show what is missing, and the other two what should not be there.
const PASSES: [Keyspace; 3] = [Keyspace::History, Keyspace::Documents, Keyspace::Cases];

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CheckPage {
    /// How many versions were checked, and their size.
    pub checked: u64,
    pub bytes: u64,
    pub faults: Vec<ContentFault>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ContentFault {
    pub case: CaseId,
    pub id: DocumentId,
    pub version: u64,
    /// Its name in a backup's `content` folder. It is empty if the fault is in a record.
    pub object: String,
    pub problem: String,
}

/// A place in a walk of a keyspace, and the pass that it belongs to.
#[derive(Serialize, Deserialize)]
struct Progress(Vec<Vec<u8>>, Option<Vec<u8>>, #[serde(default)] usize);

fn describe_location(case: &CaseId, lifecycle: Lifecycle, revision: u64) -> String {
    format!(
        "in {}{case} at revision {revision}",
        if lifecycle == Lifecycle::Trash {
            "the trash of "
        } else {
            ""
        }
    )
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
        let (mut pass, mut position) = match cursor::decode("check", cursor)? {
            Some(Progress(groups, within, pass)) => (
                pass,
                Some(WalkPosition {
                    groups,
                    cursor: within,
                }),
            ),
            None => (0, None),
        };
        let mut page = CheckPage::default();
        // A page goes on into the next pass, so that a small repository takes one.
        while let Some(keyspace) = PASSES.get(pass) {
            let items = self.stores().walk(*keyspace, &mut position, PAGE).await?;
            self.check_items(items, hashes, &mut page).await?;
            if let Some(WalkPosition {
                groups,
                cursor: within,
            }) = position.take()
            {
                page.next = Some(cursor::encode("check", &Progress(groups, within, pass))?);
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
        page.faults.extend(
            stream::iter(checks)
                .buffered(AT_ONCE)
                .try_collect::<Vec<_>>()
                .await?
                .into_iter()
                .flatten(),
        );
        Ok(())
    }

    /// Of a document in two cases, one record is not where the history says.
    async fn check_record(&self, item: Item, lifecycle: Lifecycle) -> Result<Option<ContentFault>> {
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
        Ok(self
            .history()
            .holds_at_revision(record, fault.id, revision)
            .await?
            .then_some(fault))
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
        Ok(self
            .history()
            .holds_at_revision(Write::check(key, Expect::Absent), id, entry.revision)
            .await?
            .then_some(fault))
    }

    async fn check_version(
        &self,
        id: DocumentId,
        version: u64,
        stored_version: StoredVersion,
        hashes: bool,
    ) -> Result<Option<ContentFault>> {
        let size = stored_version.content.size;
        // Its last byte and one more, which must not be there.
        let end = (!hashes && size > 0).then(|| size - 1..size.saturating_add(1));
        let read = async {
            let Some(body) = self
                .stores()
                .objects
                .get(&stored_version.object, end.clone())
                .await?
            else {
                return Ok(false);
            };
            let (length, checksum) = if end.is_some() {
                (1, Checksum::Length)
            } else {
                (size, Checksum::sha256(&stored_version.content))
            };
            checked(
                body,
                length,
                checksum,
                Error::damaged("it is not what was stored"),
            )
            .try_for_each(|_| async { Ok(()) })
            .await
            .map(|()| true)
        };
        let problem = match read.await {
            Ok(true) => return Ok(None),
            Ok(false) => "it is missing".to_owned(),
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => error.to_string(),
        };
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
}
