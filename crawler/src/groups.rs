//! A crawl's stored groups: planned once, leased one by one, and deleted as they are finished.

use std::time::Duration;

use casestore_core::{Error, Result, Row, Table, kv::COMMIT_WRITES};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Crawl, CrawlKind, Crawler, Findings, crawl::CRAWLS};

pub(crate) const LEASE: Duration = Duration::from_secs(10);

/// Finished groups are deleted, so those in hand lie at the table's front.
const FRONT: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Group {
    /// The store's own description of a part of its documents, in hexadecimal. A verify has one
    /// more group without it, which walks the index.
    pub range: Option<String>,
    /// Where an oversized group's remainder begins, in hexadecimal.
    pub cursor: Option<String>,
    lease: Option<Lease>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Lease {
    node: String,
    until: Timestamp,
    documents_read: u64,
}

/// What one unit of work did. The index holds all of it durably.
#[derive(Default)]
pub(crate) struct Progress {
    pub documents: u64,
    pub entries: u64,
    pub findings: Findings,
    pub remainder: Option<Vec<u8>>,
}

pub(crate) fn table(crawl: &Crawl) -> Table {
    Table::new("groups").shard(crawl.plan.as_deref().unwrap_or_default())
}

pub(crate) fn from_hex(text: Option<&String>) -> Result<Option<Vec<u8>>> {
    text.map(hex::decode)
        .transpose()
        .map_err(|_| Error::damaged("a crawl group is damaged; start the crawl again"))
}

impl Crawler {
    /// Each attempt writes a table of its own and the crawl adopts one, so two plans never mix.
    pub(crate) async fn plan(&self, crawl: &Crawl) -> Result<Crawl> {
        let repository = self.repository();
        let split = repository.plan_groups(self.settings().group_size).await?;
        let index_walk = (crawl.kind == CrawlKind::Verify).then_some(None);
        let ranges: Vec<_> = index_walk
            .into_iter()
            .chain(split.groups.iter().map(|range| Some(hex::encode(range))))
            .collect();
        let attempt = Crawl {
            plan: Some(repository.environment().random_name()),
            ..crawl.clone()
        };
        for (chunk, first) in ranges
            .chunks(COMMIT_WRITES)
            .zip((0_u64..).step_by(COMMIT_WRITES))
        {
            let group = |range: &Option<String>| Group {
                range: range.clone(),
                cursor: None,
                lease: None,
            };
            let writes = chunk.iter().zip(first..).map(|(range, number)| {
                table(&attempt).put(&format!("{number:010}"), &group(range))
            });
            repository
                .write_rows(writes.collect::<Result<_>>()?)
                .await?;
        }
        let adopt = |crawl: &mut Crawl| {
            if crawl.plan.is_none() {
                (crawl.plan, crawl.groups, crawl.documents_estimated) = (
                    attempt.plan.clone(),
                    ranges.len() as u64,
                    split.estimated_items,
                );
            }
        };
        let crawl = self.edit(&crawl.id, adopt).await?;
        if crawl.plan != attempt.plan {
            repository.clear_table(&table(&attempt)).await?;
        }
        Ok(crawl)
    }

    /// Leases the first group that no living node has, other than those that this one has in hand.
    pub(crate) async fn claim(
        &self,
        crawl: &Crawl,
        in_hand: &[String],
    ) -> Result<Option<Row<Group>>> {
        let repository = self.repository();
        let mut after = None;
        loop {
            let rows: Vec<Row<Group>> = repository
                .rows(&table(crawl), after.as_deref(), FRONT)
                .await?;
            for row in rows.iter().filter(|row| !in_hand.contains(&row.name)) {
                let is_anothers =
                    row.value.lease.as_ref().is_some_and(|lease| {
                        self.is_held(lease) && lease.node != repository.node()
                    });
                if !is_anothers && let Some(leased) = self.renew(crawl, row, 0).await? {
                    return Ok(Some(leased));
                }
            }
            after = rows
                .last()
                .filter(|_| rows.len() == FRONT)
                .map(|row| row.name.clone());
            if after.is_none() {
                return Ok(None);
            }
        }
    }

    /// Alone on its store, this process knows that any other holder is dead.
    fn is_held(&self, lease: &Lease) -> bool {
        let repository = self.repository();
        lease.until > repository.environment().now()
            && (repository.is_shared() || lease.node == repository.node())
    }

    /// `None` if another node has taken the group.
    pub(crate) async fn renew(
        &self,
        crawl: &Crawl,
        row: &Row<Group>,
        documents_read: u64,
    ) -> Result<Option<Row<Group>>> {
        let repository = self.repository();
        let lease = Lease {
            node: repository.node().to_owned(),
            until: repository.environment().after(LEASE),
            documents_read,
        };
        let leased = Row::written(
            &row.name,
            Group {
                lease: Some(lease),
                ..row.value.clone()
            },
        )?;
        Ok(repository
            .write_rows(vec![table(crawl).replace(
                &row.name,
                Some(row),
                &leased.value,
            )?])
            .await?
            .then_some(leased))
    }

    /// Removes the group and counts it in one commit, so that it counts once.
    pub(crate) async fn checkpoint(
        &self,
        crawl: &Crawl,
        row: &Row<Group>,
        progress: &Progress,
    ) -> Result<()> {
        let repository = self.repository();
        let groups = table(crawl);
        loop {
            let Some(before) = repository
                .row::<Crawl>(&CRAWLS, &crawl.id)
                .await?
                .filter(|row| !row.value.state.is_over())
            else {
                return Ok(());
            };
            let mut after = before.value.clone();
            after.groups += u64::from(progress.remainder.is_some());
            after.groups_done += 1;
            after.documents += progress.documents;
            let ends_index_walk = row.value.range.is_none() && progress.remainder.is_none();
            after.entries = after
                .entries
                .filter(|_| !ends_index_walk)
                .map(|entries| entries + progress.entries);

            after.findings.add(&progress.findings);
            after.problem = None;
            let group_write = match &progress.remainder {
                Some(cursor) => groups.replace(
                    &row.name,
                    Some(row),
                    &Group {
                        cursor: Some(hex::encode(cursor)),
                        lease: None,
                        ..row.value.clone()
                    },
                )?,
                None => groups.remove(row),
            };
            if repository
                .write_rows(vec![
                    group_write,
                    CRAWLS.replace(&crawl.id, Some(&before), &after)?,
                ])
                .await?
            {
                return Ok(());
            }
            if repository
                .row::<Group>(&groups, &row.name)
                .await?
                .is_none_or(|now| !now.is_unchanged_from(row))
            {
                return Ok(());
            }
        }
    }

    /// The number of each group in hand, and how many of its documents have been read.
    pub(crate) async fn groups_in_hand(&self, crawl: &Crawl) -> Result<Vec<(u64, u64)>> {
        let rows: Vec<Row<Group>> = self.repository().rows(&table(crawl), None, FRONT).await?;
        let held = |row: Row<Group>| {
            Some((
                row.name.parse().ok()?,
                row.value
                    .lease
                    .filter(|lease| self.is_held(lease))?
                    .documents_read,
            ))
        };
        Ok(rows.into_iter().filter_map(held).collect())
    }
}
