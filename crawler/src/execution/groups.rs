//! A crawl's stored groups: planned once, leased one by one, and deleted as they are finished.

use std::time::Duration;

use casestore_core::{Error, Result, Row, kv::COMMIT_WRITES, retry_without_limit};
use casestore_search::Generation;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    crawler::Crawler,
    crawls::{
        findings::Findings,
        record::{Crawl, CrawlKind},
        table::CRAWLS,
    },
};

pub(super) const LEASE: Duration = Duration::from_secs(10);

/// Finished groups are deleted, so those in progress lie in the table's first page.
const PAGE: usize = 200;
const DOCUMENT_GROUPS_A_CASE_GROUP: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Group {
    /// The store's own description of a part of its documents, in hexadecimal. A verify has one
    /// more group without it, which walks the index.
    range: Option<String>,
    /// Whether that part is of the cases, and not of the documents.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_cases: bool,
    /// Where an oversized or paused group's remainder begins, in hexadecimal.
    cursor: Option<String>,
    /// What was read of it before a pause. The crawl counts that once the group is finished.
    #[serde(default)]
    documents_before_pause: u64,
    lease: Option<Lease>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Lease {
    node: String,
    until: Timestamp,
    documents_read: u64,
}

/// A group that some node is working on, or that a pause has left partly read.
pub(crate) struct StartedGroup {
    pub number: u64,
    pub is_in_hand: bool,
    pub documents_read: u64,
}

/// What one unit of work did. The index holds all of it durably.
#[derive(Default)]
pub(super) struct Progress {
    pub documents: u64,
    pub entries: u64,
    pub findings: Findings,
    /// Where the group goes on, if it is not finished.
    pub remainder: Option<Vec<u8>>,
    /// A pause left that remainder, and not the group's size.
    pub is_paused: bool,
}

impl Group {
    pub fn range(&self) -> Result<Option<Vec<u8>>> {
        from_hex(self.range.as_deref())
    }

    pub fn cursor(&self) -> Result<Option<Vec<u8>>> {
        from_hex(self.cursor.as_deref())
    }
}

fn from_hex(text: Option<&str>) -> Result<Option<Vec<u8>>> {
    text.map(hex::decode)
        .transpose()
        .map_err(|_| Error::damaged("a crawl group is damaged; start the crawl again"))
}

impl Crawler {
    /// Each attempt writes a table of its own and the crawl adopts one, so two plans never mix.
    pub(super) async fn plan(&self, crawl: &Crawl, generation: &Generation) -> Result<Crawl> {
        let repository = self.repository();
        let group_size = self.settings().group_size;
        let split = repository.index_source().plan_groups(group_size).await?;
        let group = |range: &Vec<u8>, is_of_cases| Group {
            range: Some(hex::encode(range)),
            is_of_cases,
            ..Group::default()
        };
        let mut groups = Vec::new();
        if crawl.kind == CrawlKind::Verify {
            groups.push(Group::default());
        }
        groups.extend(split.groups.iter().map(|range| group(range, false)));
        if generation.holds_cases() {
            // There are far fewer cases than documents.
            let count = split.groups.len() / DOCUMENT_GROUPS_A_CASE_GROUP;
            let ranges = repository.index_source().plan_case_groups(count);
            groups.extend(ranges.iter().map(|range| group(range, true)));
        }

        let mut attempt = crawl.clone();
        attempt.plan = Some(repository.environment().random_name());
        self.write_groups(&attempt, &groups).await?;

        let adopt = |crawl: &mut Crawl| {
            if crawl.plan.is_none() {
                crawl.plan = attempt.plan.clone();
                crawl.groups = groups.len() as u64;
                crawl.documents_estimated = split.estimated_items;
            }
        };
        let crawl = self.edit(&crawl.id, adopt).await?;
        if crawl.plan != attempt.plan {
            repository.control().clear(&attempt.groups_table()).await?;
        }
        Ok(crawl)
    }

    async fn write_groups(&self, crawl: &Crawl, groups: &[Group]) -> Result<()> {
        let table = crawl.groups_table();
        let mut number = 0_u64;
        for chunk in groups.chunks(COMMIT_WRITES) {
            let mut writes = Vec::new();
            for group in chunk {
                writes.push(table.put(&format!("{number:010}"), group)?);
                number += 1;
            }
            self.repository().control().commit(writes).await?;
        }
        Ok(())
    }

    /// Leases the first group that no living node has, other than those that this one has in
    /// progress.
    pub(super) async fn claim(
        &self,
        crawl: &Crawl,
        in_progress: &[String],
    ) -> Result<Option<Row<Group>>> {
        let control = self.repository().control();
        let table = crawl.groups_table();
        let mut after: Option<String> = None;
        loop {
            let rows: Vec<Row<Group>> = control.rows(&table, after.as_deref(), PAGE).await?;
            for row in &rows {
                if in_progress.contains(&row.name) || self.is_leased_elsewhere(&row.value) {
                    continue;
                }
                if let Some(leased) = self.renew(crawl, row, 0).await? {
                    return Ok(Some(leased));
                }
            }
            if rows.len() < PAGE {
                return Ok(None);
            }
            after = rows.last().map(|row| row.name.clone());
        }
    }

    fn is_leased_elsewhere(&self, group: &Group) -> bool {
        match &group.lease {
            Some(lease) => self.is_held(lease) && lease.node != self.repository().node(),
            None => false,
        }
    }

    /// Alone on its store, this process knows that any other holder is dead.
    fn is_held(&self, lease: &Lease) -> bool {
        let repository = self.repository();
        lease.until > repository.environment().now()
            && (repository.is_shared() || lease.node == repository.node())
    }

    /// Takes or extends a group's lease. `None` if another node has taken the group.
    pub(super) async fn renew(
        &self,
        crawl: &Crawl,
        row: &Row<Group>,
        documents_read: u64,
    ) -> Result<Option<Row<Group>>> {
        let repository = self.repository();
        let mut group = row.value.clone();
        group.lease = Some(Lease {
            node: repository.node().to_owned(),
            until: repository.environment().after(LEASE),
            documents_read,
        });

        let write = crawl.groups_table().replace(&row.name, Some(row), &group)?;
        let leased = Row::written(&row.name, group)?;
        let is_leased = repository.control().commit(vec![write]).await?;
        Ok(is_leased.then_some(leased))
    }

    /// Removes the group and counts it in one commit, so that it counts once. Every worker of a
    /// crawl writes the same row, so one may lose many races.
    pub(super) async fn checkpoint(
        &self,
        crawl: &Crawl,
        row: &Row<Group>,
        progress: &Progress,
    ) -> Result<()> {
        let attempt = || self.try_checkpoint(crawl, row, progress);
        retry_without_limit(self.repository().environment(), attempt).await
    }

    /// `None` if another writer changed the crawl first.
    async fn try_checkpoint(
        &self,
        crawl: &Crawl,
        row: &Row<Group>,
        progress: &Progress,
    ) -> Result<Option<()>> {
        let control = self.repository().control();
        let before = match control.row::<Crawl>(&CRAWLS, &crawl.id).await? {
            Some(before) if !before.value.state.is_over() => before,
            _ => return Ok(Some(())),
        };
        let after = with_progress(&before.value, &row.value, progress);

        let table = crawl.groups_table();
        let group_write = match &progress.remainder {
            Some(cursor) => {
                let remainder = Group {
                    cursor: Some(hex::encode(cursor)),
                    lease: None,
                    documents_before_pause: match progress.is_paused {
                        true => row.value.documents_before_pause + progress.documents,
                        false => 0,
                    },
                    ..row.value.clone()
                };
                table.replace(&row.name, Some(row), &remainder)?
            }
            None => table.remove(row),
        };
        let crawl_write = CRAWLS.replace(&crawl.id, Some(&before), &after)?;
        if control.commit(vec![group_write, crawl_write]).await? {
            return Ok(Some(()));
        }

        match control.row::<Group>(&table, &row.name).await? {
            Some(latest) if latest.is_unchanged_from(row) => Ok(None),
            // The group is no longer this unit's to count.
            _ => Ok(Some(())),
        }
    }

    pub(crate) async fn started_groups(&self, crawl: &Crawl) -> Result<Vec<StartedGroup>> {
        let control = self.repository().control();
        let rows: Vec<Row<Group>> = control.rows(&crawl.groups_table(), None, PAGE).await?;
        let mut started = Vec::new();
        for row in rows {
            let group = row.value;
            let lease = group.lease.filter(|lease| self.is_held(lease));
            if let Ok(number) = row.name.parse()
                && (lease.is_some() || group.documents_before_pause > 0)
            {
                started.push(StartedGroup {
                    number,
                    is_in_hand: lease.is_some(),
                    documents_read: group.documents_before_pause
                        + lease.map_or(0, |lease| lease.documents_read),
                });
            }
        }
        Ok(started)
    }
}

/// The crawl with one more unit of work counted.
fn with_progress(crawl: &Crawl, group: &Group, progress: &Progress) -> Crawl {
    let mut crawl = crawl.clone();
    // A part would pass for a whole group in the estimate of the time left.
    if !progress.is_paused {
        crawl.groups += u64::from(progress.remainder.is_some());
        crawl.groups_done += 1;
        crawl.documents += group.documents_before_pause + progress.documents;
    }

    let ends_index_walk = group.range.is_none() && progress.remainder.is_none();
    if ends_index_walk {
        crawl.entries = None;
    } else if let Some(entries) = &mut crawl.entries {
        *entries += progress.entries;
    }

    crawl.findings.add(&progress.findings);
    crawl.problem = None;
    crawl
}
