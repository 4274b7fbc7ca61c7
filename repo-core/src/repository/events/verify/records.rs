//! Finding records that no history accounts for, and checking the cases that uploads started with no event.

use std::collections::HashSet;

use super::{
    report::place,
    tally::{Side, bucket_of},
    verifier::Verifier,
};
use crate::{
    Case, ErrorKind, Result,
    kv::{Expect, Item, Keyspace, Write},
    storage::{
        keys::{self, KeyKind},
        lifecycle::Lifecycle,
        stored,
    },
};

/// Whether it is as an upload starts it, with no event of its own.
fn is_implied(case: &Case) -> bool {
    *case == Case::new(case.case.clone(), case.created_at)
}

impl Verifier {
    pub fn count_record(&self, item: &Item) -> Result<()> {
        if keys::kind(&item.key) == KeyKind::Case && is_implied(&stored::decode(&item.value)?) {
            return Ok(());
        }
        self.records.add(Side::Found, &item.key);
        Ok(())
    }

    /// No hash covers the first revision of such a case. It must be there while it has documents, and be blank.
    pub async fn check_implied_cases(&self, items: &[Item]) -> Result<()> {
        let stores = self.stores();
        let mut cases = Vec::new();
        for item in items {
            let first = || keys::other_revision(&item.key, 1);
            match (item.key.keyspace, keys::kind(&item.key)) {
                (_, KeyKind::Document | KeyKind::Trash) => cases.push(keys::case_of(&item.key)),
                (Keyspace::Cases, KeyKind::OldState) if keys::revision_number(&item.key) == 1 => {
                    let is_blank = stored::decode(&item.value).is_ok_and(|case| is_implied(&case));
                    if !is_blank && stores.read_surely(&first()).await?.is_none() {
                        self.report.fault(
                            place(&item.key),
                            "its old values were changed: no event gave it any",
                        );
                    }
                }
                _ => {}
            }
        }
        cases.dedup();
        let are_there = stores.read_each(&cases, |_, _| Ok(())).await?;
        for (case, is_there) in cases.iter().zip(are_there) {
            if is_there.is_none() && stores.read_surely(case).await?.is_none() {
                self.report.fault(place(case), "its record is missing");
            }
        }
        Ok(())
    }

    /// Looks closer at the records of each bucket that differs, as it also does if one has just been stored or moved.
    pub async fn name_stray_records(&self) -> Result<()> {
        let Some(buckets) = self.records.differing(u64::MAX).pop() else {
            return Ok(());
        };
        for keyspace in [Keyspace::Documents, Keyspace::Cases] {
            self.walk(keyspace, |items| self.check_records(items, &buckets))
                .await?;
        }
        Ok(())
    }

    async fn check_records(&self, items: Vec<Item>, buckets: &HashSet<usize>) -> Result<()> {
        for item in items {
            if !buckets.contains(&bucket_of(self.records.digest(&item.key))) {
                continue;
            }
            let place = place(&item.key);
            match self.problem_of(item).await {
                Ok(None) => {}
                Ok(Some(problem)) => self.report.fault(place, problem),
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    self.report
                        .fault(place, format!("it cannot be read: {error}"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn problem_of(&self, item: Item) -> Result<Option<String>> {
        let lifecycle = match keys::kind(&item.key) {
            KeyKind::Document => Lifecycle::Current,
            KeyKind::Trash => Lifecycle::Trash,
            KeyKind::Case => return self.problem_of_case(item).await,
            _ => return Ok(None),
        };
        let fault = self.repository.check_record(item, lifecycle).await?;
        Ok(fault.map(|fault| fault.problem))
    }

    async fn problem_of_case(&self, item: Item) -> Result<Option<String>> {
        let case: Case = stored::decode(&item.value)?;
        if is_implied(&case) {
            return Ok(None);
        }
        let entry = keys::other_revision(&item.key, case.revision);
        let has_no_entry = vec![
            Write::check(item.key, Expect::Value(item.value)),
            Write::check(entry, Expect::Absent),
        ];
        let problem = format!(
            "its record is at revision {}, which no event made",
            case.revision
        );
        Ok(self
            .stores()
            .commit_rows(has_no_entry)
            .await?
            .then_some(problem))
    }
}
