//! Adding, listing and ending the rules of the retention schedule. `model/schedule.rs` says what they mean.

use std::time::Duration;

use crate::{
    Action, Actor, AuditEvent, CaseId, DocumentId, Error, NewRetentionRule, Repository, Result,
    Retention, RetentionRule, Role, Row, Trigger,
    kv::Write,
    limits,
    model::{
        case_id::fold_case,
        period,
        schedule::{Cover, Schedule},
    },
    query::{Dialect, FieldGroup, Filter, Query},
    storage::{lifecycle::CURRENT_OR_TRASH, stored, tables::SCHEDULE},
};

const RULES_ROW: &str = "rules";

/// A mistake can be taken back for this long. After that, people rely on the rule.
const WITHDRAWABLE_FOR: Duration = Duration::from_secs(24 * 3600);

fn position(rules: &[RetentionRule], name: &str) -> Option<usize> {
    let name = fold_case(name.trim());
    rules
        .iter()
        .position(|rule| !rule.is_withdrawn && fold_case(&rule.name) == name)
}

fn no_such_rule(name: &str) -> Error {
    Error::not_found(format!(
        "there is no retention rule named {name:?}; `casestore retention list` shows them"
    ))
}

/// A rule must see only what an edit of the document changes, since only then can the edit keep its retention.
fn check_query(query: &str, filter: &Filter) -> Result<()> {
    if query.trim().is_empty() || *filter == Filter::NOTHING {
        return Err(Error::invalid(
            "the rule's query selects nothing; write one like type:invoice, or * for all documents",
        ));
    }
    let names_group = [FieldGroup::Case, FieldGroup::Protection, FieldGroup::Text]
        .into_iter()
        .any(|group| filter.names(group));
    if names_group || filter.names_built_in("modified_at") || filter.names_built_in("modified_by") {
        return Err(Error::invalid(
            "a rule cannot go by its case's fields, its text, its groups, holds or retention, or its last change, since those change \
             without an edit of the document; use its attributes, name or folder, or a prefix such as case:AUTO-*",
        ));
    }
    Ok(())
}

impl Repository {
    /// Every rule, the retired and withdrawn ones included, in the order in which they were added.
    pub async fn retention_rules(&self, actor: &Actor) -> Result<Vec<RetentionRule>> {
        // A rule's query may name a case that is hidden from anyone else.
        actor.require(Role::Admin)?;
        let row = self.rules_row().await?;
        Ok(row.map(|row| row.value).unwrap_or_default())
    }

    /// The rules that cover a document, with when each ends. Its own retention and its case's are in their records.
    pub async fn retention(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
    ) -> Result<Vec<Retention>> {
        let loaded = self.load(actor, case, id, CURRENT_OR_TRASH).await?;
        let schedule = self.schedule().await?;
        let covers = schedule.covers(&loaded.case.record, &loaded.record.document);
        Ok(covers.iter().map(Cover::to_retention).collect())
    }

    /// Adds a rule, which at once covers all the documents that match. Adding the same again changes nothing.
    pub async fn add_retention_rule(
        &self,
        actor: &Actor,
        name: &str,
        new: &NewRetentionRule,
    ) -> Result<RetentionRule> {
        actor.require(Role::Admin)?;
        limits::check_line("the rule's name", name, limits::LABEL_BYTES)?;
        if let Trigger::Attribute(attribute) = &new.trigger {
            limits::check_line("the attribute's name", attribute, limits::LABEL_BYTES)?;
        }
        let query = Query::parse_strictly(&new.query, &Dialect::stored(self.case_ids()))?;
        check_query(&new.query, &query.filter)?;
        let rule = RetentionRule {
            name: name.trim().to_owned(),
            query: new.query.trim().to_owned(),
            trigger: new.trigger.clone(),
            period: period::normalize(&new.period)?,
            added_at: self.now(),
            added_by: actor.name.clone(),
            retired_at: None,
            retired_by: None,
            is_withdrawn: false,
            is_literal: false,
        };
        let add = |rules: &mut Vec<RetentionRule>| {
            let Some(position) = position(rules, name) else {
                rules.push(rule.clone());
                return check_size(rules).map(|()| rule.clone());
            };
            let known = &rules[position];
            let is_same = (&known.query, &known.trigger, &known.period)
                == (&rule.query, &rule.trigger, &rule.period);
            if is_same && known.retired_at.is_none() {
                return Ok(known.clone());
            }
            Err(Error::conflict(format!(
                "there is already a rule named {:?}, and a rule never changes; withdraw that within 24 hours of its adding, or else add this one under another name and retire that",
                known.name
            )))
        };
        self.change_rules(actor, Action::RuleAdded, add).await
    }

    /// Ends a rule for documents that are created from now on. It goes on covering the earlier ones.
    pub async fn retire_retention_rule(&self, actor: &Actor, name: &str) -> Result<RetentionRule> {
        actor.require(Role::Admin)?;
        let retire = |rules: &mut Vec<RetentionRule>| {
            let position = position(rules, name).ok_or_else(|| no_such_rule(name))?;
            let rule = &mut rules[position];
            rule.retired_at.get_or_insert(self.now());
            rule.retired_by.get_or_insert_with(|| actor.name.clone());
            Ok(rule.clone())
        };
        self.change_rules(actor, Action::RuleRetired, retire).await
    }

    /// Takes back a rule that was added by mistake, within a day. Its name is free again.
    pub async fn withdraw_retention_rule(
        &self,
        actor: &Actor,
        name: &str,
    ) -> Result<RetentionRule> {
        actor.require(Role::Admin)?;
        let withdraw = |rules: &mut Vec<RetentionRule>| {
            let position = position(rules, name).ok_or_else(|| no_such_rule(name))?;
            if self.environment().since(rules[position].added_at) > WITHDRAWABLE_FOR {
                return Err(Error::conflict(
                    "a rule can be withdrawn only in its first 24 hours, since retention that applies is never removed; retire it instead",
                ));
            }
            let rule = &mut rules[position];
            rule.is_withdrawn = true;
            rule.retired_at = Some(self.now());
            rule.retired_by = Some(actor.name.clone());
            Ok(rule.clone())
        };
        self.change_rules(actor, Action::RuleWithdrawn, withdraw)
            .await
    }

    pub(crate) async fn schedule(&self) -> Result<Schedule> {
        Ok(self.schedule_with_condition().await?.0)
    }

    /// The condition holds while the rules are as they were read.
    pub(crate) async fn schedule_with_condition(&self) -> Result<(Schedule, Write)> {
        Ok(match self.rules_row().await? {
            Some(row) => {
                let unchanged = SCHEDULE.unchanged(&row);
                (Schedule::new(row.value, self.case_ids())?, unchanged)
            }
            None => (Schedule::default(), SCHEDULE.absent(RULES_ROW)),
        })
    }

    async fn rules_row(&self) -> Result<Option<Row<Vec<RetentionRule>>>> {
        self.control().row(&SCHEDULE, RULES_ROW).await
    }

    async fn change_rules(
        &self,
        actor: &Actor,
        action: Action,
        change: impl Fn(&mut Vec<RetentionRule>) -> Result<RetentionRule>,
    ) -> Result<RetentionRule> {
        let attempt = || async {
            let row = self.rules_row().await?;
            let mut rules = row
                .as_ref()
                .map(|row| row.value.clone())
                .unwrap_or_default();
            let rule = change(&mut rules)?;
            let mut writes = vec![SCHEDULE.replace(RULES_ROW, row.as_ref(), &rules)?];
            if row.as_ref().is_none_or(|row| row.value != rules) {
                let subject = format!("{}: {}, until {}", rule.name, rule.query, rule.terms());
                let event = AuditEvent::of_repository(self.now(), &actor.name, action, &subject);
                writes.extend(self.stores().event_writes(event)?);
            }
            Ok(self.stores().commit(writes).await?.then_some(rule))
        };
        self.stores().retry(attempt).await
    }
}

fn check_size(rules: &[RetentionRule]) -> Result<()> {
    if rules.len() > limits::RETENTION_RULES
        || stored::to_json(&rules)?.len() > limits::SCHEDULE_BYTES
    {
        return Err(Error::too_large(format!(
            "the schedule takes at most {} rules and {} bytes; let one rule cover several types, as in type:(invoice OR receipt)",
            limits::RETENTION_RULES,
            limits::SCHEDULE_BYTES
        )));
    }
    Ok(())
}
