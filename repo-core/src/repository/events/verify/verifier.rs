//! What the passes of one verification share.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    facts::Fact,
    report::Report,
    tally::{Side, Tally},
};
use crate::{
    AuditEvent, ErrorKind, Repository, Result,
    kv::{Item, Keyspace},
    storage::stores::Stores,
};

pub(super) const PAGE: usize = 2000;

pub(super) struct Verifier {
    pub repository: Repository,
    pub started: Timestamp,
    pub report: Arc<Report>,
    /// The rows that the log implies, against those that the store has.
    pub events: Tally,
    /// The records and old states that histories imply, against those that the store has.
    pub states: Tally,
}

impl Verifier {
    pub fn stores(&self) -> &Stores {
        self.repository.stores()
    }

    /// A log that has been tampered with may take no more events. The passes then say where.
    pub async fn seal(&self) -> Result<()> {
        match self.repository.event_log().seal_everything().await {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                tracing::warn!(%error, "cannot seal the latest events");
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Whether it has happened since this verification began. One pass may see it, and another not.
    pub fn is_new(&self, event: &AuditEvent) -> bool {
        event.at > self.started && event.at <= self.stores().now()
    }

    pub fn count(&self, side: Side, fact: Fact<&AuditEvent>) {
        if !self.is_new(fact.event) {
            self.events.add(side, fact);
        }
    }

    /// Calls `each` with every page of a keyspace.
    pub async fn walk<F>(
        &self,
        keyspace: Keyspace,
        mut each: impl FnMut(Vec<Item>) -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        let mut position = None;
        loop {
            each(self.stores().walk(keyspace, &mut position, PAGE).await?).await?;
            if position.is_none() {
                return Ok(());
            }
        }
    }
}
