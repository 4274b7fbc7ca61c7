//! Storing a new document: draft it, attach its content, commit it.

use std::collections::{BTreeSet, HashMap, HashSet};

use bytes::Bytes;

use super::{
    Repository,
    claim::{Claim, Sent},
    fetch::{CaseHead, no_such_case},
    history::Action,
    upload::Upload,
};
use crate::{
    Actor, Case, CaseId, CaseKey, Document, DocumentId, Error, ErrorKind, NewDocument, Record,
    Result, Role,
    actor::tidy_groups,
    content::ByteStream,
    document::tidy_folder,
    keys,
    kv::{Expect, Key, Write},
    limits,
    record::State,
    stored,
};

const SPELLINGS_KEPT: usize = 100_000;
const CASES_AT_ONCE: usize = 50;

/// A document that has been checked, and is not stored yet.
pub struct Draft {
    pub(super) actor: Actor,
    pub(super) case: CaseKey,
    pub(super) record: Record,
    /// Where its external ID or import key is claimed.
    pub(super) claim: Option<Key>,
    /// Whether that key has just been read, and was free.
    pub(super) is_unclaimed: bool,
    pub(super) sent: Sent,
    pub(super) upload: Option<Upload>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stored {
    pub document: Document,
    /// False if an earlier request with the same external ID stored it.
    pub is_new: bool,
}

/// The case that a draft goes into, as its actor finds it.
struct Home {
    /// As it was first spelled.
    case: CaseId,
    is_visible: bool,
    /// Fails the commit if the groups that let the actor in have changed.
    condition: Option<Write>,
}

#[derive(Clone)]
enum Settled {
    Created,
    Repeats(Box<Document>),
    Failed(Error),
}

impl Repository {
    pub fn draft(&self, actor: &Actor, case: &CaseId, new: NewDocument) -> Result<Draft> {
        actor.require(Role::Writer)?;
        let key = self.case_key(case);
        let created_at = new.created_at.unwrap_or_else(|| self.environment().now());
        let created_by = new.created_by.unwrap_or_else(|| actor.name.clone());
        let document = Document {
            case: case.clone(),
            id: DocumentId::new(created_at, self.environment().random()),
            name: new.name.ok_or_else(|| {
                Error::invalid("the document has no name; send `name`, or a file that has one")
            })?,
            folder: tidy_folder(new.folder.as_deref()),
            external_id: new.external_id,
            attributes: new.attributes,
            content: None,
            version: 1,
            revision: 1,
            created_at,
            modified_at: created_at,
            modified_by: created_by.clone(),
            created_by,
            groups: tidy_groups(&new.groups)?,
            holds: Vec::new(),
            retain_until: None,
            checkout: None,
        };
        if !actor.may_see(&document.groups) {
            return Err(Error::invalid(
                "you are in none of the document's groups, and could not see it; add one of yours",
            ));
        }
        document.check()?;
        if new
            .import_key
            .as_ref()
            .is_some_and(|import_key| import_key.len() > 2 * limits::PATH_BYTES)
        {
            return Err(Error::invalid(format!(
                "import_key is longer than {} bytes; shorten it",
                2 * limits::PATH_BYTES
            )));
        }
        let external = document
            .external_id
            .as_ref()
            .map(|id| keys::external_id(&key, id));
        let claim = external.or_else(|| {
            new.import_key
                .map(|import_key| keys::import_key(&key, &import_key))
        });
        Ok(Draft {
            actor: actor.clone(),
            case: key,
            record: Record {
                document,
                state: State {
                    sequence: 1,
                    ..State::default()
                },
            },
            claim,
            is_unclaimed: false,
            sent: Sent::default(),
            upload: None,
        })
    }

    /// Streams the draft's content to the content store. `media_type` is the sender's word for it.
    pub async fn attach(
        &self,
        draft: &mut Draft,
        media_type: Option<&str>,
        body: ByteStream<'_>,
    ) -> Result<()> {
        self.check_not_restoring().await?;
        if draft.actor.role != Role::Admin {
            self.find_case(&draft.actor, &draft.record.document.case)
                .await?;
        }
        // A repeat needs only the hash, to compare. Claims are never removed, so it stays a repeat.
        let is_repeat = match &draft.claim {
            Some(claim) => self.read(claim).await?.is_some(),
            None => false,
        };
        let object = (!is_repeat).then(|| self.new_object_name(draft.record.document.id));
        let upload = self
            .upload(object, &draft.record.document.name, media_type, body)
            .await?;
        draft.record.document.content = Some(upload.content.clone());
        self.abandon(draft.upload.replace(upload).as_ref()).await;
        Ok(())
    }

    /// Gives up a draft and its content.
    pub async fn discard(&self, draft: Draft) {
        self.abandon(draft.upload.as_ref()).await;
    }

    pub async fn commit(&self, draft: Draft) -> Result<Stored> {
        self.commit_many(vec![draft])
            .await
            .pop()
            .unwrap_or_else(|| Err(Error::internal("a commit gave no answer")))
    }

    /// Drafts, attaches and commits in one call.
    pub async fn store(
        &self,
        actor: &Actor,
        case: &CaseId,
        new: NewDocument,
        content: Option<ByteStream<'_>>,
    ) -> Result<Stored> {
        let mut draft = self.draft(actor, case, new)?;
        if let Some(body) = content {
            self.attach(&mut draft, None, body).await?;
        }
        self.commit(draft).await
    }

    /// Commits each draft by itself, sharing reads and syncs, with one result for each.
    pub async fn commit_many(&self, mut drafts: Vec<Draft>) -> Vec<Result<Stored>> {
        let mut results: Vec<Option<Settled>> = vec![None; drafts.len()];
        let mut attempt = 0;
        let failure = loop {
            if let Err(error) = self
                .commit_round(&mut drafts, &mut results, attempt == 0)
                .await
            {
                break Some(error);
            }
            if results.iter().all(Option::is_some) {
                break None;
            }
            if let Err(error) = self.contend(&mut attempt).await {
                break Some(error);
            }
        };
        let stored = |(draft, result): (Draft, Option<Settled>)| match result {
            Some(Settled::Created) => Ok(Stored {
                document: draft.record.document,
                is_new: true,
            }),
            Some(Settled::Repeats(first)) => Ok(Stored {
                document: *first,
                is_new: false,
            }),
            Some(Settled::Failed(error)) => Err(error),
            None => Err(failure
                .clone()
                .unwrap_or_else(|| Error::internal("a commit gave no answer"))),
        };
        drafts.into_iter().zip(results).map(stored).collect()
    }

    /// Tries each draft that has no result yet. One that loses a race, or finds no room, is left without.
    async fn commit_round(
        &self,
        drafts: &mut [Draft],
        results: &mut [Option<Settled>],
        is_first: bool,
    ) -> Result<()> {
        let open: Vec<_> = drafts
            .iter_mut()
            .zip(results)
            .filter(|(_, result)| result.is_none())
            .collect();
        let cases = self
            .homes(&open.iter().map(|(draft, _)| &**draft).collect::<Vec<_>>())
            .await?;
        let claim_to_read = |draft: &Draft| {
            draft
                .claim
                .as_ref()
                .filter(|_| !(is_first && draft.is_unclaimed))
                .cloned()
        };
        let claims: Vec<_> = open
            .iter()
            .filter_map(|(draft, _)| claim_to_read(draft))
            .collect();
        let mut claims = self
            .read_each(&claims, |_, raw| {
                Ok(stored::decode::<Claim>(&raw).map(|claim| claim.narrowed_to(None)))
            })
            .await?
            .into_iter();
        let mut commits = Vec::new();
        let mut waiting = Vec::new();
        let mut opened = HashSet::new();
        for ((draft, result), case) in open.into_iter().zip(cases) {
            let claim = claim_to_read(draft).and_then(|_| claims.next().flatten());
            // Only a new case's first draft can win, so the others wait for the next round.
            if case.is_none() && !opened.insert(draft.case.clone()) {
                continue;
            }
            let is_hidden = case.iter().flatten().any(|home| !home.is_visible);
            let prepared = match claim {
                _ if is_hidden => Err(Settled::Failed(no_such_case())),
                Some(claim) => Err(self
                    .repeated(draft, claim)
                    .await
                    .map_or_else(Settled::Failed, |first| Settled::Repeats(first.into()))),
                None => case
                    .transpose()
                    .and_then(|case| self.creation(draft, case))
                    .map_err(Settled::Failed),
            };
            match prepared {
                Ok(writes) => {
                    commits.push(writes);
                    waiting.push(result);
                }
                Err(settled) => {
                    self.abandon(draft.upload.as_ref()).await;
                    *result = Some(settled);
                }
            }
        }
        if !commits.is_empty() {
            self.put_in_use().await?;
        }
        // Content stays after a failed commit, which may yet have been applied.
        for (outcome, result) in self.commit_all(commits).await.into_iter().zip(waiting) {
            *result = match outcome {
                Ok(outcome) => outcome.is_committed().then_some(Settled::Created),
                Err(error) => Some(Settled::Failed(error)),
            };
        }
        Ok(())
    }

    /// Each draft's case, if it exists. It stops early once the cases' records would fill a page, since
    /// commits hold them as conditions.
    async fn homes(&self, drafts: &[&Draft]) -> Result<Vec<Option<Result<Home>>>> {
        let mut homes = Vec::with_capacity(drafts.len());
        let mut records = HashMap::<&CaseKey, Option<Bytes>>::new();
        let mut bytes = 0;
        for chunk in drafts.chunks(CASES_AT_ONCE) {
            let remembered: Vec<_> = chunk
                .iter()
                .map(|draft| self.remembered_home(draft))
                .collect();
            let unknown = chunk
                .iter()
                .zip(&remembered)
                .filter(|(_, home)| home.is_none())
                .map(|(draft, _)| &draft.case);
            let unread: BTreeSet<&CaseKey> =
                unknown.filter(|case| !records.contains_key(case)).collect();
            if !unread.is_empty() {
                let values = self
                    .kv()
                    .get_many(&unread.iter().copied().map(keys::case).collect::<Vec<_>>())
                    .await?;
                bytes += values.iter().flatten().map(Bytes::len).sum::<usize>();
                records.extend(unread.into_iter().zip(values));
            }
            for (draft, remembered) in chunk.iter().zip(remembered) {
                let read = || Some(self.home(draft, records.get(&draft.case)?.clone()?));
                homes.push(remembered.map(Ok).or_else(read));
            }
            if bytes >= limits::PAGE_BYTES {
                break;
            }
        }
        Ok(homes)
    }

    /// An admin needs only a case's spelling, which never changes.
    fn remembered_home(&self, draft: &Draft) -> Option<Home> {
        let case = self
            .shared
            .spellings
            .lock()
            .get(&draft.case)
            .filter(|_| draft.actor.role == Role::Admin)?
            .clone();
        Some(Home {
            case,
            is_visible: true,
            condition: None,
        })
    }

    fn home(&self, draft: &Draft, raw: Bytes) -> Result<Home> {
        let CaseHead { case, groups } = stored::decode(&raw)?;
        if draft.actor.role != Role::Admin {
            let condition = Some(Write::check(keys::case(&draft.case), Expect::Value(raw)));
            return Ok(Home {
                case,
                is_visible: draft.actor.may_see(&groups),
                condition,
            });
        }
        let mut spellings = self.shared.spellings.lock();
        if spellings.len() >= SPELLINGS_KEPT {
            spellings.clear();
        }
        spellings.insert(draft.case.clone(), case.clone());
        Ok(Home {
            case,
            is_visible: true,
            condition: None,
        })
    }

    fn creation(&self, draft: &mut Draft, home: Option<Home>) -> Result<Vec<Write>> {
        let record = &mut draft.record;
        if let Some(upload) = &draft.upload {
            self.check_fresh(upload)?;
            upload.put_into(record);
        }
        let mut writes = Vec::with_capacity(8);
        match home {
            Some(home) => {
                record.document.case = home.case;
                writes.extend(home.condition);
            }
            None => {
                writes.extend(Self::case_writes(
                    &draft.case,
                    &Case::new(record.document.case.clone(), self.environment().now()),
                    Expect::Absent,
                )?);
            }
        }
        let document = &record.document;
        if let Some(key) = &draft.claim {
            let mut claim = Claim::of(document);
            claim.advance(&draft.sent);
            writes.push(Write::put(key.clone(), stored::encode(&claim)?).expecting(Expect::Absent));
        }
        writes.push(Write::put(
            keys::document(&draft.case, document.id),
            record.encode()?,
        ));
        writes.extend(self.trail(
            &draft.actor.name,
            &draft.case,
            record,
            Action::Created.into(),
        )?);
        Ok(writes)
    }

    async fn repeated(&self, draft: &Draft, claim: Result<Claim>) -> Result<Document> {
        let claim = claim?;
        let what = draft
            .record
            .document
            .external_id
            .as_ref()
            .map_or("this file".to_owned(), |id| {
                format!("the external ID {id:?}")
            });
        let first = match self.document_by_id(&draft.actor, claim.id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Error::conflict(format!(
                    "{what} was stored in this case before, and its document is no longer available"
                )));
            }
            first => first?,
        };
        let sha256 = |document: &Document| {
            document
                .content
                .as_ref()
                .map(|content| content.sha256.clone())
        };
        if ![claim.last.sha256, sha256(&first)].contains(&sha256(&draft.record.document)) {
            return Err(Error::conflict(format!(
                "{what} is already stored with other content, as document {}; add a version to that",
                first.id
            )));
        }
        Ok(first)
    }
}
