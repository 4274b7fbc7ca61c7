//! Counting the records and old states that the store has, and naming those that differ from their histories.

use std::collections::HashSet;

use super::{
    report::place,
    states::Revision,
    tally::{Side, bucket_of},
    verifier::Verifier,
};
use crate::{
    Case, ErrorKind, Result,
    kv::{Expect, Item, Key, Keyspace, Write},
    storage::{
        keys::{self, KeyKind},
        lifecycle::Lifecycle,
        stored,
    },
    system::proof::record_hash,
};

/// Whether it is as an upload starts it, which takes no event.
fn is_blank(case: &Case) -> bool {
    *case == Case::new(case.case.clone(), case.created_at)
}

impl Verifier {
    pub async fn count_states(&self, items: &[Item]) -> Result<()> {
        let mut blank_cases = Vec::new();
        let mut cases_with_documents = Vec::new();
        for item in items {
            match (item.key.keyspace, keys::kind(&item.key)) {
                (_, KeyKind::Document | KeyKind::Trash) => {
                    self.count_state(item);
                    let partition = &item.key.partition;
                    if cases_with_documents
                        .last()
                        .is_none_or(|case: &Key| case.partition != *partition)
                    {
                        cases_with_documents.push(keys::case_of(&item.key));
                    }
                }
                (Keyspace::Cases, KeyKind::Case | KeyKind::OldState)
                    if stored::decode(&item.value).is_ok_and(|case| is_blank(&case)) =>
                {
                    blank_cases.push(item);
                }
                (_, KeyKind::Case | KeyKind::OldState) => self.count_state(item),
                _ => {}
            }
        }

        let first_entries = blank_cases
            .iter()
            .map(|item| keys::other_revision(&item.key, 1));
        let have_entries = self.are_there(&first_entries.collect::<Vec<_>>()).await?;
        for (item, has_entry) in blank_cases.into_iter().zip(have_entries) {
            if has_entry {
                self.count_state(item);
            }
        }
        // No history would miss a case that an upload started.
        let are_there = self.are_there(&cases_with_documents).await?;
        for (case, is_there) in cases_with_documents.iter().zip(are_there) {
            if !is_there && self.stores().read_surely(case).await?.is_none() {
                self.report.fault(place(case), "its record is missing");
            }
        }
        Ok(())
    }

    fn count_state(&self, item: &Item) {
        let hash = record_hash(Some(&item.value)).unwrap_or_default();
        self.states.add_at(Side::Found, &item.key, hash);
    }

    async fn are_there(&self, keys: &[Key]) -> Result<Vec<bool>> {
        let found = self.stores().read_each(keys, |_, _| Ok(())).await?;
        Ok(found.iter().map(Option::is_some).collect())
    }

    /// Looks closer at each bucket that differs, as one also does if a record in it has just changed.
    pub async fn name_wrong_states(&self) -> Result<()> {
        let Some(buckets) = self.states.differing(u64::MAX).pop() else {
            return Ok(());
        };
        for keyspace in [Keyspace::History, Keyspace::Documents, Keyspace::Cases] {
            self.walk(keyspace, |items| self.examine_page(items, &buckets))
                .await?;
        }
        Ok(())
    }

    async fn examine_page(&self, items: Vec<Item>, buckets: &HashSet<usize>) -> Result<()> {
        let differs = |key: &Key| buckets.contains(&bucket_of(self.states.digest(key)));
        for item in items {
            if matches!(
                keys::kind(&item.key),
                KeyKind::Revision | KeyKind::CaseRevision
            ) {
                if let Ok((Some(revision), _)) = Revision::decode(self.stores(), &item)
                    && (differs(&revision.state_key(true)) || differs(&revision.state_key(false)))
                {
                    self.examine(&revision).await?;
                }
            } else if differs(&item.key) {
                let key = item.key.clone();
                match self.problem_of(item).await {
                    Ok(None) => {}
                    Ok(Some(problem)) => self.report.fault(place(&key), problem),
                    Err(error) if error.kind() == ErrorKind::Damaged => {
                        self.report
                            .fault(place(&key), format!("it cannot be read: {error}"));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    /// For a row that no history leads to.
    async fn problem_of(&self, item: Item) -> Result<Option<String>> {
        let lifecycle = match (item.key.keyspace, keys::kind(&item.key)) {
            (_, KeyKind::Document) => Lifecycle::Current,
            (_, KeyKind::Trash) => Lifecycle::Trash,
            (Keyspace::Cases, KeyKind::Case | KeyKind::OldState) => {
                return self.problem_of_case(item).await;
            }
            _ => return Ok(None),
        };
        let fault = self.repository.check_record(item, lifecycle).await?;
        Ok(fault.map(|fault| fault.problem))
    }

    async fn problem_of_case(&self, item: Item) -> Result<Option<String>> {
        let case: Case = stored::decode(&item.value)?;
        if is_blank(&case) {
            return Ok(None);
        }
        let (revision, problem) = match keys::kind(&item.key) {
            KeyKind::Case => (
                case.revision,
                format!(
                    "its record is at revision {}, which no event made",
                    case.revision
                ),
            ),
            _ => (
                keys::revision_number(&item.key),
                "its old values were changed: no event gave it any".to_owned(),
            ),
        };
        let has_no_entry = vec![
            Write::check(keys::other_revision(&item.key, revision), Expect::Absent),
            Write::check(item.key, Expect::Value(item.value)),
        ];
        Ok(self
            .stores()
            .commit_rows(has_no_entry)
            .await?
            .then_some(problem))
    }
}
