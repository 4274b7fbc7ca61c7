//! One item of a batch: checking it, and finding whether it repeats an earlier one.

use std::collections::HashMap;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{
    idempotency::{Fingerprint, IdempotencyRecord},
    upload::Upload,
};
use crate::{
    Actor, BatchItem, DocumentId, Draft, Error, Record, Repository, Result, Role, StartedCase,
    kv::Key,
    storage::{keys, stored, stored::short_hash},
};

/// An item that has passed its checks.
pub(crate) struct BatchEntry {
    pub draft: Draft,
    /// Without its `document`, which is in the draft.
    pub item: BatchItem,
    pub has_date: bool,
    pub has_author: bool,
    /// It names content that is neither stored nor sent.
    pub lacks_content: bool,
    /// Set if its case did not exist when the batch began.
    pub starts_case: Option<StartedCase>,
    /// The document that it repeats, which may be an earlier item's.
    pub repeats: Option<DocumentId>,
    /// As it was when the batch began.
    pub idempotency: Option<IdempotencyRecord>,
    /// Its content, until the batch's commit moves that into the draft.
    pub upload: Mutex<Option<Result<Upload>>>,
}

impl BatchEntry {
    /// Whether the hash alone shows that its content is there.
    pub fn is_content_known(&self) -> bool {
        let stored = self
            .idempotency
            .as_ref()
            .and_then(|record| record.sha256(self.item.version));
        stored.is_some() && stored == self.item.sha256.as_ref()
    }

    /// Whether it is a new document with no content.
    pub fn is_new_record(&self) -> bool {
        let item = &self.item;
        self.repeats.is_none() && !item.file && item.link.is_none() && item.sha256.is_none()
    }

    /// The document that it makes or changes.
    pub fn document_id(&self) -> DocumentId {
        self.repeats.unwrap_or(self.draft.record.document.id)
    }
}

pub(crate) fn content_not_sent() -> Error {
    Error::invalid("its content is not stored and was not sent; send the file")
}

impl Repository {
    pub(crate) fn batch_entry(&self, actor: &Actor, mut item: BatchItem) -> Result<BatchEntry> {
        let mut new = std::mem::take(&mut item.document);
        let metadata = short_hash(&(
            &new.name,
            &new.folder,
            &new.attributes,
            &new.groups,
            new.created_at,
            &new.created_by,
        ))?;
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
        let groups = if groups.is_empty() {
            String::new()
        } else {
            short_hash(groups)?
        };
        draft.fingerprint = Fingerprint {
            sha256: item.sha256.clone(),
            label: item.version,
            metadata: Some(metadata),
            groups: Some(groups),
            ..Fingerprint::default()
        };
        if let Some(governance) = &item.governance {
            self.govern(&mut draft, governance)?;
        }
        Ok(BatchEntry {
            draft,
            item,
            has_date,
            has_author,
            lacks_content: false,
            starts_case: None,
            repeats: None,
            idempotency: None,
            upload: Mutex::default(),
        })
    }

    /// Marks each entry whose key is already stored, or is also that of an earlier entry.
    pub(crate) async fn find_repeats(&self, entries: &mut [Result<BatchEntry>]) -> Result<()> {
        let mut keyed = Vec::new();
        let mut keys = Vec::new();
        let mut labels = Vec::new();
        let mut exported_keys = Vec::new();
        for entry in entries.iter_mut().flatten() {
            let Some(key) = &entry.draft.idempotency_key else {
                continue;
            };
            keys.push(key.clone());
            labels.push(entry.item.version);
            if let Some(id) = entry.item.exported_id {
                exported_keys.push(keys::document(&entry.draft.case, id));
            }
            keyed.push(entry);
        }

        let decode = |position: usize, raw: Bytes| {
            Ok(stored::decode::<IdempotencyRecord>(&raw)?.narrowed_to(labels[position]))
        };
        let records = self.stores().read_each(&keys, decode).await?;
        // A document that was exported from here, and is still here, counts as imported before.
        let adopt = |_, raw: Bytes| Ok(IdempotencyRecord::of(&Record::decode(&raw)?.document));
        let mut exported = self
            .stores()
            .read_each(&exported_keys, adopt)
            .await?
            .into_iter();

        let mut first_with_key = HashMap::<&Key, DocumentId>::new();
        for ((entry, key), record) in keyed.into_iter().zip(&keys).zip(records) {
            let adopted = match entry.item.exported_id {
                Some(_) => exported.next().flatten(),
                None => None,
            };
            entry.idempotency = record.or(adopted);
            entry.draft.is_key_free = entry.idempotency.is_none();

            let own_id = entry.draft.record.document.id;
            let mut id = own_id;
            if let Some(record) = &mut entry.idempotency {
                self.look_up_label(key, record, entry.item.version).await?;
                id = record.id;
            }
            let first_id = *first_with_key.entry(key).or_insert(id);
            entry.repeats = (first_id != own_id).then_some(first_id);
        }
        Ok(())
    }
}
