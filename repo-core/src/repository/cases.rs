//! Reading and editing a case's own record, and the directory that lists cases by prefix.

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Action, AuditEvent, Repository,
    change::{check_revision, require_role_for},
    disposal,
    fences::Fence,
    fetch::no_such_case,
};
use crate::{
    Actor, Case, CaseId, CaseKey, CasePatch, CaseSummary, Error, Result, Role, cursor, keys,
    kv::{Expect, Write},
    limits, stored,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CaseList {
    pub cases: Vec<CaseSummary>,
    pub next: Option<String>,
}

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
        let key = self.case_key(case);
        let rule = |case: &mut Case, is_new: bool| {
            check_revision("case", if is_new { 0 } else { case.revision }, revision)?;
            let changed = patch.apply(case, self.environment().now())?;
            require_role_for(actor, &changed)?;
            let mut deed =
                CaseDeed { action: if is_new { Action::Created } else { Action::Edited }, ..CaseDeed::default() };
            let mut outcomes = Vec::new();
            if changed.iter().any(|field| field == "groups") {
                deed.writes.push(self.fence_write(Fence::Case {
                    case: key.clone(),
                    revision: if is_new { case.revision } else { stored::next(case.revision)? },
                    cursor: None,
                })?);
                outcomes.push(format!(
                    "groups: {}",
                    if case.groups.is_empty() { "none".to_owned() } else { case.groups.join(", ") }
                ));
            }
            if changed.iter().any(|field| field.starts_with("retain_")) {
                deed.writes.push(disposal::register_case(&case.case, &key)?);
                outcomes.extend(case.retain_until.map(|end| format!("retained until {end}")));
                outcomes
                    .extend(case.retain_after_close.as_ref().map(|period| format!("retained {period} after closing")));
            }
            let reason = (!outcomes.is_empty()).then(|| outcomes.join("; "));
            Ok((is_new || !changed.is_empty()).then_some(CaseDeed { changed, reason, ..deed }))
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
        let (key, mut attempt) = (self.case_key(id), 0);
        loop {
            let now = self.environment().now();
            let (mut case, expect) = match self.find_case(actor, id).await? {
                Some(loaded) => (loaded.case, Expect::Value(loaded.raw)),
                None => (Case::new(id.clone(), now), Expect::Absent),
            };
            let Some(CaseDeed { action, changed, reason, mut writes }) = rule(&mut case, expect == Expect::Absent)?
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

    /// Cases whose IDs begin with `prefix`, in key order.
    pub async fn list_cases(
        &self,
        actor: &Actor,
        prefix: &str,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<CaseList> {
        actor.require(Role::Reader)?;
        limits::check_page(limit)?;
        if prefix.len() > limits::CASE_ID_BYTES {
            return Err(Error::invalid(format!(
                "the prefix is longer than a case ID can be; shorten it to {} bytes",
                limits::CASE_ID_BYTES
            )));
        }
        let prefix = self.case_ids().normalize(prefix.trim_start());
        let scope = format!("cases {prefix}");
        let mut after = cursor::decode::<String>(&scope, cursor)?.map(String::into_bytes);
        let (mut cases, mut step) = (Vec::<CaseSummary>::new(), limit + 1);
        // Hidden cases are passed over here, so that a page is full and no cursor names one.
        loop {
            let scans = (0..keys::DIRECTORY_SHARDS).map(|shard| {
                let scan = keys::directory(shard).scan(step).with_prefix(prefix.as_bytes());
                self.scan_fully(after.iter().fold(scan, |scan, after| scan.after(after.clone())))
            });
            let mut items: Vec<_> = try_join_all(scans).await?.into_iter().flatten().collect();
            items.sort_unstable_by(|a, b| a.key.sort.cmp(&b.key.sort));
            let is_last = items.len() < step;
            for item in items.into_iter().take(step) {
                let summary: CaseSummary = stored::decode(&item.value)?;
                after = Some(item.key.sort);
                match cases.last().filter(|_| cases.len() == limit) {
                    _ if !actor.may_see(&summary.groups) => {}
                    Some(last) => {
                        return Ok(CaseList { next: Some(cursor::encode(&scope, &self.case_key(&last.case))?), cases });
                    }
                    None => cases.push(summary),
                }
            }
            if is_last {
                return Ok(CaseList { cases, next: None });
            }
            step = (step * 4).min(limits::PAGE_ITEMS + 1);
        }
    }
}

pub(super) fn require_existing(is_new: bool) -> Result<()> {
    if is_new { Err(no_such_case()) } else { Ok(()) }
}
