//! Taking in a batch: find which items are new, receive their content, and commit them together.

use bytes::Bytes;
use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, future::join_all, stream};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{
    Draft, Repository,
    claim::{Claim, Sent},
    reimport::{Repeat, content_not_sent},
    upload::Upload,
};
use crate::{
    Actor, Batch, BatchItem, BatchResults, DocumentId, Error, ItemOutcome, ItemResult, LinkedFile,
    Record, Result, Role, content::ByteStream, keys, kv::Key, limits, stored,
};

const AT_ONCE: usize = 16;

/// A batch that has been checked, and is waiting for its files.
pub struct Intake {
    repository: Repository,
    dry_run: bool,
    columns: Vec<String>,
    entries: Vec<Result<Entry>>,
    with_files: Vec<usize>,
}

struct Entry {
    draft: Draft,
    item: BatchItem,
    has_date: bool,
    has_author: bool,
    /// It names content that is neither stored nor sent.
    lacks_content: bool,
    /// The document that it repeats, which may be an earlier item's.
    repeats: Option<DocumentId>,
    claim: Option<Claim>,
    upload: Mutex<Option<Result<Upload>>>,
}

fn short_hash(value: &impl serde::Serialize) -> Result<String> {
    Ok(hex::encode(&Sha256::digest(stored::to_json(value)?)[..8]))
}

impl Repository {
    pub async fn begin_batch(&self, actor: &Actor, batch: Batch) -> Result<Intake> {
        actor.require(Role::Writer)?;
        if batch.items.len() > limits::BATCH_ITEMS {
            return Err(Error::too_large(format!(
                "the batch has {} items and the limit is {}; split it",
                batch.items.len(),
                limits::BATCH_ITEMS
            )));
        }
        if !batch.dry_run {
            self.check_not_restoring().await?;
        }
        let with_files = batch
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| item.file)
            .map(|(place, _)| place)
            .collect();
        let mut entries: Vec<_> = batch
            .items
            .into_iter()
            .map(|item| self.entry(actor, item))
            .collect();
        if actor.role != Role::Admin {
            let hidden = self
                .hidden_cases(
                    actor,
                    entries
                        .iter()
                        .flatten()
                        .map(|entry| entry.draft.case.clone())
                        .collect(),
                )
                .await?;
            entries
                .iter_mut()
                .filter(|entry| {
                    entry
                        .as_ref()
                        .is_ok_and(|entry| hidden.contains(&entry.draft.case))
                })
                .for_each(|entry| *entry = Err(super::fetch::no_such_case()));
        }
        self.find_repeats(&mut entries).await?;
        Ok(Intake {
            repository: self.clone(),
            dry_run: batch.dry_run,
            columns: batch.columns,
            entries,
            with_files,
        })
    }

    fn entry(&self, actor: &Actor, mut item: BatchItem) -> Result<Entry> {
        let mut new = std::mem::take(&mut item.document);
        let metadata = (
            &new.name,
            &new.folder,
            &new.attributes,
            &new.groups,
            new.created_at,
            &new.created_by,
        );
        let fingerprint = Some(short_hash(&metadata)?);
        let has_date = new.created_at.is_some();
        let has_author = new.created_by.is_some();
        new.created_at = new.created_at.or(item.file_time);
        if let Some(sha256) = &mut item.sha256 {
            sha256.make_ascii_lowercase();
            if hex::decode_to_slice(&sha256, &mut [0; 32]).is_err() {
                return Err(Error::invalid(
                    "sha256 is not 64 hexadecimal digits; correct it or leave it out",
                ));
            }
        }
        if item.link.is_some() {
            actor.require(Role::Admin)?;
            if item.file {
                return Err(Error::invalid(
                    "an item has both `file` and `link`; choose one",
                ));
            }
        }
        let mut draft = self.draft(actor, &item.case.parse()?, new)?;
        let groups = &draft.record.document.groups;
        let groups = Some(if groups.is_empty() {
            String::new()
        } else {
            short_hash(groups)?
        });
        draft.sent = Sent {
            sha256: item.sha256.clone(),
            label: item.version,
            fingerprint,
            groups,
        };
        Ok(Entry {
            draft,
            item,
            has_date,
            has_author,
            lacks_content: false,
            repeats: None,
            claim: None,
            upload: Mutex::default(),
        })
    }

    async fn find_repeats(&self, entries: &mut [Result<Entry>]) -> Result<()> {
        let mut keyed: Vec<&mut Entry> = entries
            .iter_mut()
            .flatten()
            .filter(|entry| entry.draft.claim.is_some())
            .collect();
        let keys: Vec<Key> = keyed
            .iter()
            .filter_map(|entry| entry.draft.claim.clone())
            .collect();
        let labels: Vec<_> = keyed.iter().map(|entry| entry.item.version).collect();
        let narrowed = |place: usize, raw: Bytes| {
            Ok(stored::decode::<Claim>(&raw)?.narrowed_to(labels[place]))
        };
        let claims = self.read_each(&keys, narrowed).await?;
        let exported: Vec<Key> = keyed
            .iter()
            .filter_map(|entry| Some(keys::document(&entry.draft.case, entry.item.exported_id?)))
            .collect();
        let mut exported = self
            .read_each(&exported, |_, raw| {
                Ok(Claim::of(&Record::decode(&raw)?.document))
            })
            .await?
            .into_iter();
        let mut first = HashMap::<&Key, DocumentId>::new();
        for ((entry, key), claim) in keyed.iter_mut().zip(&keys).zip(claims) {
            entry.claim = claim.or(entry
                .item
                .exported_id
                .and_then(|_| exported.next().flatten()));
            if let Some(claim) = &mut entry.claim {
                self.recall(key, claim, entry.item.version).await?;
            }
            let id = *first.entry(key).or_insert(
                entry
                    .claim
                    .as_ref()
                    .map_or(entry.draft.record.document.id, |claim| claim.id),
            );
            entry.draft.is_unclaimed = entry.claim.is_none();
            entry.repeats = (id != entry.draft.record.document.id).then_some(id);
        }
        Ok(())
    }
}

impl Entry {
    /// Whether the hash alone shows that its content is there.
    fn is_known(&self) -> bool {
        self.item.sha256.is_some()
            && self
                .claim
                .as_ref()
                .and_then(|claim| claim.sha256(self.item.version))
                == self.item.sha256.as_ref()
    }

    fn object_name(&self, repository: &Repository) -> String {
        repository.new_object_name(self.repeats.unwrap_or(self.draft.record.document.id))
    }
}

impl Intake {
    /// How many `file` parts the items ask for.
    pub fn files(&self) -> usize {
        self.with_files.len()
    }

    /// Takes the `number`th file. A failure becomes its item's result.
    pub async fn attach(&self, number: usize, body: ByteStream<'_>) {
        let Some(Ok(entry)) = self
            .with_files
            .get(number)
            .map(|place| &self.entries[*place])
        else {
            return;
        };
        let object =
            (!self.dry_run && !entry.is_known()).then(|| entry.object_name(&self.repository));
        let upload = self
            .repository
            .upload(
                object,
                &entry.draft.record.document.name,
                entry.item.media_type.as_deref(),
                body,
            )
            .await;
        *entry.upload.lock() = Some(upload);
    }

    /// Takes several small files, which share one sync.
    pub async fn attach_many(&self, files: Vec<(usize, Bytes)>) {
        let mut objects = Vec::new();
        let mut stored = Vec::new();
        for (number, bytes) in files {
            let Some(Ok(entry)) = self
                .with_files
                .get(number)
                .map(|place| &self.entries[*place])
            else {
                continue;
            };
            let name = &entry.draft.record.document.name;
            let body = crate::content::stream_of(bytes.clone());
            let mut upload = self
                .repository
                .upload(None, name, entry.item.media_type.as_deref(), body)
                .await;
            if let Ok(upload) = &mut upload
                && !self.dry_run
                && !entry.is_known()
            {
                objects.push((
                    upload
                        .object
                        .insert(entry.object_name(&self.repository))
                        .clone(),
                    bytes,
                ));
                stored.push(entry);
            }
            *entry.upload.lock() = Some(upload);
        }
        if let Err(error) = self.repository.shared.content.put_new(objects).await {
            stored
                .iter()
                .for_each(|entry| *entry.upload.lock() = Some(Err(error.clone())));
        }
    }

    async fn measure_link(
        &self,
        entry: &Entry,
        LinkedFile { root, path }: &LinkedFile,
    ) -> Result<Upload> {
        let objects = &self.repository.shared.content;
        let object = objects.link_name(&entry.object_name(&self.repository), root, path)?;
        let body = objects.get(&object, None).await?.ok_or_else(|| {
            Error::not_found(format!(
                "the root {root} holds no file {path:?}; correct the path"
            ))
        })?;
        let mut upload = self
            .repository
            .upload(
                None,
                &entry.draft.record.document.name,
                entry.item.media_type.as_deref(),
                body,
            )
            .await?;
        upload.object = Some(object);
        Ok(upload)
    }

    pub async fn commit(mut self) -> BatchResults {
        let links = self
            .entries
            .iter()
            .flatten()
            .filter(|entry| !entry.is_known());
        let links: Vec<_> = links
            .filter_map(|entry| Some((entry, entry.item.link.as_ref()?)))
            .collect();
        for chunk in links.chunks(AT_ONCE) {
            let uploads = join_all(
                chunk
                    .iter()
                    .map(|(entry, link)| self.measure_link(entry, link)),
            )
            .await;
            chunk
                .iter()
                .zip(uploads)
                .for_each(|((entry, _), upload)| *entry.upload.lock() = Some(upload));
        }

        let mut results = BTreeMap::new();
        let mut sizes = Vec::new();
        let (mut new, mut repeats) = (
            (Vec::new(), Vec::new()),
            BTreeMap::<DocumentId, Vec<_>>::new(),
        );
        for (place, entry) in std::mem::take(&mut self.entries).into_iter().enumerate() {
            let entry = match entry {
                Ok(entry) => self.with_content(entry).await,
                refused => refused,
            };
            sizes.push(
                entry
                    .as_ref()
                    .ok()
                    .and_then(|entry| Some(entry.draft.upload.as_ref()?.content.size)),
            );
            match entry {
                Err(error) => drop(results.insert(place, error.into())),
                Ok(Entry {
                    repeats: Some(id),
                    draft,
                    claim,
                    has_date,
                    has_author,
                    item,
                    lacks_content,
                    ..
                }) => {
                    let repeat = Repeat {
                        id,
                        draft,
                        claim,
                        has_date,
                        has_author,
                        lacks_content,
                        file_time: item.file_time,
                        dry_run: self.dry_run,
                    };
                    repeats.entry(id).or_default().push((place, repeat));
                }
                Ok(entry) if entry.lacks_content => {
                    drop(results.insert(place, content_not_sent().into()))
                }
                Ok(_) if self.dry_run => {
                    drop(results.insert(place, ItemResult::new(ItemOutcome::Created, None)))
                }
                Ok(entry) => new.extend([(place, entry.draft)]),
            }
        }
        for (place, stored) in new
            .0
            .into_iter()
            .zip(self.repository.commit_many(new.1).await)
        {
            let outcome = |is_new| {
                if is_new {
                    ItemOutcome::Created
                } else {
                    ItemOutcome::Unchanged
                }
            };
            results.insert(
                place,
                stored.map_or_else(ItemResult::from, |stored| {
                    ItemResult::new(outcome(stored.is_new), Some(stored.document.id))
                }),
            );
        }
        let repeats: Vec<_> = repeats
            .into_values()
            .map(|repeats| self.in_turn(repeats))
            .collect();
        results.extend(
            stream::iter(repeats)
                .buffer_unordered(AT_ONCE)
                .concat()
                .await,
        );
        let results = results
            .into_values()
            .zip(sizes)
            .map(|(result, size)| ItemResult { size, ..result })
            .collect();
        BatchResults {
            results,
            case_ids: self.repository.case_ids(),
        }
    }

    /// One document's items. After one fails the rest wait, so that its history gets no gap.
    async fn in_turn(&self, repeats: Vec<(usize, Repeat)>) -> Vec<(usize, ItemResult)> {
        let mut results = Vec::new();
        let mut failure = None;
        for (place, mut repeat) in repeats {
            // What the batch began with no longer holds once an earlier item has been applied.
            repeat
                .claim
                .take_if(|_| !results.is_empty() && !self.dry_run);
            let result = match failure.clone() {
                Some(error) => Err(error),
                None => self.repository.reimport(repeat, &self.columns).await,
            };
            failure = result.as_ref().err().cloned();
            results.push((place, result.unwrap_or_else(ItemResult::from)));
        }
        results
    }

    async fn with_content(&self, mut entry: Entry) -> Result<Entry> {
        let Some(upload) = entry.upload.get_mut().take().transpose()? else {
            entry.lacks_content = !self.dry_run
                && !entry.is_known()
                && (entry.item.file || entry.item.sha256.is_some());
            return Ok(entry);
        };
        if let Some(expected) = entry
            .item
            .sha256
            .as_ref()
            .filter(|expected| **expected != upload.content.sha256)
        {
            self.repository.abandon(Some(&upload)).await;
            return Err(Error::invalid(format!(
                "the file's SHA-256 is {}, not {expected}; copy the file again, or correct the hash",
                upload.content.sha256
            )));
        }
        entry.draft.sent.sha256 = Some(upload.content.sha256.clone());
        (entry.draft.record.document.content, entry.draft.upload) =
            (Some(upload.content.clone()), Some(upload));
        Ok(entry)
    }
}
