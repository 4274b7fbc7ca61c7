//! The one path of every change to a case's own record.

use jiff::Timestamp;

use crate::{
    Action, Actor, AuditEvent, Case, CaseId, CaseKey, Repository, Result, Role,
    kv::{Expect, Write},
    model::field::{ChangedField, role_to_change},
    repository::{
        access::{cases::LoadedCase, not_found::no_such_case},
        protection::retained::Retained,
    },
    storage::{keys, stored},
    system::access_changes::pending::AccessScope,
};

/// One change to a case, from what to what.
pub(crate) struct CaseChange {
    pub action: Action,
    pub key: CaseKey,
    /// `None` if the change starts the case.
    pub before: Option<LoadedCase>,
    pub after: Case,
    /// A hold's.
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
    fn new(action: Action, before: LoadedCase) -> Self {
        Self {
            action,
            key: before.key.clone(),
            after: before.record.clone(),
            before: Some(before),
            reason: None,
        }
    }

    fn fields(&self) -> Vec<ChangedField> {
        match &self.before {
            Some(before) => ChangedField::of_case(&before.record, &self.after),
            None => {
                let blank = Case::new(self.after.case.clone(), self.after.created_at);
                ChangedField::of_case(&blank, &self.after)
            }
        }
    }

    /// The case's record and its entry in the directory.
    pub fn record_writes(&self) -> Result<[Write; 2]> {
        let expect = match &self.before {
            Some(before) => Expect::Value(before.raw.clone()),
            None => Expect::Absent,
        };
        Ok([
            Write::put(keys::case(&self.key), stored::encode(&self.after)?).expecting(expect),
            Write::put(
                keys::directory_entry(&self.key),
                stored::encode(&self.after.summary())?,
            ),
        ])
    }

    /// For the audit event: the groups and retention that the change left, if it touched them.
    fn describe(&self, fields: &[ChangedField]) -> Option<String> {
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
        (!parts.is_empty()).then(|| parts.join("; "))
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
            let mut change = match self.find_case(actor, id).await? {
                Some(loaded) => CaseChange::new(action, loaded),
                None if action == Action::Edited => {
                    CaseChange::start(self.case_key(id), id, self.now())
                }
                None => return Err(no_such_case()),
            };
            rule(&mut change)?;

            let fields = change.fields();
            if change.action == Action::Edited && fields.is_empty() {
                return Ok(Some(change.after));
            }
            actor.require(role_to_change(&fields))?;
            if change.before.is_some() {
                change.after.revision = stored::next(change.after.revision)?;
            }
            let writes = self.case_change_writes(actor, &change)?;
            Ok(self.stores().commit(writes).await?.then_some(change.after))
        };
        self.stores().retry(attempt).await
    }

    /// All that commits with a change to a case. It checks no role.
    pub(crate) fn case_change_writes(
        &self,
        actor: &Actor,
        change: &CaseChange,
    ) -> Result<Vec<Write>> {
        let CaseChange {
            key, after: case, ..
        } = change;
        let fields = change.fields();
        let mut writes = Vec::from(change.record_writes()?);
        // No index holds anything of a new case.
        if fields.contains(&ChangedField::Groups) && change.before.is_some() {
            let scope = AccessScope::Case {
                case: key.clone(),
                revision: case.revision,
                cursor: None,
            };
            writes.push(self.access_changes().pending_write(scope)?);
        }
        if fields.iter().any(ChangedField::is_retention) {
            writes.push(Retained::case_write(&case.case, key)?);
        }

        let at = if change.before.is_some() {
            self.now()
        } else {
            case.created_at
        };
        let event = AuditEvent {
            revision: Some(case.revision),
            reason: change.reason.clone().or_else(|| change.describe(&fields)),
            changed: fields.iter().map(ChangedField::to_string).collect(),
            ..AuditEvent::new(at, &actor.name, change.action, &case.case)
        };
        writes.push(self.audit_write(key, &event)?);
        Ok(writes)
    }
}
