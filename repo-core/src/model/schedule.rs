//! What a retention schedule means for a document, and the retention that it keeps through a change.

use jiff::Timestamp;

use super::period;
use crate::{
    Case, CaseIds, Document, Result, Retention, RetentionRule, Role, Trigger,
    query::{Dialect, Field, Filter, Searchable, end_of_date},
};

/// The rules, with their queries parsed.
#[derive(Default)]
pub(crate) struct Schedule {
    rules: Vec<(RetentionRule, Filter)>,
    case_ids: CaseIds,
}

/// One rule, as it applies to one document.
pub(crate) struct Cover<'a> {
    pub rule: &'a RetentionRule,
    /// `None` until the rule's trigger has happened.
    pub start: Option<Timestamp>,
}

impl Cover<'_> {
    pub fn end(&self) -> Timestamp {
        period::end(self.start, &self.rule.period)
    }

    pub fn to_retention(&self) -> Retention {
        Retention {
            rule: self.rule.name.clone(),
            terms: self.rule.terms(),
            until: self.start.map(|_| self.end()),
        }
    }

    /// Whether this, the cover after a change, keeps the document as long as the one before did.
    fn continues(&self, before: &Self, role: Role, now: Timestamp) -> bool {
        if self.rule.name != before.rule.name {
            return false;
        }
        match (before.start, self.start) {
            (None, None) => true,
            // A first date far enough in the past would free the document at once.
            (None, Some(start)) => start >= now || role == Role::Admin,
            // A date that is taken away could later be put back as an earlier one.
            (Some(_), None) => false,
            (Some(old), Some(new)) => new >= old,
        }
    }
}

impl Schedule {
    pub fn new(rules: Vec<RetentionRule>, case_ids: CaseIds) -> Result<Self> {
        let mut parsed = Vec::with_capacity(rules.len());
        for rule in rules.into_iter().filter(|rule| !rule.is_withdrawn) {
            let mut dialect = Dialect::stored(case_ids);
            if rule.is_literal {
                dialect = dialect.literal();
            }
            let filter = Filter::parse_in(&rule.query, &dialect)?;
            parsed.push((rule, filter));
        }
        Ok(Self {
            rules: parsed,
            case_ids,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn counts_from_closing(&self) -> bool {
        let mut rules = self.rules.iter();
        rules.any(|(rule, _)| rule.trigger == Trigger::CaseClosed)
    }

    /// Every rule that matches the document, whether or not its period has ended.
    pub fn covers(&self, case: &Case, document: &Document) -> Vec<Cover<'_>> {
        if self.is_empty() {
            return Vec::new();
        }
        let searchable = Searchable::of(document, self.case_ids);
        let mut covers = Vec::new();
        for (rule, filter) in &self.rules {
            let is_in_force = rule.retired_at.is_none_or(|at| document.created_at <= at);
            if is_in_force && filter.matches(&searchable) {
                let start = match &rule.trigger {
                    Trigger::Created => Some(document.created_at),
                    Trigger::CaseClosed => case.closed_at,
                    Trigger::Attribute(name) => latest_date(document, name),
                };
                covers.push(Cover { rule, start });
            }
        }
        covers
    }

    pub fn longest_cover(&self, case: &Case, document: &Document) -> Option<Cover<'_>> {
        let covers = self.covers(case, document);
        covers.into_iter().max_by_key(Cover::end)
    }

    /// Writes into `after` whatever retention an edit would take from it.
    pub fn keep_through_edit(
        &self,
        case: &Case,
        before: &Document,
        after: &mut Document,
        role: Role,
        now: Timestamp,
    ) {
        let remaining = self.covers(case, after);
        for cover in self.covers(case, before) {
            let continues = |later: &Cover<'_>| later.continues(&cover, role, now);
            if !remaining.iter().any(continues) {
                keep_cover(after, &cover, now);
            }
        }
    }

    /// Writes into `after` all the retention that it had in the case that it leaves.
    pub fn keep_through_move(
        &self,
        from: &Case,
        before: &Document,
        after: &mut Document,
        now: Timestamp,
    ) {
        for cover in self.covers(from, before) {
            keep_cover(after, &cover, now);
        }
        if let Some(end) = from.retain_until {
            keep_until(after, end, now);
        }
        let periods = [&from.retain_after_close, &before.retain_after_close];
        for period in periods.into_iter().flatten() {
            keep_after_close(after, from.closed_at, period, now);
        }
    }
}

fn latest_date(document: &Document, attribute: &str) -> Option<Timestamp> {
    let wanted = Field::attribute(attribute);
    document
        .attributes
        .iter()
        .filter(|(name, _)| Field::attribute(name) == wanted)
        .flat_map(|(_, value)| value.scalars())
        .filter_map(|scalar| end_of_date(scalar.as_str()))
        .max()
}

fn keep_cover(document: &mut Document, cover: &Cover<'_>, now: Timestamp) {
    let period = &cover.rule.period;
    if cover.rule.trigger == Trigger::CaseClosed {
        keep_after_close(document, cover.start, period, now);
    } else {
        keep_until(
            document,
            period::end(cover.start.or(Some(now)), period),
            now,
        );
    }
}

/// The case that it is in later may have closed long ago, so the period is also counted from now.
fn keep_after_close(
    document: &mut Document,
    closed_at: Option<Timestamp>,
    period: &str,
    now: Timestamp,
) {
    keep_until(document, period::end(closed_at.or(Some(now)), period), now);
    if closed_at.is_none() {
        period::lengthen(&mut document.retain_after_close, period, now);
    }
}

fn keep_until(document: &mut Document, end: Timestamp, now: Timestamp) {
    if end > now {
        document.retain_until = document.retain_until.max(Some(end));
    }
}
