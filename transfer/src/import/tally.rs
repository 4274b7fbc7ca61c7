//! Accounting for each row or file of an import once it has its outcome.

use std::collections::HashSet;

use casestore_core::{CaseIds, CaseKey, Error, ItemOutcome, Result, StartedCase};

use super::{
    identity::Identity,
    rejects::Rejects,
    report::{Event, Summary},
    task::{Elsewhere, Origin, Outcome, Task},
};

pub(super) struct Tally<'a> {
    pub summary: Summary,
    pub rejects: Option<Rejects>,
    /// Documents with a rejected version, whose later ones must wait.
    pub rejected_histories: HashSet<Identity>,
    /// Those whose own rows were rejected.
    pub rejected_cases: HashSet<CaseKey>,
    /// In a dry run, every row of a new case says that it would start it.
    pub started_cases: HashSet<Identity>,
    /// Named with each line, if it is not the file that the caller gave.
    pub file: Option<&'static str>,
    case_ids: CaseIds,
    report: &'a mut dyn FnMut(Event<'_>),
}

impl<'a> Tally<'a> {
    pub fn new(dry_run: bool, case_ids: CaseIds, report: &'a mut dyn FnMut(Event<'_>)) -> Self {
        Self {
            summary: Summary {
                dry_run,
                ..Summary::default()
            },
            rejects: None,
            rejected_histories: HashSet::new(),
            rejected_cases: HashSet::new(),
            started_cases: HashSet::new(),
            file: None,
            case_ids,
            report,
        }
    }

    pub fn warn(&mut self, place: &str, reason: &str) {
        (self.report)(Event::Warning { place, reason });
    }

    pub fn add_batch(&mut self, tasks: Vec<Task>) -> Result<()> {
        for task in tasks {
            self.report_on(&task)?;
            self.count_case(&task);
            self.count(&task)?;
        }
        (self.report)(Event::Progress(&self.summary));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Summary> {
        if let Some(rejects) = self.rejects {
            self.summary.reject_file = rejects.finish()?;
        }
        Ok(self.summary)
    }

    fn place(&self, task: &Task) -> String {
        match (&task.origin, self.file) {
            (Origin::File(path), _) => path.clone(),
            (Origin::Row { row, .. }, None) => format!("line {}", row.line),
            (Origin::Row { row, .. }, Some(file)) => format!("line {} of {file}", row.line),
        }
    }

    fn case_key(&self, task: &Task) -> Option<CaseKey> {
        Some(self.case_ids.key(&task.case_id().parse().ok()?))
    }

    /// Reports a task if it needs attention, and keeps it if it was rejected.
    fn report_on(&mut self, task: &Task) -> Result<()> {
        for warning in &task.warnings {
            self.warn(&self.place(task), warning);
        }
        match &task.outcome {
            Some(Outcome::Skipped(reason)) => {
                let place = &self.place(task);
                (self.report)(Event::Skipped { place, reason });
            }
            Some(Outcome::Rejected(reason)) => {
                let place = &self.place(task);
                let is_kept = self.rejects.as_ref().is_some_and(Rejects::is_kept);
                (self.report)(Event::Rejected {
                    place,
                    reason,
                    is_kept,
                });
                if task.case.is_some() {
                    self.rejected_cases.extend(self.case_key(task));
                }
                if let (Origin::Row { row, relation }, Some(rejects)) =
                    (&task.origin, &mut self.rejects)
                {
                    self.rejected_histories.extend(relation.history);
                    rejects.add(row, relation, reason)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn count_case(&mut self, task: &Task) {
        let Some(started) = task.result.as_ref().and_then(|result| result.started_case) else {
            return;
        };
        if !self.summary.dry_run
            || self
                .started_cases
                .insert(Identity::of(&self.case_key(task)))
        {
            self.summary.cases_started += 1;
            self.summary.cases_without_groups += u64::from(started == StartedCase::Open);
        }
    }

    fn count(&mut self, task: &Task) -> Result<()> {
        let summary = &mut self.summary;
        let is_moved = task.elsewhere == Some(Elsewhere::Moved);
        summary.moved += u64::from(is_moved);
        summary.found_elsewhere += u64::from(task.elsewhere == Some(Elsewhere::Left));

        let new_bytes = if task.item.link.is_some() {
            &mut summary.bytes_linked
        } else {
            &mut summary.bytes_stored
        };
        let outcome = task
            .outcome
            .as_ref()
            .ok_or_else(|| Error::internal("a row got no answer"))?;
        let (count, bytes) = match outcome {
            // A dry run stores no first version, so later ones come back as `Created` too.
            Outcome::Accepted(ItemOutcome::Created) if task.is_first_version() => {
                (&mut summary.stored, new_bytes)
            }
            Outcome::Accepted(ItemOutcome::Created | ItemOutcome::VersionAdded) => {
                (&mut summary.versions, new_bytes)
            }
            Outcome::Accepted(ItemOutcome::Gone) => {
                (&mut summary.gone, &mut summary.bytes_left_out)
            }
            Outcome::Accepted(outcome) if *outcome == ItemOutcome::Updated || is_moved => {
                (&mut summary.updated, &mut summary.bytes_unchanged)
            }
            Outcome::Accepted(_) => (&mut summary.unchanged, &mut summary.bytes_unchanged),
            Outcome::Skipped(_) => (&mut summary.skipped, &mut summary.bytes_left_out),
            Outcome::Rejected(_) => (&mut summary.rejected, &mut summary.bytes_left_out),
        };
        *count += 1;
        *bytes += task.size;
        summary.rows += 1;
        summary.bytes += task.size;
        Ok(())
    }
}
