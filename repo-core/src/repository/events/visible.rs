//! Which events of the log someone may see: those that the trails of their cases would show them.

use std::collections::{HashMap, hash_map::Entry};

use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    Actor, AuditEvent, CaseId, CaseKey, DocumentId, ErasureState, Repository, Result, Role,
    model::case::CaseHead,
    repository::{access::not_found::if_found, audit::ROWS_PER_LOOKUP, paging::budget::PageBudget},
    storage::{keys, lifecycle::CURRENT_OR_TRASH, stored},
};

const AT_ONCE: usize = 16;

/// Remembers what it has looked up, and so serves one page.
pub(super) struct Visibility<'a> {
    repository: &'a Repository,
    actor: &'a Actor,
    cases: HashMap<CaseKey, bool>,
    documents: HashMap<DocumentId, bool>,
}

impl<'a> Visibility<'a> {
    pub fn new(repository: &'a Repository, actor: &'a Actor) -> Self {
        Self {
            repository,
            actor,
            cases: HashMap::new(),
            documents: HashMap::new(),
        }
    }

    /// The events that the actor may see, without the IDs of cases that they may not.
    pub async fn keep_visible(
        &mut self,
        mut events: Vec<AuditEvent>,
        budget: &mut PageBudget,
    ) -> Result<Vec<AuditEvent>> {
        if self.actor.role == Role::Admin {
            return Ok(events);
        }
        let repository = self.repository;

        let cases = events
            .iter()
            .flat_map(|event| event.case.iter().chain(&event.from_case));
        let mut unknown: Vec<_> = cases.map(|case| repository.case_key(case)).collect();
        unknown.retain(|case| !self.cases.contains_key(case));
        unknown.sort();
        unknown.dedup();
        budget.pass_over(unknown.len() * ROWS_PER_LOOKUP / 4);
        let lookups: Vec<_> = unknown
            .into_iter()
            .map(|case| self.look_up_case(case))
            .collect();
        let found: Vec<_> = stream::iter(lookups)
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        self.cases.extend(found);
        for event in &mut events {
            for case in [&mut event.case, &mut event.from_case] {
                case.take_if(|case| self.cases.get(&repository.case_key(case)) != Some(&true));
            }
        }
        events.retain(|event| event.case.is_some() || event.from_case.is_some());

        let mut lookups = Vec::new();
        for event in &events {
            if let Some(id) = event.document
                && let Some(case) = event.case.as_ref().or(event.from_case.as_ref())
                && let Entry::Vacant(unknown) = self.documents.entry(id)
            {
                unknown.insert(false);
                lookups.push(sees_document(repository, self.actor, case, id, event));
            }
        }
        budget.pass_over(lookups.len() * ROWS_PER_LOOKUP);
        let found: Vec<_> = stream::iter(lookups)
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        self.documents.extend(found);
        events.retain(|event| {
            event
                .document
                .is_none_or(|id| self.documents.get(&id) == Some(&true))
        });
        Ok(events)
    }

    async fn look_up_case(&self, case: CaseKey) -> Result<(CaseKey, bool)> {
        let Some(value) = self
            .repository
            .stores()
            .read_surely(&keys::case(&case))
            .await?
        else {
            return Ok((case, false));
        };
        let head: CaseHead = stored::decode(&value)?;
        let is_seen = self.actor.may_see(&head.groups) && head.erasure != Some(ErasureState::Done);
        Ok((case, is_seen))
    }
}

async fn sees_document(
    repository: &Repository,
    actor: &Actor,
    case: &CaseId,
    id: DocumentId,
    event: &AuditEvent,
) -> Result<(DocumentId, bool)> {
    let load = async || if_found(repository.load(actor, case, id, CURRENT_OR_TRASH).await);
    if load().await?.is_some() {
        return Ok((id, true));
    }
    // An event can show before the rest of its commit, and the feed would never come back to it.
    let stores = repository.stores();
    if let Some(revision) = stores.revision_key(event)
        && stores.kv.is_shared()
        && stores.read_surely(&revision).await?.is_some()
    {
        return Ok((id, load().await?.is_some()));
    }
    Ok((id, false))
}
