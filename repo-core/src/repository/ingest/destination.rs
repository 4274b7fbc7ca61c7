//! Finding the case that each draft goes into, with few reads.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;

use crate::{
    CaseId, CaseKey, Draft, Error, Repository, Result, Role,
    kv::{Expect, Write},
    limits,
    model::case::CaseHead,
    storage::{keys, stored},
};

const CASES_AT_ONCE: usize = 50;

/// A draft's case, as its actor finds it.
pub(crate) enum Destination {
    Existing {
        /// As it was first spelled.
        case: CaseId,
        /// Fails the commit if the groups that let the actor in have changed.
        condition: Option<Write>,
    },
    New,
    /// It is hidden or erased, or its record is damaged.
    Refused(Error),
}

impl Repository {
    /// One for each draft, in order. It stops early once the cases' records would fill a page, since
    /// commits hold them as conditions.
    pub(crate) async fn destinations(&self, drafts: &[&Draft]) -> Result<Vec<Destination>> {
        let mut destinations = Vec::with_capacity(drafts.len());
        let mut records = HashMap::<&CaseKey, Option<Bytes>>::new();
        let mut bytes = 0;
        for chunk in drafts.chunks(CASES_AT_ONCE) {
            let cases = chunk.iter().map(|draft| &draft.case);
            let unread: BTreeSet<_> = cases.filter(|case| !records.contains_key(case)).collect();
            let keys: Vec<_> = unread.iter().map(|case| keys::case(case)).collect();
            let values = self.stores().read_each(&keys, |_, raw| Ok(raw)).await?;
            bytes += values.iter().flatten().map(Bytes::len).sum::<usize>();
            records.extend(unread.into_iter().zip(values));

            for draft in chunk {
                destinations.push(match records.get(&draft.case) {
                    Some(Some(raw)) => self
                        .destination(draft, raw)
                        .unwrap_or_else(Destination::Refused),
                    _ => Destination::New,
                });
            }
            if bytes >= limits::PAGE_BYTES {
                break;
            }
        }
        Ok(destinations)
    }

    /// Of those that exist. One damaged record is no fault of the others.
    pub(super) async fn case_heads(
        &self,
        cases: BTreeSet<CaseKey>,
    ) -> Result<HashMap<CaseKey, Result<CaseHead>>> {
        let keys: Vec<_> = cases.iter().map(keys::case).collect();
        let decode = |_, raw: Bytes| Ok(stored::decode(&raw));
        let heads = self.stores().read_each(&keys, decode).await?;
        let pairs = cases.into_iter().zip(heads);
        Ok(pairs
            .filter_map(|(case, head)| Some((case, head?)))
            .collect())
    }

    fn destination(&self, draft: &Draft, raw: &Bytes) -> Result<Destination> {
        let head: CaseHead = stored::decode(raw)?;
        if !draft.actor.may_see(&head.groups) {
            return Err(self.hidden_destination(&draft.record.document.case));
        }
        head.check_not_erased()?;
        // An admin's commits share no key, so that an import into one case runs in parallel on any store.
        let condition = (draft.actor.role != Role::Admin)
            .then(|| Write::check(keys::case(&draft.case), Expect::Value(raw.clone())));
        Ok(Destination::Existing {
            case: head.case,
            condition,
        })
    }
}
