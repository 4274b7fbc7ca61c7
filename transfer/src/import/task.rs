//! One row or file on its way through an import.

use std::path::PathBuf;

use casestore_core::{BatchItem, ItemOutcome};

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
    pub warning: Option<String>,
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
            warning: None,
        }
    }

    pub fn reject(&mut self, reason: impl ToString) {
        self.outcome = Some(Outcome::Rejected(reason.to_string()));
    }
}

/// Takes a task, and says whether more are wanted.
pub(super) type Emit<'a> = &'a mut dyn FnMut(Task) -> bool;
