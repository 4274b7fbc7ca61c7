//! Starts scheduled crawls. Each time is claimed in the store, so one node of many acts on it.

use std::time::Duration;

use casestore_core::{Actor, Error, Result, Table};
use jiff::Timestamp;

use crate::{CrawlKind, Crawler, Schedule};

const LAST_RUNS: Table = Table::new("schedules");
const POLL: Duration = Duration::from_secs(5);

impl Crawler {
    pub(crate) async fn keep_timetable(&self) {
        while !self.settings().schedule.is_empty() {
            for schedule in &self.settings().schedule {
                if let Err(error) = self.run_if_due(schedule).await {
                    tracing::warn!(%error, index = schedule.index, "cannot start a scheduled crawl");
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Times missed while no node ran are made up for by one run.
    async fn run_if_due(&self, schedule: &Schedule) -> Result<()> {
        let repository = self.repository();
        let name = format!(
            "{:?} {} {} {}",
            schedule.job,
            schedule.index,
            schedule.repair,
            schedule.cron.as_str()
        );
        let last = repository.row::<Timestamp>(&LAST_RUNS, &name).await?;
        let now = repository.environment().now();
        if let Some(last) = &last {
            let next = schedule
                .cron
                .find_next_occurrence(&last.value.to_zoned_datetime(schedule.zone()?), false);
            if next
                .map_err(|cause| {
                    Error::misconfigured("the cron expression never comes due").caused_by(&cause)
                })?
                .timestamp()
                > now
            {
                return Ok(());
            }
        }
        if repository
            .write_rows(vec![LAST_RUNS.replace(&name, last.as_ref(), &now)?])
            .await?
            && last.is_some()
        {
            let actor = Actor::admin("schedule");
            match schedule.job {
                CrawlKind::Rebuild => self.rebuild(&actor, &schedule.index).await?,
                CrawlKind::Verify => {
                    self.verify(&actor, &schedule.index, schedule.repair)
                        .await?
                }
            };
        }
        Ok(())
    }
}
