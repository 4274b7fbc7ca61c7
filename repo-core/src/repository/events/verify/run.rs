//! Making a checkpoint, and the order of a verification's passes.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream, stream::BoxStream};
use tokio::{task::JoinSet, time::timeout};

use super::{
    facts::{self, Fact},
    report::{Report, Verification, place},
    states::Revision,
    tally::{Side, Tally},
    verifier::Verifier,
};
use crate::{
    Actor, Checkpoint, Error, Repository, Result, Role,
    kv::{Item, Keyspace},
    limits,
    storage::keys::{self, KeyKind},
    storage::log_state::Head,
};

const REPORT_EVERY: Duration = Duration::from_secs(1);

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
    async fn check_keyspace(&self, keyspace: Keyspace) -> Result<()> {
        self.walk(keyspace, |items| async move {
            let mut revisions = Vec::new();
            for item in &items {
                if let Err(error) = self.count_row(item, &mut revisions) {
                    self.report
                        .fault(place(&item.key), format!("it cannot be read: {error}"));
                }
            }
            self.check_implied_cases(&items).await?;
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
