//! Starts scheduled crawls. Each time is claimed in the store, so one node of many acts on it.

use std::time::Duration;

use casestore_core::{Actor, Error, Result, Table};
use jiff::Timestamp;

use super::record::CrawlKind;
use crate::{crawler::Crawler, settings::Schedule};

const LAST_RUNS: Table = Table::new("schedules");
const POLL: Duration = Duration::from_secs(5);

impl Crawler {
    pub(crate) async fn run_schedules(&self) {
        let schedules = &self.settings().schedule;
        if schedules.is_empty() {
            return;
        }
        loop {
            for schedule in schedules {
                if let Err(error) = self.start_if_due(schedule).await {
                    tracing::warn!(%error, index = schedule.index, "cannot start a scheduled crawl");
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Times missed while no node ran are made up for by one run.
    async fn start_if_due(&self, schedule: &Schedule) -> Result<()> {
        let control = self.repository().control();
        let name = row_name(schedule);
        let last = control.row::<Timestamp>(&LAST_RUNS, &name).await?;
        let now = self.repository().environment().now();
        if let Some(last) = &last
            && next_run(schedule, last.value)? > now
        {
            return Ok(());
        }

        let claim = LAST_RUNS.replace(&name, last.as_ref(), &now)?;
        let is_claimed = control.commit(vec![claim]).await?;
        // A new schedule only records the time from which it counts.
        if !is_claimed || last.is_none() {
            return Ok(());
        }

        let actor = Actor::admin("schedule");
        let index = &schedule.index;
        match schedule.job {
            CrawlKind::Rebuild => self.rebuild(&actor, index).await?,
            CrawlKind::Verify => self.verify(&actor, index, schedule.repair).await?,
        };
        Ok(())
    }
}

fn row_name(schedule: &Schedule) -> String {
    format!(
        "{:?} {} {} {}",
        schedule.job,
        schedule.index,
        schedule.repair,
        schedule.cron.as_str()
    )
}

fn next_run(schedule: &Schedule, last_run: Timestamp) -> Result<Timestamp> {
    let last_run = last_run.to_zoned_datetime(schedule.zone()?);
    match schedule.cron.find_next_occurrence(&last_run, false) {
        Ok(next) => Ok(next.timestamp()),
        Err(cause) => {
            Err(Error::misconfigured("the cron expression never comes due").caused_by(&cause))
        }
    }
}
