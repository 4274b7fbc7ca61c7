//! Access in a search: a filter for the index, and then a check of each hit against the store.

use std::collections::BTreeSet;

use bytes::Bytes;

use crate::{
    Actor, CaseKey, Current, DocumentId, Error, Record, Repository, Result, Role, limits,
    model::access::{AccessByCase, CaseAccess},
    query::{AccessOverrides, Filter},
    storage::keys,
    system::access_changes::{backlog::MAX_PENDING, pending::AccessScope},
};

const HITS_AT_ONCE: usize = 32;

impl Repository {
    /// What an index may show this actor, by the rules in the store now. `None` means everything.
    pub async fn access_filter(&self, actor: &Actor) -> Result<Option<Filter>> {
        self.access_filter_heeding(actor, |_| true).await
    }

    /// The same, for the entries of cases.
    pub async fn case_access_filter(&self, actor: &Actor) -> Result<Option<Filter>> {
        self.access_filter_heeding(actor, |scope| matches!(scope, AccessScope::Case { .. }))
            .await
    }

    async fn access_filter_heeding(
        &self,
        actor: &Actor,
        matters: fn(&AccessScope) -> bool,
    ) -> Result<Option<Filter>> {
        if actor.role == Role::Admin {
            return Ok(None);
        }
        let pending = self.access_changes().pending().await?;
        if pending.len() == MAX_PENDING {
            return Err(Error::unavailable(
                "too many changes of access are waiting for an index that is paused, down or far behind; an admin can see which with `casestore status`",
            ));
        }
        let mut cases = BTreeSet::new();
        let mut documents = Vec::new();
        let mut merges = Vec::new();
        for row in pending.into_iter().filter(|row| matters(&row.value.scope)) {
            match row.value.scope {
                AccessScope::Case { case, .. } => {
                    cases.insert(case);
                }
                AccessScope::Document { case, id } => documents.push((case, id)),
                AccessScope::Merge { case, into } => merges.push((case, into)),
            }
        }

        let mut named = cases.clone();
        named.extend(documents.iter().map(|(case, _)| case.clone()));
        named.extend(merges.iter().map(|(_, into)| into.clone()));
        let access = self.access_by_case(actor, named).await?;

        let mut overrides = AccessOverrides::new(self.case_ids());
        let hidden = hidden_in_index(&cases, &merges, &access);
        for case in &hidden {
            overrides.case(case, false);
        }
        for case in cases.iter().filter(|case| !hidden.contains(case)) {
            overrides.case(case, true);
        }

        let keys: Vec<_> = documents
            .iter()
            .map(|(case, id)| keys::document(case, *id))
            .collect();
        let is_visible = |position: usize, raw: Bytes| {
            let (case, _) = &documents[position];
            Ok(Record::document_json(&raw, access.of(case))?.is_some())
        };
        let are_visible = self.stores().read_each(&keys, is_visible).await?;
        for ((_, id), is_visible) in documents.iter().zip(are_visible) {
            overrides.document(*id, is_visible == Some(true));
        }
        Ok(Some(overrides.filter(&actor.groups)))
    }

    /// Each document as it stands now, or `None` if it has gone or is hidden. It stops early, with
    /// fewer answers than addresses, once those and the `held` ones would fill a page.
    pub async fn visible_records(
        &self,
        actor: &Actor,
        addresses: &[(CaseKey, DocumentId)],
        held: &[Record],
    ) -> Result<Vec<Option<Record>>> {
        let mut bytes: usize = held.iter().map(Record::weight).sum();
        let mut records = Vec::new();
        for chunk in addresses.chunks(HITS_AT_ONCE) {
            let keys: Vec<_> = chunk
                .iter()
                .map(|(case, id)| keys::document(case, *id))
                .collect();
            let values = self.stores().kv.get_many(&keys).await?;
            let cases = chunk.iter().map(|(case, _)| case.clone()).collect();
            let access = self.access_by_case(actor, cases).await?;
            for ((case, id), value) in chunk.iter().zip(values) {
                if bytes >= limits::PAGE_BYTES {
                    return Ok(records);
                }
                let record = match value {
                    Some(_) if !access.of(case).sees_case() => None,
                    Some(value) => if_visible(Record::decode(&value)?, access.of(case)),
                    None => self.moved_record(actor, *id).await?,
                };
                bytes += record.as_ref().map_or(0, Record::weight);
                records.push(record);
            }
        }
        Ok(records)
    }

    async fn moved_record(&self, actor: &Actor, id: DocumentId) -> Result<Option<Record>> {
        let Current::Present(record) = self.index_source().trace(id).await? else {
            return Ok(None);
        };
        let case = self.case_key(&record.document.case);
        let access = self.access_by_case(actor, [case.clone()].into()).await?;
        Ok(if_visible(*record, access.of(&case)))
    }
}

fn if_visible(record: Record, access: CaseAccess<'_>) -> Option<Record> {
    access
        .sees_document(&record.document.groups)
        .then_some(record)
}

/// The changed cases that are hidden, and every case that is being merged into a hidden one, directly or through others.
fn hidden_in_index<'a>(
    changed: &'a BTreeSet<CaseKey>,
    merges: &'a [(CaseKey, CaseKey)],
    access: &AccessByCase<'_>,
) -> BTreeSet<&'a CaseKey> {
    let is_hidden = |case: &CaseKey| !access.of(case).sees_case();
    let mut hidden: BTreeSet<_> = changed.iter().filter(|case| is_hidden(case)).collect();
    loop {
        let count = hidden.len();
        for (case, into) in merges {
            if hidden.contains(into) || is_hidden(into) {
                hidden.insert(case);
            }
        }
        if hidden.len() == count {
            return hidden;
        }
    }
}
