//! The one path of every change to a case's own record.

use jiff::Timestamp;

use crate::{
    Action, Actor, AuditEvent, Case, CaseId, CaseKey, Error, ErrorKind, OutboxEntry, Queue,
    Repository, Result, Role,
    kv::{Expect, Write},
    model::field::{ChangedField, role_to_change},
    repository::{
        access::{cases::LoadedCase, not_found::no_such_case},
        protection::retained,
    },
    storage::{hold_register, keys, stored},
    system::{access_changes::pending::AccessScope, case_history::CaseEntry},
};

/// One change to a case, from what to what.
pub(crate) struct CaseChange {
    pub action: Action,
    pub key: CaseKey,
    /// `None` if the change starts the case.
    pub before: Option<LoadedCase>,
    pub after: Case,
    /// A hold's, or an erasure's.
    pub reason: Option<String>,
}

impl CaseChange {
    /// The start of a case that so far has nothing but its ID.
    pub fn start(key: CaseKey, id: &CaseId, now: Timestamp) -> Self {
        Self {
            action: Action::Created,
            key,
            before: None,
            after: Case::new(id.clone(), now),
            reason: None,
        }
    }

    /// A change that so far leaves the case as it is.
    pub fn new(action: Action, before: LoadedCase) -> Self {
        Self {
            action,
            key: before.key.clone(),
            after: before.record.clone(),
            before: Some(before),
            reason: None,
        }
    }

    /// The record as it was, if there was one.
    pub fn old(&self) -> Option<&Case> {
        self.before.as_ref().map(|before| &before.record)
    }

    pub fn is_empty(&self) -> bool {
        self.old() == Some(&self.after)
    }

    fn fields(&self) -> Vec<ChangedField> {
        match self.old() {
            Some(old) => ChangedField::of_case(old, &self.after),
            None => {
                let blank = Case::new(self.after.case.clone(), self.after.created_at);
                ChangedField::of_case(&blank, &self.after)
            }
        }
    }

    /// Refuses it for the actor's role, or for an erasure.
    pub fn check(&self, actor: &Actor) -> Result<()> {
        self.after.check_not_erased()?;
        let mut fields = self.fields();
        if self.before.is_none() && actor.role != Role::Admin {
            let is_foreign = |group: &&String| !actor.groups.contains(group);
            if let Some(group) = self.after.groups.iter().find(is_foreign) {
                let message = format!(
                    "you are not in the group {group:?}; start the case with groups of your own, or ask an admin"
                );
                return Err(Error::new(ErrorKind::Forbidden, message));
            }
            fields.retain(|field| *field != ChangedField::Groups);
        }
        actor.require(role_to_change(&fields))
    }

    /// For the audit event: the groups and retention that the change left, if it touched them.
    fn describe(&self, fields: &[ChangedField]) -> Vec<String> {
        let case = &self.after;
        let mut parts = Vec::new();
        if fields.contains(&ChangedField::Groups) {
            let groups = if case.groups.is_empty() {
                "none".to_owned()
            } else {
                case.groups.join(", ")
            };
            parts.push(format!("groups: {groups}"));
        }
        if fields.iter().any(ChangedField::is_retention) {
            if let Some(end) = case.retain_until {
                parts.push(format!("retained until {end}"));
            }
            if let Some(period) = case.period_in_words() {
                parts.push(format!("retained {period} after closing"));
            }
        }
        parts
    }
}

impl Repository {
    /// Lets `rule` change the case, and starts again if another change comes between. Only an edit
    /// starts a case that does not exist.
    pub(crate) async fn change_case(
        &self,
        actor: &Actor,
        id: &CaseId,
        action: Action,
        rule: impl Fn(&mut CaseChange) -> Result<()>,
    ) -> Result<Case> {
        actor.require(Role::Writer)?;
        self.stores().check_not_restoring().await?;
        let attempt = || async {
            let mut change = self.begin_case_change(actor, id, action).await?;
            rule(&mut change)?;
            change.check(actor)?;
            if change.is_empty() {
                return Ok(Some(change.after));
            }
            let writes = self.case_change_writes(&actor.name, &mut change)?;
            Ok(self.stores().commit(writes).await?.then_some(change.after))
        };
        self.stores().retry(attempt).await
    }

    pub(crate) async fn begin_case_change(
        &self,
        actor: &Actor,
        id: &CaseId,
        action: Action,
    ) -> Result<CaseChange> {
        match self.find_case(actor, id).await? {
            Some(loaded) => Ok(CaseChange::new(action, loaded)),
            None if action == Action::Edited => self.begin_case(actor, id),
            None => Err(no_such_case()),
        }
    }

    /// Gives a change its revision, and makes all that commits with it. It checks no role.
    pub(crate) fn case_change_writes(
        &self,
        by: &str,
        change: &mut CaseChange,
    ) -> Result<Vec<Write>> {
        if let Some(old) = change.old() {
            change.after.revision = stored::next(old.revision)?;
        }
        let key = &change.key;
        let case = &change.after;
        let fields = change.fields();
        let old_holds = change.old().map_or(&[][..], |old| &old.holds);

        let mut writes = self.case_record_writes(change)?;
        writes.extend(hold_register::case_writes(
            &case.case,
            key,
            old_holds,
            &case.holds,
        )?);
        if fields.iter().any(ChangedField::is_retention) {
            writes.push(retained::case_write(&case.case, key)?);
        }
        // No index holds anything of a new case.
        if change.before.is_some() && fields.contains(&ChangedField::Groups) {
            let scope = AccessScope::Case {
                case: key.clone(),
                revision: case.revision,
                cursor: None,
            };
            writes.push(self.access_changes().pending_write(scope)?);
        }
        if change.before.is_some() && (!fields.is_empty() || old_holds != case.holds) {
            let entry = OutboxEntry::of_case(key, case.revision);
            writes.push(self.outbox().entry_write(&Queue::Cases, &entry)?);
        }

        let mut reasons = change.describe(&fields);
        reasons.extend(change.reason.clone());
        // The names of an erased case's attributes go with it.
        let named = fields.iter().filter(|_| !case.is_erased());
        let event = AuditEvent {
            revision: Some(case.revision),
            reason: (!reasons.is_empty()).then(|| reasons.join("; ")),
            changed: named.map(ChangedField::to_string).collect(),
            ..AuditEvent::new(self.now(), by, change.action, &case.case)
        };
        writes.extend(self.case_history_writes(change, event)?);
        Ok(writes)
    }

    /// The revision's entry and its event, and the record as it was.
    fn case_history_writes(&self, change: &CaseChange, event: AuditEvent) -> Result<Vec<Write>> {
        let CaseChange { key, after, .. } = change;
        let entry = CaseEntry {
            revision: after.revision,
            at: event.at,
            action: event.action,
            proof: self.prove(event.at, Some(&stored::encode(after)?), &[])?,
        };
        let mut writes = self.stores().event_writes(entry.proof.add_to(event))?;
        let entry_key = keys::case_revision(key, after.revision);
        writes.push(Write::put(entry_key, stored::encode(&entry)?));
        if let Some(before) = &change.before
            && change.action != Action::Erased
        {
            let old_state = keys::old_state(&keys::case_revision(key, before.record.revision));
            writes.push(Write::put(old_state, before.raw.clone()));
        }
        Ok(writes)
    }

    /// The case's record, its entry in the directory, and the outbox entry that takes it to the indexes.
    pub(crate) fn case_record_writes(&self, change: &CaseChange) -> Result<Vec<Write>> {
        let CaseChange { key, after, .. } = change;
        let expect = match &change.before {
            Some(before) => Expect::Value(before.raw.clone()),
            None => Expect::Absent,
        };
        let entry = OutboxEntry::of_case(key, after.revision);
        Ok(vec![
            Write::put(keys::case(key), stored::encode(after)?).expecting(expect),
            Write::put(keys::directory_entry(key), stored::encode(&after.head())?),
            self.outbox().entry_write(&self.index_queue(), &entry)?,
        ])
    }
}
