//! Taking in a batch: find which items are new, receive their content, and commit them together.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use futures::{StreamExt, stream};

use super::{
    batch_entry::{BatchEntry, content_not_sent},
    governance,
    reimport::Reimport,
    upload::Upload,
};
use crate::{
    Actor, Batch, BatchResults, DocumentId, Error, ItemOutcome, ItemResult, LinkedFile, Repository,
    Result, Role, StartedCase, Stored,
    content::{ByteStream, stream_of},
    limits,
    model::case::CaseHead,
};

const AT_ONCE: usize = 16;

/// A batch that has been checked, and is waiting for its files.
pub struct BatchIngest {
    repository: Repository,
    dry_run: bool,
    columns: Vec<String>,
    /// One for each item, in order.
    entries: Vec<Result<BatchEntry>>,
    /// The position of each item that has a `file` part.
    with_files: Vec<usize>,
}

impl Repository {
    /// Checks a batch. An item that is refused gets its error at the commit, and the rest go on.
    pub async fn begin_batch(&self, actor: &Actor, batch: Batch) -> Result<BatchIngest> {
        actor.require(Role::Writer)?;
        limits::check_batch(batch.items.len())?;
        if !batch.dry_run {
            self.stores().check_not_restoring().await?;
        }

        let mut with_files = Vec::new();
        let mut entries = Vec::with_capacity(batch.items.len());
        for (position, item) in batch.items.into_iter().enumerate() {
            if item.file {
                with_files.push(position);
            }
            entries.push(self.batch_entry(actor, item));
        }
        self.find_repeats(&mut entries).await?;
        // The commit checks each new document's case again, which is soon enough for an admin's bare records.
        let can_wait = actor.role == Role::Admin
            && !batch.dry_run
            && entries.iter().flatten().all(BatchEntry::is_new_record);
        if !can_wait {
            self.check_destinations(actor, &mut entries).await?;
        }
        Ok(BatchIngest {
            repository: self.clone(),
            dry_run: batch.dry_run,
            columns: batch.columns,
            entries,
            with_files,
        })
    }

    /// Refuses what its case would refuse, before any content is sent for it.
    async fn check_destinations(
        &self,
        actor: &Actor,
        entries: &mut [Result<BatchEntry>],
    ) -> Result<()> {
        let cases: BTreeSet<_> = entries
            .iter()
            .flatten()
            .map(|entry| entry.draft.case.clone())
            .collect();
        let heads = self.case_heads(cases).await?;
        for slot in entries {
            let Ok(entry) = slot else { continue };
            let head = heads.get(&entry.draft.case);
            if let Err(error) = self.check_destination(actor, entry, head) {
                *slot = Err(error);
            }
        }
        Ok(())
    }

    fn check_destination(
        &self,
        actor: &Actor,
        entry: &mut BatchEntry,
        head: Option<&Result<CaseHead>>,
    ) -> Result<()> {
        let case = &entry.draft.record.document.case;
        match head {
            None => {
                let start = self.begin_implied_case(actor, case)?;
                entry.starts_case = Some(StartedCase::with_groups(&start.after.groups));
            }
            Some(Err(damage)) => return Err(damage.clone()),
            Some(Ok(head)) if !actor.may_see(&head.groups) => {
                return Err(self.hidden_destination(case));
            }
            // What was imported into an erased case is gone, which is no fault of the item.
            Some(Ok(_)) if entry.idempotency.is_some() => {}
            Some(Ok(head)) => head.check_not_erased()?,
        }
        match entry.repeats {
            Some(_) => Ok(()),
            None => governance::check_may_create(&entry.draft),
        }
    }
}

impl BatchIngest {
    /// How many `file` parts the items ask for.
    pub fn files(&self) -> usize {
        self.with_files.len()
    }

    /// Takes the `number`th file. A failure becomes its item's result.
    pub async fn attach(&self, number: usize, body: ByteStream<'_>) {
        if let Some(entry) = self.entry_of_file(number) {
            let upload = self.upload(entry, self.object_for(entry), body).await;
            *entry.upload.lock() = Some(upload);
        }
    }

    /// Takes several small files, which share one sync.
    pub async fn attach_many(&self, files: Vec<(usize, Bytes)>) {
        let mut objects = Vec::new();
        let mut owners = Vec::new();
        for (number, bytes) in files {
            let Some(entry) = self.entry_of_file(number) else {
                continue;
            };
            let mut measured = self.upload(entry, None, stream_of(bytes.clone())).await;
            if let Ok(upload) = &mut measured
                && let Some(object) = self.object_for(entry)
            {
                upload.object = Some(object.clone());
                objects.push((object, bytes));
                owners.push(entry);
            }
            *entry.upload.lock() = Some(measured);
        }
        if let Err(error) = self.repository.stores().objects.put_new(objects).await {
            for entry in owners {
                *entry.upload.lock() = Some(Err(error.clone()));
            }
        }
    }

    /// Commits each item by itself: the new documents together, and then the repeats.
    pub async fn commit(mut self) -> BatchResults {
        self.measure_links().await;

        // By the position of their items.
        let mut results = BTreeMap::new();
        let mut sizes = Vec::new();
        let mut new_positions = Vec::new();
        let mut new_drafts = Vec::with_capacity(self.entries.len());
        let mut repeats = BTreeMap::<DocumentId, Vec<_>>::new();
        for (position, entry) in std::mem::take(&mut self.entries).into_iter().enumerate() {
            let entry = match self.with_content(entry).await {
                Ok(entry) => entry,
                Err(error) => {
                    sizes.push(None);
                    results.insert(position, error.into());
                    continue;
                }
            };
            sizes.push(
                entry
                    .draft
                    .upload
                    .as_ref()
                    .map(|upload| upload.content.size),
            );
            if let Some(id) = entry.repeats {
                repeats.entry(id).or_default().push((position, entry));
            } else if entry.lacks_content {
                results.insert(position, content_not_sent().into());
            } else if self.dry_run {
                let mut result = ItemResult::new(ItemOutcome::Created, None);
                result.started_case = entry.starts_case;
                results.insert(position, result);
            } else {
                new_positions.push(position);
                new_drafts.push(entry.draft);
            }
        }

        let created = self.repository.commit_many(new_drafts).await;
        for (position, stored) in new_positions.into_iter().zip(created) {
            results.insert(position, result_of_creation(stored));
        }
        let repeats: Vec<_> = repeats
            .into_values()
            .map(|entries| self.reimport_in_order(entries))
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

    /// `None` if its item was refused.
    fn entry_of_file(&self, number: usize) -> Option<&BatchEntry> {
        self.entries[*self.with_files.get(number)?].as_ref().ok()
    }

    /// Where an entry's file is to be stored. `None` if it need only be measured.
    fn object_for(&self, entry: &BatchEntry) -> Option<String> {
        if self.dry_run || entry.is_content_known() {
            return None;
        }
        Some(self.repository.new_object_name(entry.document_id()))
    }

    async fn upload(
        &self,
        entry: &BatchEntry,
        object: Option<String>,
        body: ByteStream<'_>,
    ) -> Result<Upload> {
        let name = &entry.draft.record.document.name;
        self.repository
            .upload(object, name, entry.item.media_type.as_deref(), body)
            .await
    }

    async fn measure_links(&self) {
        let mut links = Vec::new();
        for entry in self.entries.iter().flatten() {
            if let Some(link) = &entry.item.link
                && !entry.is_content_known()
            {
                links.push(async move {
                    let upload = self.measure_link(entry, link).await;
                    *entry.upload.lock() = Some(upload);
                });
            }
        }
        stream::iter(links).buffer_unordered(AT_ONCE).count().await;
    }

    async fn measure_link(
        &self,
        entry: &BatchEntry,
        LinkedFile { root, path }: &LinkedFile,
    ) -> Result<Upload> {
        let objects = &self.repository.stores().objects;
        let own_name = self.repository.new_object_name(entry.document_id());
        let object = objects.link_name(&own_name, root, path)?;
        let Some(body) = objects.get(&object, None).await? else {
            return Err(Error::not_found(format!(
                "the root {root} holds no file {path:?}; correct the path"
            )));
        };
        let mut upload = self.upload(entry, None, body).await?;
        upload.object = Some(object);
        if !self.dry_run {
            self.repository.store_block_hashes(&upload).await?;
        }
        Ok(upload)
    }

    /// Moves an entry's content into its draft, if it has the hash that the item states.
    async fn with_content(&self, entry: Result<BatchEntry>) -> Result<BatchEntry> {
        let mut entry = entry?;
        let Some(upload) = entry.upload.get_mut().take().transpose()? else {
            let names_content = entry.item.file || entry.item.sha256.is_some();
            entry.lacks_content = names_content && !self.dry_run && !entry.is_content_known();
            return Ok(entry);
        };
        let sha256 = &upload.content.sha256;
        if let Some(expected) = &entry.item.sha256
            && expected != sha256
        {
            self.repository.abandon(Some(&upload)).await;
            return Err(Error::invalid(format!(
                "the file's SHA-256 is {sha256}, not {expected}; copy the file again, or correct the hash"
            )));
        }
        entry.draft.fingerprint.sha256 = Some(sha256.clone());
        entry.draft.record.document.content = Some(upload.content.clone());
        entry.draft.upload = Some(upload);
        Ok(entry)
    }

    /// One document's items. After one fails the rest are refused too, so that its history gets no gap.
    async fn reimport_in_order(
        &self,
        entries: Vec<(usize, BatchEntry)>,
    ) -> Vec<(usize, ItemResult)> {
        let mut results = Vec::new();
        let mut failure = None;
        for (position, mut entry) in entries {
            // What the batch began with no longer holds once an earlier item has been applied.
            if !results.is_empty() && !self.dry_run {
                entry.idempotency = None;
            }
            let reimport = Reimport {
                repository: &self.repository,
                entry: &entry,
                columns: &self.columns,
                dry_run: self.dry_run,
            };
            let result = match failure.clone() {
                Some(error) => Err(error),
                None => reimport.run().await,
            };
            failure = result.as_ref().err().cloned();
            results.push((position, result.unwrap_or_else(ItemResult::from)));
        }
        results
    }
}

fn result_of_creation(stored: Result<Stored>) -> ItemResult {
    match stored {
        Ok(stored) => {
            let outcome = if stored.is_new {
                ItemOutcome::Created
            } else {
                ItemOutcome::Unchanged
            };
            ItemResult {
                sha256: stored.document.sha256().cloned(),
                started_case: stored.started_case,
                ..ItemResult::new(outcome, Some(stored.document.id))
            }
        }
        Err(error) => error.into(),
    }
}
