//! Making a checkpoint, and the order of a verification's passes.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream, stream::BoxStream};
use jiff::Timestamp;
use tokio::{task::JoinSet, time::timeout};

use super::{
    facts::{self, Fact},
    report::{Report, Verification, place},
    states::Revision,
    tally::{Side, Tally},
};
use crate::{
    Actor, AuditEvent, Checkpoint, Error, ErrorKind, Repository, Result, Role,
    kv::{Item, Keyspace},
    limits,
    storage::{
        keys::{self, KeyKind},
        stores::Stores,
    },
    system::event_log::head::Head,
};

const PAGE: usize = 2000;
const REPORT_EVERY: Duration = Duration::from_secs(1);

/// What the passes of one verification share.
pub(super) struct Verifier {
    pub repository: Repository,
    pub started: Timestamp,
    pub report: Arc<Report>,
    /// The rows that the log implies, against those that the store has.
    pub events: Tally,
    /// The keys at which histories put their records, against those that have one.
    pub records: Tally,
}

impl Repository {
    /// Seals every event so far, and gives the value that fixes them.
    pub async fn checkpoint(&self, actor: &Actor) -> Result<Checkpoint> {
        actor.require(Role::Admin)?;
        self.stores().check_not_restoring().await?;
        self.event_log().catch_up().await?;
        let head = Head::read(self.stores()).await?.value;
        Ok(Checkpoint {
            log: head.log,
            segments: head.segments,
            events: head.events,
            hash: head.hash,
        })
    }

    /// Checks the log against the checkpoints, and all histories, trails and records against the log. The
    /// stream tells of its progress each second, and ends with a report that is finished or has an error.
    pub async fn verify_events(
        &self,
        actor: &Actor,
        checkpoints: Vec<Checkpoint>,
    ) -> Result<BoxStream<'static, Verification>> {
        actor.require(Role::Admin)?;
        if checkpoints.len() > limits::CHECKPOINTS {
            return Err(Error::too_large(format!(
                "there are {} checkpoints and the limit is {}; the newest proves all that the others do",
                checkpoints.len(),
                limits::CHECKPOINTS
            )));
        }
        self.stores().check_not_restoring().await?;
        let report = Arc::new(Report::default());
        report.0.lock().checkpoints = checkpoints.len() as u64;
        // A set stops its task when the stream is dropped.
        let mut task = JoinSet::new();
        task.spawn(verify(self.clone(), checkpoints, report.clone()));

        let next = |(mut task, report): (JoinSet<Result<()>>, Arc<Report>)| async move {
            let outcome = match timeout(REPORT_EVERY, task.join_next()).await {
                Ok(ended) => Some(ended?.unwrap_or_else(|cause| Err(cause.into()))),
                Err(_) => None,
            };
            let mut verification = report.0.lock().clone();
            verification.finished = matches!(outcome, Some(Ok(())));
            verification.error = outcome.and_then(Result::err).map(|error| error.to_string());
            Some((verification, (task, report)))
        };
        Ok(stream::unfold((task, report), next).boxed())
    }
}

async fn verify(
    repository: Repository,
    checkpoints: Vec<Checkpoint>,
    report: Arc<Report>,
) -> Result<()> {
    let started = repository.now();
    let verifier = Arc::new(Verifier {
        repository,
        started,
        report,
        events: Tally::default(),
        records: Tally::default(),
    });
    verifier.seal().await?;

    let mut passes = JoinSet::new();
    let of_chain = verifier.clone();
    passes.spawn(async move { of_chain.check_chain(checkpoints).await });
    for keyspace in [Keyspace::History, Keyspace::Cases, Keyspace::Documents] {
        let verifier = verifier.clone();
        passes.spawn(async move { verifier.check_keyspace(keyspace).await });
    }
    while let Some(outcome) = passes.join_next().await {
        outcome??;
    }
    verifier.name_differences().await?;
    verifier.name_stray_records().await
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

    async fn check_keyspace(&self, keyspace: Keyspace) -> Result<()> {
        self.walk(keyspace, |items| async move {
            let mut revisions = Vec::new();
            for item in items {
                if let Err(error) = self.count_row(&item, &mut revisions) {
                    self.report
                        .fault(place(&item.key), format!("it cannot be read: {error}"));
                }
            }
            self.check_states(&revisions).await
        })
        .await
    }

    fn count_row(&self, item: &Item, revisions: &mut Vec<Revision>) -> Result<()> {
        let fact = match keys::kind(&item.key) {
            KeyKind::Document | KeyKind::Trash | KeyKind::Case => return self.count_record(item),
            KeyKind::Revision | KeyKind::CaseRevision => {
                let (revision, event) = Revision::decode(self.stores(), item)?;
                revisions.extend(revision);
                let key = item.key.clone();
                Some(Fact { key, event })
            }
            _ => facts::held_by(item)?,
        };
        if let Some(Fact { key, event }) = fact {
            self.count(Side::Found, Fact { key, event: &event });
        }
        Ok(())
    }
}
