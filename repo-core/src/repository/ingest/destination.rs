//! Finding the case that each draft goes into, with few reads.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;

use crate::{
    CaseId, CaseKey, Draft, Error, Repository, Result, Role,
    kv::{Expect, Write},
    limits,
    model::case::CaseHead,
    repository::access::not_found::no_such_case,
    storage::{keys, stored},
};

const SPELLINGS_KEPT: usize = 100_000;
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
    /// It is hidden, or its record is damaged.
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
            let cached: Vec<_> = chunk
                .iter()
                .map(|draft| self.cached_destination(draft))
                .collect();

            let mut unread = BTreeSet::new();
            for (draft, cached) in chunk.iter().zip(&cached) {
                if cached.is_none() && !records.contains_key(&draft.case) {
                    unread.insert(&draft.case);
                }
            }
            if !unread.is_empty() {
                let keys: Vec<_> = unread.iter().map(|case| keys::case(case)).collect();
                let values = self.stores().kv.get_many(&keys).await?;
                bytes += values.iter().flatten().map(Bytes::len).sum::<usize>();
                records.extend(unread.into_iter().zip(values));
            }

            for (draft, cached) in chunk.iter().zip(cached) {
                destinations.push(cached.unwrap_or_else(|| {
                    match records.get(&draft.case) {
                        Some(Some(raw)) => self
                            .destination(draft, raw)
                            .unwrap_or_else(Destination::Refused),
                        _ => Destination::New,
                    }
                }));
            }
            if bytes >= limits::PAGE_BYTES {
                break;
            }
        }
        Ok(destinations)
    }

    /// An admin needs only a case's spelling, which never changes.
    fn cached_destination(&self, draft: &Draft) -> Option<Destination> {
        if draft.actor.role != Role::Admin {
            return None;
        }
        let case = self.case_spellings().lock().get(&draft.case)?.clone();
        Some(Destination::Existing {
            case,
            condition: None,
        })
    }

    fn destination(&self, draft: &Draft, raw: &Bytes) -> Result<Destination> {
        let CaseHead { case, groups } = stored::decode(raw)?;
        if !draft.actor.may_see(&groups) {
            return Err(no_such_case());
        }
        if draft.actor.role != Role::Admin {
            let unchanged = Write::check(keys::case(&draft.case), Expect::Value(raw.clone()));
            return Ok(Destination::Existing {
                case,
                condition: Some(unchanged),
            });
        }
        let mut spellings = self.case_spellings().lock();
        if spellings.len() >= SPELLINGS_KEPT {
            spellings.clear();
        }
        spellings.insert(draft.case.clone(), case.clone());
        Ok(Destination::Existing {
            case,
            condition: None,
        })
    }
}
