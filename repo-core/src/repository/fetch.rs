//! Finding a document or a case for someone. Access is decided here, for every operation.

use bytes::Bytes;
use serde::Deserialize;

use super::{Action, Repository, history::HistoryEntry};
use crate::{
    Actor, Case, CaseId, CaseKey, Document, DocumentId, Error, ErrorKind, Record, Result, Role,
    keys,
    kv::{Expect, Key, Scan, Write},
    stored,
};

/// Where in its case a record lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
pub(super) enum Shelf {
    Current,
    Trash,
}

pub(super) const CURRENT: &[Shelf] = &[Shelf::Current];
pub(super) const ANYWHERE: &[Shelf] = &[Shelf::Current, Shelf::Trash];

impl Shelf {
    pub fn key(self, case: &CaseKey, id: DocumentId) -> Key {
        match self {
            Self::Current => keys::document(case, id),
            Self::Trash => keys::trash(case, id),
        }
    }

    pub fn scan(self, case: &CaseKey, after: Option<DocumentId>, limit: usize) -> Scan {
        let scan = if self == Self::Current {
            keys::documents(case, limit)
        } else {
            keys::all_trash(case, limit)
        };
        after
            .into_iter()
            .fold(scan, |scan, id| scan.after(self.key(case, id).sort))
    }
}

/// A case, with the bytes that a commit can expect to find.
#[derive(Clone)]
pub(super) struct LoadedCase {
    pub key: CaseKey,
    pub case: Case,
    pub raw: Bytes,
}

impl LoadedCase {
    /// Makes what was read from the case a condition of a commit.
    pub fn unchanged(&self) -> Write {
        Write::check(keys::case(&self.key), Expect::Value(self.raw.clone()))
    }

    /// The same, if the actor's access rests on the case's groups. An admin's does not.
    pub fn access_condition(&self, actor: &Actor) -> Option<Write> {
        (actor.role != Role::Admin).then(|| self.unchanged())
    }
}

impl HistoryEntry {
    /// Where it left the document, unless it purged it.
    pub fn shelf(&self) -> Option<Shelf> {
        match self.action {
            Action::Purged => None,
            _ if self.is_current() => Some(Shelf::Current),
            _ => Some(Shelf::Trash),
        }
    }
}

pub(super) struct Loaded {
    pub record: Record,
    pub raw: Bytes,
    pub shelf: Shelf,
    pub home: LoadedCase,
}

/// All that access needs of a case's record.
#[derive(Deserialize)]
pub(super) struct CaseHead {
    pub case: CaseId,
    pub groups: Vec<String>,
}

pub(super) fn no_such_document(id: DocumentId) -> Error {
    Error::not_found(format!(
        "there is no document {id} here; check the case and the ID, or look in the trash"
    ))
}

pub(super) fn no_such_case() -> Error {
    Error::not_found("there is no such case; check its ID")
}

/// `None` for what does not exist or is hidden.
pub(super) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

impl Repository {
    /// A document that has moved is still found at its old address.
    pub async fn document(&self, actor: &Actor, case: &CaseId, id: DocumentId) -> Result<Document> {
        Ok(self.load(actor, case, id, CURRENT).await?.record.document)
    }

    /// A document by its ID alone, whichever case it is in.
    pub async fn document_by_id(&self, actor: &Actor, id: DocumentId) -> Result<Document> {
        let entry = self
            .newest_history(id)
            .await?
            .ok_or_else(|| no_such_document(id))?;
        self.document(actor, &entry.case, id).await
    }

    /// Every operation on one document starts here.
    pub(super) async fn load(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
        shelves: &[Shelf],
    ) -> Result<Loaded> {
        actor.require(Role::Reader)?;
        let asked = self.case_key(case);
        let mut found = self.read_at(&asked, id, shelves[0]).await?;
        let mut attempt = 0;
        // The history never moves, so it tells a document that is not there from one that is on its way.
        while found.is_none() {
            let Some(entry) = self.newest_history(id).await? else {
                break;
            };
            let Some(shelf) = entry.shelf().filter(|shelf| shelves.contains(shelf)) else {
                break;
            };
            if !self.has_been_in(&asked, id, &entry).await? {
                break;
            }
            let case = self.case_key(&entry.case);
            found = self.read_at(&case, id, shelf).await?;
            if found.is_none() {
                // Damage can leave a history without its record, and so does a restore until it ends.
                for key in [shelf.key(&case, id), keys::case(&case)]
                    .into_iter()
                    .filter(|_| attempt > 0)
                {
                    if self
                        .holds_at_revision(Write::check(key, Expect::Absent), id, entry.revision)
                        .await?
                    {
                        return Err(no_such_document(id));
                    }
                }
                self.contend(&mut attempt).await?;
            }
        }
        found
            .filter(|loaded| {
                actor.may_see(&loaded.home.case.groups)
                    && actor.may_see(&loaded.record.document.groups)
            })
            .ok_or_else(|| no_such_document(id))
    }

    /// Whether a condition holds while the document has no later revision. Two reads can disagree because
    /// a change came between them. The conditions of one commit cannot.
    pub(super) async fn holds_at_revision(
        &self,
        condition: Write,
        id: DocumentId,
        revision: u64,
    ) -> Result<bool> {
        let no_later = Write::check(keys::revision(id, stored::next(revision)?), Expect::Absent);
        self.write_rows(vec![condition, no_later]).await
    }

    async fn read_at(
        &self,
        case: &CaseKey,
        id: DocumentId,
        shelf: Shelf,
    ) -> Result<Option<Loaded>> {
        let started = tokio::time::Instant::now();
        let values = self
            .kv()
            .get_many(&[shelf.key(case, id), keys::case(case)])
            .await?;
        self.pace().observe_read(started.elapsed());
        let Ok([Some(raw), Some(case_raw)]) = <[_; 2]>::try_from(values) else {
            return Ok(None);
        };
        let home = LoadedCase {
            key: case.clone(),
            case: stored::decode(&case_raw)?,
            raw: case_raw,
        };
        Ok(Some(Loaded {
            record: Record::decode(&raw)?,
            raw,
            shelf,
            home,
        }))
    }

    async fn has_been_in(
        &self,
        case: &CaseKey,
        id: DocumentId,
        newest: &HistoryEntry,
    ) -> Result<bool> {
        let is_named = newest
            .from_case
            .iter()
            .chain([&newest.case])
            .any(|named| self.case_key(named) == *case);
        Ok(is_named || self.kv().get(&keys::moved_out(case, id)).await?.is_some())
    }

    /// Every operation on a case starts here. `None` means that it does not exist yet, and a case that
    /// is hidden is an error that looks the same.
    pub(super) async fn find_case(
        &self,
        actor: &Actor,
        case: &CaseId,
    ) -> Result<Option<LoadedCase>> {
        actor.require(Role::Reader)?;
        let key = self.case_key(case);
        let Some(raw) = self.read(&keys::case(&key)).await? else {
            return Ok(None);
        };
        let case: Case = stored::decode(&raw)?;
        if actor.may_see(&case.groups) {
            Ok(Some(LoadedCase { key, case, raw }))
        } else {
            Err(no_such_case())
        }
    }

    pub(super) async fn load_case(&self, actor: &Actor, case: &CaseId) -> Result<LoadedCase> {
        self.find_case(actor, case).await?.ok_or_else(no_such_case)
    }

    /// For listings, which treat a hidden case as an empty one. An admin needs no read.
    pub(super) async fn may_list(&self, actor: &Actor, case: &CaseKey) -> Result<bool> {
        if actor.role == Role::Admin {
            return Ok(true);
        }
        // The directory says the same and is far denser in a cache, but on a shared store it has few partitions.
        let key = if self.is_shared() {
            keys::case(case)
        } else {
            keys::directory_entry(case)
        };
        let head = self
            .read(&key)
            .await?
            .map(|raw| stored::decode::<CaseHead>(&raw))
            .transpose()?;
        Ok(head.is_some_and(|head| actor.may_see(&head.groups)))
    }
}
