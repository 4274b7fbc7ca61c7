//! What must be true once every job has ended.

use std::collections::{BTreeMap, BTreeSet};

use casestore_core::{content::ContentStore, *};
use futures::TryStreamExt;

use super::{
    history::{Histories, leaves},
    state::*,
};
use crate::support::world::*;

pub struct Checks<'a> {
    pub simulation: &'a Simulation,
    pub histories: Histories<'a>,
    /// The documents that are left, those in the trash included.
    pub records: BTreeMap<DocumentId, Document>,
    /// Those that were queued to have their text extracted.
    pub queued: BTreeSet<DocumentId>,
}

/// Leaves the request's case aside, since documents move.
fn is_chosen(request: &BulkRequest, document: &Document) -> bool {
    let kind = format!("name:{}", document.name);
    (request.ids.is_empty() || request.ids.contains(&document.id))
        && request.query.as_ref().is_none_or(|query| *query == kind)
}

impl Checks<'_> {
    fn repository(&self) -> &Repository {
        &self.simulation.observer.repository
    }

    pub async fn check_all(&self) {
        let simulation = self.simulation;
        let jobs = simulation.jobs().await;
        for id in &simulation.acknowledged_jobs {
            assert!(jobs.iter().any(|job| job.id == *id), "job {id} was lost");
        }
        for (caller, count) in &simulation.cancelled {
            let changes = self.histories.changes_by(caller);
            assert_eq!(changes.len(), *count, "{caller}'s cancelled job went on");
        }
        for job in &jobs {
            match simulation.orders.get(&job.by) {
                Some(Order::Bulk(request)) => self.check_a_bulk_job(job, request).await,
                Some(Order::Merge { from, into }) => self.check_a_merge(job, from, into),
                Some(Order::Erase(case)) => self.check_an_erasure(job, case).await,
                Some(Order::UpgradeText) => self.check_a_text_upgrade(job),
                None => assert_eq!((job.kind, job.state), (JobKind::Upgrade, JobState::Done)),
            }
        }
        self.check_the_holds().await;
        self.check_what_is_left().await;
        self.check_the_old_events();
    }

    async fn check_a_bulk_job(&self, job: &Job, request: &BulkRequest) {
        let actor = admin();
        let report = self
            .repository()
            .bulk_report(&actor, &job.id, false, 1000, None);
        let items = report.await.unwrap().items;
        let with = |outcome| items.iter().filter(move |item| item.outcome == outcome);
        let changes = self.histories.changes_by(&job.by);

        // Both are in the order of their IDs, so this also finds a document that was changed twice.
        let changed: Vec<_> = changes.iter().map(|event| event.document).collect();
        let reported = with(BulkOutcome::Changed).filter(|_| !request.dry_run);
        let reported: Vec<_> = reported.map(|item| item.id).collect();
        assert_eq!(
            changed, reported,
            "the report differs from the log: {job:?}"
        );
        for change in &changes {
            self.check_a_bulk_change(change, request);
        }

        use BulkOutcome::{Changed, Refused, Unchanged};
        let rows = [Changed, Unchanged, Refused].map(|outcome| with(outcome).count() as u64);
        let counts = [job.done, job.unchanged, job.refused];
        let is_too_high = counts.iter().zip(rows).any(|(count, rows)| *count > rows);
        assert!(!is_too_high, "the counts exceed the report: {job:?}");
        if job.state == JobState::Cancelled {
            return;
        }
        assert_eq!(job.state, JobState::Done, "{job:?}");
        // Where half a commit can be seen, another node's row may show only after the job has counted.
        if self.simulation.cluster.world.rows.is_some() {
            assert_eq!(counts, rows, "the counts differ from the report: {job:?}");
        }
        for document in &self.simulation.documents {
            assert!(
                items.iter().any(|item| item.id == Some(document.id))
                    || !self.must_report(job, request, document),
                "{job:?} missed a document: {:?}",
                self.histories.0[&document.id]
            );
        }
    }

    fn check_a_bulk_change(&self, change: &AuditEvent, request: &BulkRequest) {
        let id = change.document.unwrap();
        let mut documents = self.simulation.documents.iter();
        let document = documents.find(|document| document.id == id).unwrap();
        let found_in = change.from_case.as_ref().or(change.case.as_ref());
        assert!(
            is_chosen(request, document)
                && (request.case.is_none() || request.case.as_ref() == found_in),
            "{request:?} did not choose {change:?}"
        );
        let action = match request.action {
            BulkAction::Edit => Action::Edited,
            BulkAction::Move => Action::Moved,
            BulkAction::Delete => Action::Deleted,
            BulkAction::Hold => Action::HoldPlaced,
            _ => Action::HoldReleased,
        };
        assert_eq!(change.action, action);
        assert!(request.to.is_none() || change.case == request.to);
        if let (Action::Edited, Some(record)) = (action, self.records.get(&id)) {
            assert!(record.attributes.contains_key(&change.by), "{record:?}");
        }
    }

    /// Whether a job that ran to its end must have met the document. `document` is as it was at the start.
    fn must_report(&self, job: &Job, request: &BulkRequest, document: &Document) -> bool {
        let histories = &self.histories;
        let has_stayed = !histories.is_disturbed(document.id, &job.by);
        match (request.action, &request.case) {
            // It is the first to release a hold that was there from the start.
            (BulkAction::Release, _) => {
                let history = &histories.0[&document.id];
                let first_hold = history.iter().find(|it| it.action == Action::HoldPlaced);
                request.matter.as_deref() == Some(MATTERS[0])
                    && first_hold.is_some_and(|event| event.reason == request.matter)
                    && !histories.has(document.id, Action::HoldReleased)
            }
            _ if !is_chosen(request, document) => false,
            _ if !request.ids.is_empty() => true,
            (_, Some(case)) => has_stayed && document.case == *case,
            // A hold follows a document into the trash, and from case to case.
            (BulkAction::Hold, None) => self.records.contains_key(&document.id),
            _ => has_stayed,
        }
    }

    fn check_a_merge(&self, job: &Job, from: &CaseId, into: &CaseId) {
        let moves = self.histories.changes_by(&job.by);
        for event in &moves {
            assert_eq!(event.from_case.as_ref(), Some(from));
            assert_eq!(event.case.as_ref(), Some(into));
        }
        assert!(job.done <= moves.len() as u64, "{job:?}");
        if job.state != JobState::Done {
            return;
        }
        let is_left = |document: &&Document| {
            document.case == *from
                && !self.histories.has(document.id, Action::Moved)
                && !self.histories.has(document.id, Action::Restored)
        };
        let left = self.records.values().filter(is_left).count();
        assert!(left as u64 <= job.refused, "{job:?} left {left} unreported");
    }

    async fn check_an_erasure(&self, job: &Job, case: &CaseId) {
        let purges = self.histories.changes_by(&job.by);
        for event in &purges {
            assert_eq!(event.action, Action::Purged);
            assert_eq!(event.case.as_ref(), Some(case));
        }
        let found = self.repository().case(&admin(), case).await;
        if job.state != JobState::Done {
            assert_eq!(found.unwrap().erasure, None, "{job:?} left its mark");
            let is_whole = job.state == JobState::Cancelled || purges.is_empty();
            assert!(is_whole, "a protected case lost documents: {job:?}");
            return;
        }
        assert_eq!(found.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(job.done, purges.len() as u64, "the receipt is off: {job:?}");
        for history in self.histories.0.values() {
            let last = history.last().unwrap();
            assert!(
                last.action == Action::Purged || last.case.as_ref() != Some(case),
                "a document outlived its case: {last:?}"
            );
        }
    }

    fn check_a_text_upgrade(&self, job: &Job) {
        let outdated = &self.simulation.outdated_texts;
        let has_stayed = |id: &&DocumentId| !self.histories.is_disturbed(**id, &job.by);
        for id in self.queued.iter().filter(has_stayed) {
            assert!(outdated.contains(id), "a current text was queued");
        }
        if job.state == JobState::Done {
            let due: BTreeSet<_> = outdated.iter().filter(has_stayed).copied().collect();
            let missed = due.difference(&self.queued);
            let missed: Vec<_> = missed.map(|id| &self.histories.0[id]).collect();
            assert!(missed.is_empty(), "{job:?} missed the texts of {missed:?}");
            assert!(job.done >= due.len() as u64, "{job:?}");
        }
    }

    /// No held document has left, and the records and the list of holds have just those that the log has.
    async fn check_the_holds(&self) {
        let listed = self.repository().holds(&admin(), None, 1000, None).await;
        let listed = listed.unwrap().holds;
        for id in self.histories.0.keys() {
            let mut in_log = self.histories.holds(*id);
            let holds = self.records.get(id).map_or(&[][..], |it| &it.holds);
            let in_record: Vec<_> = holds.iter().map(|hold| hold.reason.as_str()).collect();
            assert_eq!(in_record, in_log);

            let of_document = listed.iter().filter(|it| it.document == Some(*id));
            let mut in_list: Vec<_> = of_document.map(|it| it.hold.reason.as_str()).collect();
            in_list.sort_unstable();
            in_log.sort_unstable();
            assert_eq!(in_list, in_log, "the list of holds is off");
        }
        for before in &self.simulation.in_held_cases {
            let mut later = self.histories.0[&before.id]
                .iter()
                .skip(before.revision as usize);
            assert_eq!(later.find(|event| leaves(event)), None, "its case was held");
        }
    }

    /// A document is gone, with its content, if and only if it was purged.
    async fn check_what_is_left(&self) {
        let content = &self.simulation.cluster.world.content;
        let objects = content.list(self.repository().id());
        let objects: Vec<_> = objects.try_collect().await.unwrap();
        for document in &self.simulation.documents {
            let is_kept = !self.histories.has(document.id, Action::Purged);
            assert_eq!(self.records.contains_key(&document.id), is_kept);
            let id = document.id.to_string();
            let has_content = objects.iter().any(|object| object.name.contains(&id));
            assert_eq!(has_content, is_kept && document.content.is_some(), "{id}");
        }
    }

    fn check_the_old_events(&self) {
        let events = self.simulation.cluster.consumer.events.iter();
        assert_eq!(
            events.filter(|event| event.before_log).count() as u64,
            self.simulation.old_events.unwrap_or(0),
            "the upgrade did not seal each old event once"
        );
    }
}
