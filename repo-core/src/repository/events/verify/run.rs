//! Making a checkpoint, and the order of a verification's passes.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream, stream::BoxStream};
use tokio::{task::JoinSet, time::timeout};

use super::{
    facts::{self, Fact},
    report::{Report, Verification, place},
    states::{Revision, Seen},
    tally::{Side, Tally},
    verifier::{PAGE, Verifier},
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
        states: Tally::default(),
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
    verifier.name_wrong_states().await
}

impl Verifier {
    async fn check_keyspace(&self, keyspace: Keyspace) -> Result<()> {
        let mut seen = Seen::default();
        let mut position = None;
        loop {
            let items = self.stores().walk(keyspace, &mut position, PAGE).await?;
            self.count_states(&items).await?;
            for item in &items {
                match self.count_event(item) {
                    Ok(None) => {}
                    Ok(revision) => self.expect_state(&mut seen, revision).await?,
                    Err(error) => self
                        .report
                        .fault(place(&item.key), format!("it cannot be read: {error}")),
                }
            }
            if position.is_none() {
                return self.expect_state(&mut seen, None).await;
            }
        }
    }

    /// Counts the event that a row holds, if any, and gives its revision if it is one.
    fn count_event(&self, item: &Item) -> Result<Option<Revision>> {
        if matches!(
            keys::kind(&item.key),
            KeyKind::Revision | KeyKind::CaseRevision
        ) {
            let (revision, event) = Revision::decode(self.stores(), item)?;
            let key = item.key.clone();
            self.count(Side::Found, Fact { key, event: &event });
            return Ok(revision);
        }
        if let Some(Fact { key, event }) = facts::held_by(item)? {
            self.count(Side::Found, Fact { key, event: &event });
        }
        Ok(None)
    }
}
