//! Finding a case for someone. Every operation on a case starts here.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;

use super::not_found::no_such_case;
use crate::{
    Actor, Case, CaseId, CaseKey, Repository, Result, Role,
    kv::{Expect, Write},
    model::{
        access::{AccessByCase, CaseAccess},
        case::CaseHead,
    },
    storage::{keys, stored},
};

/// A case, with the bytes that a commit can expect to find.
#[derive(Clone)]
pub(crate) struct LoadedCase {
    pub key: CaseKey,
    pub record: Case,
    pub raw: Bytes,
}

impl LoadedCase {
    pub fn decode(key: CaseKey, raw: Bytes) -> Result<Self> {
        Ok(Self {
            key,
            record: stored::decode(&raw)?,
            raw,
        })
    }

    /// Makes what was read from the case a condition of a commit.
    pub fn unchanged(&self) -> Write {
        Write::check(keys::case(&self.key), Expect::Value(self.raw.clone()))
    }

    /// The same, if the actor's access rests on the case's groups. An admin's does not.
    pub fn access_condition(&self, actor: &Actor) -> Option<Write> {
        (actor.role != Role::Admin).then(|| self.unchanged())
    }
}

impl Repository {
    /// `None` means that it does not exist yet, and a case that is hidden is an error that looks the same.
    /// It may be erased.
    pub(crate) async fn find_case(
        &self,
        actor: &Actor,
        case: &CaseId,
    ) -> Result<Option<LoadedCase>> {
        actor.require(Role::Reader)?;
        let key = self.case_key(case);
        let Some(raw) = self.stores().read(&keys::case(&key)).await? else {
            return Ok(None);
        };
        let case = LoadedCase::decode(key, raw)?;
        if !actor.may_see(&case.record.groups) {
            return Err(no_such_case());
        }
        Ok(Some(case))
    }

    pub(crate) async fn load_case(&self, actor: &Actor, case: &CaseId) -> Result<LoadedCase> {
        let found = self.find_case(actor, case).await?;
        found
            .filter(|found| !found.record.is_erased())
            .ok_or_else(no_such_case)
    }

    /// Only an admin finds what is left of an erased case.
    pub(crate) async fn load_case_or_tombstone(
        &self,
        actor: &Actor,
        case: &CaseId,
    ) -> Result<LoadedCase> {
        let found = self.find_case(actor, case).await?;
        found
            .filter(|found| actor.role == Role::Admin || !found.record.is_erased())
            .ok_or_else(no_such_case)
    }

    /// For listings. `None` if the case is hidden or does not exist. An admin needs no read.
    pub(crate) async fn access_for_listing<'a>(
        &self,
        actor: &'a Actor,
        case: &CaseKey,
    ) -> Result<Option<CaseAccess<'a>>> {
        if actor.role == Role::Admin {
            return Ok(Some(CaseAccess::new(actor, &[])));
        }
        // The directory says the same and is far denser in a cache, but it has few partitions.
        let key = if self.store_abilities().serves_hot_partitions {
            keys::directory_entry(case)
        } else {
            keys::case(case)
        };
        let Some(raw) = self.stores().read(&key).await? else {
            return Ok(None);
        };
        let access = CaseAccess::new(actor, &stored::decode::<CaseHead>(&raw)?.groups);
        Ok(access.sees_case().then_some(access))
    }

    /// An admin needs no read.
    pub(crate) async fn access_by_case<'a>(
        &self,
        actor: &'a Actor,
        cases: BTreeSet<CaseKey>,
    ) -> Result<AccessByCase<'a>> {
        let mut hidden = HashSet::new();
        if actor.role != Role::Admin {
            let keys: Vec<_> = cases.iter().map(keys::case).collect();
            let may_see =
                |_, raw: Bytes| Ok(actor.may_see(&stored::decode::<CaseHead>(&raw)?.groups));
            let are_visible = self.stores().read_each(&keys, may_see).await?;
            for (case, is_visible) in cases.into_iter().zip(are_visible) {
                if is_visible == Some(false) {
                    hidden.insert(case);
                }
            }
        }
        Ok(AccessByCase { actor, hidden })
    }
}
