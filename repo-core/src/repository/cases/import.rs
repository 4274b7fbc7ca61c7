//! Importing cases: each item applies what has changed at its source, and nothing else.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Action, Actor, BatchResults, CaseBatch, CaseId, CaseItem, CasePatch, CaseStatus, Error,
    ErrorKind, ItemOutcome, ItemResult, Record, Repository, Result, Role, StartedCase,
    kv::{Expect, Write},
    limits,
    model::{access::is_narrower, actor::normalize_groups, document::check_year, hold},
    repository::changes::case::CaseChange,
    storage::{keys, lifecycle::CURRENT_OR_TRASH, stored, stored::short_hash},
};

/// Their commits share syncs.
const AT_ONCE: usize = 64;

/// The start of 1901. Databases write a day in 1899 or 1900 for no date.
const EARLIEST_CLOSING: Timestamp = Timestamp::constant(-2_177_452_800, 0);

/// A hash of each part of an item as it was last sent. People may have changed the case since.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct CaseFingerprint {
    details: String,
    status: String,
    groups: String,
    retention: String,
    holds: String,
}

impl CaseFingerprint {
    /// A part that the item leaves out is no change, and keeps its hash from `last`.
    fn of(item: &CaseItem, last: &Self) -> Result<Self> {
        let mut new = last.clone();
        new.details = short_hash(&(&item.title, &item.attributes, item.created_at))?;
        if item.status.is_some() || item.closed_at.is_some() {
            new.status = short_hash(&(item.status, item.closed_at))?;
        }
        if !item.groups.is_empty() {
            new.groups = short_hash(&normalize_groups(&item.groups)?)?;
        }
        if item.retain_until.is_some() || item.retain_after_close.is_some() {
            new.retention = short_hash(&(item.retain_until, &item.retain_after_close))?;
        }
        if !item.holds.is_empty() {
            new.holds = short_hash(&item.holds)?;
        }
        Ok(new)
    }
}

/// One attempt to apply one item.
struct CaseImport<'a> {
    repository: &'a Repository,
    actor: &'a Actor,
    item: &'a CaseItem,
    change: CaseChange,
    now: Timestamp,
    /// The parts that were not applied.
    warnings: Vec<String>,
    /// The part in hand has a date that the actor may not set, so an admin's import must still apply it.
    is_date_left_out: bool,
}

impl Repository {
    /// Starts or updates each case in one commit of its own, with its groups, holds and retention.
    pub async fn import_cases(&self, actor: &Actor, batch: &CaseBatch) -> Result<BatchResults> {
        actor.require(Role::Writer)?;
        limits::check_batch(batch.items.len())?;
        if !batch.dry_run {
            self.stores().check_not_restoring().await?;
        }
        let mut imports = Vec::new();
        for item in &batch.items {
            imports.push(
                self.stores()
                    .retry(|| self.try_import_case(actor, batch, item)),
            );
        }
        let results = stream::iter(imports).buffered(AT_ONCE);
        let results = results.map(|result| result.unwrap_or_else(ItemResult::from));
        Ok(BatchResults {
            results: results.collect().await,
            case_ids: self.case_ids(),
        })
    }

    /// `None` if another change came between.
    async fn try_import_case(
        &self,
        actor: &Actor,
        batch: &CaseBatch,
        item: &CaseItem,
    ) -> Result<Option<ItemResult>> {
        let id: CaseId = item.case.parse()?;
        let change = self.begin_case_change(actor, &id, Action::Edited).await?;
        if change.after.is_erased() {
            return Ok(Some(ItemResult::new(ItemOutcome::Gone, None)));
        }
        let key = keys::case_import(&change.key);
        let raw = self.stores().kv.get(&key).await?;
        let last: CaseFingerprint = match &raw {
            Some(raw) if change.before.is_some() => stored::decode(raw)?,
            _ => CaseFingerprint::default(),
        };
        let mut fingerprint = CaseFingerprint::of(item, &last)?;
        if fingerprint == last {
            return Ok(Some(ItemResult::new(ItemOutcome::Unchanged, None)));
        }

        let mut import = CaseImport {
            repository: self,
            actor,
            item,
            change,
            now: self.now(),
            warnings: Vec::new(),
            is_date_left_out: false,
        };
        import
            .apply(&batch.columns, &last, &mut fingerprint)
            .await?;
        import.change.check(actor)?;
        let result = import.result();
        if batch.dry_run {
            return Ok(Some(result));
        }

        let mut change = import.change;
        if change
            .old()
            .is_some_and(|old| old.groups != change.after.groups)
        {
            self.access_changes().back_off(actor).await?;
        }
        let mut writes = match &change.before {
            Some(before) if change.is_empty() => vec![before.unchanged()],
            _ => self.case_change_writes(&actor.name, &mut change)?,
        };
        let unchanged = raw.map_or(Expect::Absent, Expect::Value);
        writes.push(Write::put(key, stored::encode(&fingerprint)?).expecting(unchanged));
        Ok(self.stores().commit(writes).await?.then_some(result))
    }
}

impl CaseImport<'_> {
    async fn apply(
        &mut self,
        columns: &[String],
        last: &CaseFingerprint,
        new: &mut CaseFingerprint,
    ) -> Result<()> {
        if new.details != last.details {
            self.apply_details(columns)?;
            if std::mem::take(&mut self.is_date_left_out) {
                new.details.clear();
            }
        }
        if new.groups != last.groups && !self.apply_groups(!last.groups.is_empty())? {
            new.groups.clear();
        }
        if new.status != last.status {
            self.apply_status().await?;
            if self.is_date_left_out {
                new.status.clear();
            }
        }
        if new.retention != last.retention {
            self.apply_retention()?;
        }
        if new.holds != last.holds {
            let holds = self
                .repository
                .imported_holds(self.actor, &self.item.holds)?;
            let placed = hold::place_missing(&mut self.change.after.holds, &holds)?;
            self.change.reason = placed.map(|reasons| format!("hold: {reasons}"));
        }
        Ok(())
    }

    fn apply_details(&mut self, columns: &[String]) -> Result<()> {
        let removed = columns.iter().map(|name| (name.clone(), None));
        let attributes = self.item.attributes.clone().into_iter();
        let set = attributes.map(|(name, value)| (name, Some(value)));
        let patch = CasePatch {
            title: self.item.title.clone().map(Some),
            attributes: Some(Some(removed.chain(set).collect())),
            ..CasePatch::default()
        };
        patch.apply(&mut self.change.after, self.now)?;

        if let Some(created_at) = self.item.created_at
            && created_at != self.change.after.created_at
        {
            check_year("created_at", created_at)?;
            if self.may_redate("created_at") {
                self.change.after.created_at = created_at;
            }
        }
        Ok(())
    }

    /// False if they were left out, since they could undo what an admin has set here.
    fn apply_groups(&mut self, were_sent_before: bool) -> Result<bool> {
        let wanted = normalize_groups(&self.item.groups)?;
        let case = &mut self.change.after;
        if were_sent_before || is_narrower(&wanted, &case.groups) || case.revision == 1 {
            case.groups = wanted;
            return Ok(true);
        }
        let warning = "its groups were not applied, since they would show the case to more people; to apply them, edit the case";
        self.warnings.push(warning.to_owned());
        Ok(false)
    }

    async fn apply_status(&mut self) -> Result<()> {
        let status = self.item.status.unwrap_or(CaseStatus::Closed);
        match (status, self.item.closed_at) {
            (CaseStatus::Closed, Some(closed_at)) => self.set_closed_at(closed_at).await?,
            (CaseStatus::Closed, None) if self.change.after.closed_at.is_none() => {
                let warning =
                    "it is closed and has no closed_at, so its retention counts from today";
                self.warnings.push(warning.to_owned());
            }
            (CaseStatus::Open, Some(_)) => {
                let warning = "it is open, so its closed_at was left out";
                self.warnings.push(warning.to_owned());
            }
            _ => {}
        }
        let patch = CasePatch {
            status: Some(status),
            ..CasePatch::default()
        };
        patch.apply(&mut self.change.after, self.now)
    }

    async fn set_closed_at(&mut self, closed_at: Timestamp) -> Result<()> {
        check_year("closed_at", closed_at)?;
        if closed_at > self.now {
            return Err(Error::invalid(format!(
                "closed_at is {closed_at:.0}, which is still to come; correct it"
            )));
        }
        // A date with no time is the start of its day.
        let is_before =
            |created_at| closed_at.duration_until(created_at) > SignedDuration::from_hours(24);
        if closed_at < EARLIEST_CLOSING || self.item.created_at.is_some_and(is_before) {
            return Err(Error::invalid(format!(
                "closed_at is {closed_at:.0}, which is before the case began; correct it, or leave it empty if it stands for no date"
            )));
        }
        if self.change.after.closed_at == Some(closed_at) || !self.may_redate("closed_at") {
            return Ok(());
        }
        let case = &self.change.after;
        let known = case.closed_at.max(case.last_closed_at);
        if let Some(later) = known.filter(|known| *known > closed_at)
            && self.has_retention_from(later).await?
        {
            self.change.after.closed_at = Some(later);
            self.warnings.push(format!(
                "it stays closed as of {later:.0}, since an earlier date would shorten retention that applies"
            ));
            return Ok(());
        }
        self.change.after.closed_at = Some(closed_at);
        Ok(())
    }

    /// Whether the case's retention, a rule's or a document's own may count from its closing at this time.
    async fn has_retention_from(&self, closed_at: Timestamp) -> Result<bool> {
        if self.change.after.period_end(closed_at) > Some(self.now)
            || self.repository.schedule().await?.counts_from_closing()
        {
            return Ok(true);
        }
        for lifecycle in CURRENT_OR_TRASH {
            let scan = lifecycle.scan(&self.change.key, None, AT_ONCE);
            let mut items = self.repository.stores().items(scan);
            while let Some(item) = items.try_next().await? {
                if Record::decode(&item.value)?
                    .document
                    .retain_after_close
                    .is_some()
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn apply_retention(&mut self) -> Result<()> {
        let until = CasePatch {
            retain_until: self.item.retain_until.map(Some),
            ..CasePatch::default()
        };
        let after_close = CasePatch {
            retain_after_close: self.item.retain_after_close.clone().map(Some),
            ..CasePatch::default()
        };
        for patch in [until, after_close] {
            let mut case = self.change.after.clone();
            match patch.apply(&mut case, self.now) {
                Ok(()) => self.change.after = case,
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    self.warnings
                        .push(format!("it keeps the retention that it has: {error}"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Retention counts from these dates, so only an admin may change those of a case that is there.
    fn may_redate(&mut self, field: &str) -> bool {
        let may = self.change.before.is_none() || self.actor.role == Role::Admin;
        if !may {
            self.is_date_left_out = true;
            self.warnings.push(format!(
                "its {field} was left out, since only an admin may change that of a case which exists"
            ));
        }
        may
    }

    fn result(&self) -> ItemResult {
        let outcome = match self.change.before {
            None => ItemOutcome::Created,
            Some(_) if self.change.is_empty() => ItemOutcome::Unchanged,
            Some(_) => ItemOutcome::Updated,
        };
        let started = StartedCase::with_groups(&self.change.after.groups);
        ItemResult {
            warning: (!self.warnings.is_empty()).then(|| self.warnings.join("; ")),
            started_case: (outcome == ItemOutcome::Created).then_some(started),
            ..ItemResult::new(outcome, None)
        }
    }
}
