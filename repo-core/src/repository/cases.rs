//! Reading and editing a case's own record.

use super::{
    Action, AuditEvent, Repository,
    change::{check_revision, require_role_for},
    disposal,
    fences::Fence,
    fetch::no_such_case,
};
use crate::{
    Actor, Case, CaseId, CaseKey, CasePatch, Result, Role, keys,
    kv::{Expect, Write},
    stored,
};

/// What a change to a case did, for its audit event.
#[derive(Default)]
pub(super) struct CaseDeed {
    pub action: Action,
    pub changed: Vec<String>,
    pub reason: Option<String>,
    pub writes: Vec<Write>,
}

impl Repository {
    pub(super) fn case_writes(key: &CaseKey, case: &Case, expect: Expect) -> Result<[Write; 2]> {
        Ok([
            Write::put(keys::case(key), stored::encode(case)?).expecting(expect),
            Write::put(keys::directory_entry(key), stored::encode(&case.summary())?),
        ])
    }

    pub async fn case(&self, actor: &Actor, case: &CaseId) -> Result<Case> {
        Ok(self.load_case(actor, case).await?.case)
    }

    /// Edits a case, and brings it into being if it does not exist.
    pub async fn edit_case(
        &self,
        actor: &Actor,
        case: &CaseId,
        revision: Option<u64>,
        patch: &CasePatch,
    ) -> Result<Case> {
        if patch.groups.is_some() {
            self.wait_for_fences(actor).await?;
        }
        let key = self.case_key(case);
        let rule = |case: &mut Case, is_new: bool| {
            check_revision("case", if is_new { 0 } else { case.revision }, revision)?;
            let changed = patch.apply(case, self.environment().now())?;
            require_role_for(actor, &changed)?;
            let mut deed = CaseDeed {
                action: if is_new {
                    Action::Created
                } else {
                    Action::Edited
                },
                ..CaseDeed::default()
            };
            let mut outcomes = Vec::new();
            if changed.iter().any(|field| field == "groups") {
                // No index holds anything of a new case.
                if !is_new {
                    let revision = stored::next(case.revision)?;
                    deed.writes.push(self.fence_write(Fence::Case {
                        case: key.clone(),
                        revision,
                        cursor: None,
                    })?);
                }
                outcomes.push(describe_groups(&case.groups));
            }
            if changed.iter().any(|field| field.starts_with("retain_")) {
                deed.writes.push(disposal::register_case(&case.case, &key)?);
                outcomes.extend(case.retain_until.map(|end| format!("retained until {end}")));
                outcomes.extend(
                    case.period_in_words()
                        .map(|period| format!("retained {period} after closing")),
                );
            }
            let reason = (!outcomes.is_empty()).then(|| outcomes.join("; "));
            Ok((is_new || !changed.is_empty()).then_some(CaseDeed {
                changed,
                reason,
                ..deed
            }))
        };
        self.revise_case(actor, case, rule).await
    }

    /// `rule` is told if the case is new, and may refuse that.
    pub(super) async fn revise_case(
        &self,
        actor: &Actor,
        id: &CaseId,
        rule: impl Fn(&mut Case, bool) -> Result<Option<CaseDeed>>,
    ) -> Result<Case> {
        actor.require(Role::Writer)?;
        self.check_not_restoring().await?;
        let key = self.case_key(id);
        let mut attempt = 0;
        loop {
            let now = self.environment().now();
            let (mut case, expect) = match self.find_case(actor, id).await? {
                Some(loaded) => (loaded.case, Expect::Value(loaded.raw)),
                None => (Case::new(id.clone(), now), Expect::Absent),
            };
            let Some(CaseDeed {
                action,
                changed,
                reason,
                mut writes,
            }) = rule(&mut case, expect == Expect::Absent)?
            else {
                return Ok(case);
            };
            if expect != Expect::Absent {
                case.revision = stored::next(case.revision)?;
            }
            writes.extend(Self::case_writes(&key, &case, expect)?);
            writes.push(self.audit_write(
                &key,
                &AuditEvent {
                    changed,
                    reason,
                    revision: Some(case.revision),
                    ..AuditEvent::new(now, &actor.name, action, &case.case)
                },
            )?);
            if self.commit_one(writes).await? {
                return Ok(case);
            }
            self.contend(&mut attempt).await?;
        }
    }
}

/// For an audit event.
pub(super) fn describe_groups(groups: &[String]) -> String {
    format!(
        "groups: {}",
        if groups.is_empty() {
            "none".to_owned()
        } else {
            groups.join(", ")
        }
    )
}

pub(super) fn require_existing(is_new: bool) -> Result<()> {
    if is_new { Err(no_such_case()) } else { Ok(()) }
}
