//! From the addresses that an index gives to the records that an actor may see now.

use std::collections::{BTreeSet, HashSet};

use super::{Current, Repository, fetch::CaseHead};
use crate::{Actor, CaseKey, DocumentId, Record, Result, Role, keys, limits, stored};

const AT_ONCE: usize = 32;

impl Repository {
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
        for chunk in addresses.chunks(AT_ONCE) {
            let keys: Vec<_> = chunk
                .iter()
                .map(|(case, id)| keys::document(case, *id))
                .collect();
            let values = self.kv().get_many(&keys).await?;
            let hidden = self
                .hidden_cases(actor, chunk.iter().map(|(case, _)| case.clone()).collect())
                .await?;
            for ((case, id), value) in chunk.iter().zip(values) {
                if bytes >= limits::PAGE_BYTES {
                    return Ok(records);
                }
                let record = match value {
                    Some(_) if hidden.contains(case) => None,
                    Some(value) => Some(Record::decode(&value)?),
                    None => self.moved_record(actor, *id).await?,
                };
                let record = record.filter(|record| actor.may_see(&record.document.groups));
                bytes += record.as_ref().map_or(0, Record::weight);
                records.push(record);
            }
        }
        Ok(records)
    }

    async fn moved_record(&self, actor: &Actor, id: DocumentId) -> Result<Option<Record>> {
        let Current::Present(record) = self.trace(id).await? else {
            return Ok(None);
        };
        let hidden = self
            .hidden_cases(actor, [self.case_key(&record.document.case)].into())
            .await?;
        Ok(hidden.is_empty().then_some(*record))
    }

    /// Those of these cases whose groups keep the actor out.
    pub(super) async fn hidden_cases(
        &self,
        actor: &Actor,
        cases: BTreeSet<CaseKey>,
    ) -> Result<HashSet<CaseKey>> {
        if actor.role == Role::Admin {
            return Ok(HashSet::new());
        }
        let keys: Vec<_> = cases.iter().map(keys::case).collect();
        let are_visible = self
            .read_each(&keys, |_, raw| {
                Ok(actor.may_see(&stored::decode::<CaseHead>(&raw)?.groups))
            })
            .await?;
        let verdicts = cases.into_iter().zip(are_visible);
        Ok(verdicts
            .filter_map(|(case, is_visible)| (is_visible == Some(false)).then_some(case))
            .collect())
    }
}
