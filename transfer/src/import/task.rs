//! One row or file on its way through an import.

use std::path::PathBuf;

use casestore_core::{BatchItem, CaseItem, Error, ItemOutcome, ItemResult, Result};

use super::identity::Relation;
use crate::manifest::Row;

/// One row or file.
pub(super) struct Task {
    pub origin: Origin,
    pub item: BatchItem,
    pub file: Option<PathBuf>,
    pub size: u64,
    /// `None` until the task is accepted, skipped or rejected.
    pub outcome: Option<Outcome>,
    pub warnings: Vec<String>,
    /// For a row of cases, which has no `item`.
    pub case: Option<Box<CaseItem>>,
    /// The item as a release that knew no number formats made it, if that gave it other IDs.
    pub former: Option<Box<BatchItem>>,
    /// Ready-made text that is still to be sent.
    pub text_file: Option<PathBuf>,
    /// Set if its external ID has turned up under another case.
    pub elsewhere: Option<Elsewhere>,
    /// The destination's answer.
    pub result: Option<ItemResult>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Elsewhere {
    Left,
    Moved,
}

pub(super) enum Origin {
    File(String),
    Row { row: Row, relation: Relation },
}

pub(super) enum Outcome {
    Accepted(ItemOutcome),
    Skipped(&'static str),
    Rejected(String),
}

impl Task {
    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            item: BatchItem::default(),
            file: None,
            size: 0,
            outcome: None,
            warnings: Vec::new(),
            case: None,
            former: None,
            text_file: None,
            elsewhere: None,
            result: None,
        }
    }

    /// The ID of its case, as the row has it.
    pub fn case_id(&self) -> &str {
        self.case
            .as_ref()
            .map_or(&self.item.case, |case| &case.case)
    }

    pub fn is_first_version(&self) -> bool {
        !matches!(&self.origin, Origin::Row { relation, .. } if relation.round > 0)
    }

    /// Takes the destination's answer. It fails if that is to send the item again.
    pub fn settle(&mut self, mut result: ItemResult) -> Result<()> {
        let problem = result.problem.take().unwrap_or_default();
        match result.outcome {
            ItemOutcome::Failed => return Err(Error::unavailable(problem)),
            ItemOutcome::Refused => self.reject(problem),
            outcome => self.outcome = Some(Outcome::Accepted(outcome)),
        }
        self.size = result.size.unwrap_or(self.size);
        self.warnings.extend(result.warning.take());
        self.result = Some(result);
        Ok(())
    }

    pub fn reject(&mut self, reason: impl ToString) {
        self.outcome = Some(Outcome::Rejected(reason.to_string()));
    }
}

/// Takes a task, and says whether more are wanted.
pub(super) type Emit<'a> = &'a mut dyn FnMut(Task) -> bool;

/// Those that have no outcome yet.
pub(super) fn pending(tasks: &mut [Task]) -> impl Iterator<Item = &mut Task> {
    tasks.iter_mut().filter(|task| task.outcome.is_none())
}
