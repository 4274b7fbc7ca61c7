//! The audit of the whole repository, by time, person, action and case.

use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{
    Actor, AuditRequest, AuditTrail, Error, Repository, Result, Role, cursor,
    kv::Scan,
    limits,
    repository::paging::budget::PageBudget,
    storage::{log_state::Head, stored},
    system::event_log::{
        segment::Segment,
        time_index::{self, TimeSpan},
    },
};

/// A segment's events are far cheaper to pass over than a store's rows.
const PASSING_FACTOR: usize = 20;
const ROWS_PER_SEGMENT: usize = 20;

/// A row of the time index, and how many events of its segment have been gone through.
#[derive(Serialize, Deserialize)]
struct Position(Vec<u8>, usize);

impl Repository {
    /// The events that match, in order of time. A page may be short, or empty, and still have a `next`.
    pub async fn audit(&self, actor: &Actor, request: &AuditRequest) -> Result<AuditTrail> {
        limits::check_page(request.limit)?;
        let (since, until) = request.times();
        if since > until {
            return Err(Error::invalid("since is later than until; swap them"));
        }
        if let Some(case) = &request.case {
            return self
                .case_events(actor, case, request, request.matcher())
                .await;
        }
        actor.require(Role::Admin)?;
        self.stores().check_not_restoring().await?;
        if request.cursor.is_none() {
            self.event_log().catch_up().await?;
        }

        let mut trail = self.search_log(request).await?;
        // Within a minute, the log has a late commit after later ones.
        trail.events.sort_by_key(|event| {
            let time = event.at.as_nanosecond();
            if request.newest_first { -time } else { time }
        });
        self.add_search_words(&mut trail.events).await?;
        if self.event_log().old_events().await?.is_some() {
            let warning = "events from before the upgrade are still being sealed, and may be missing; `casestore job list` shows how far that has come";
            trail.warnings.push(warning.to_owned());
        }
        Ok(trail)
    }

    async fn search_log(&self, request: &AuditRequest) -> Result<AuditTrail> {
        let stores = self.stores();
        let log = Head::read(stores).await?.value.log;
        let scope = format!("audit of {log} {}", request.newest_first);
        let start: Option<Position> = cursor::decode(&scope, request.cursor.as_deref())?;
        let (since, until) = request.times();
        let mut scan = Scan {
            reverse: request.newest_first,
            ..time_index::scan(&log, since, until)
        };
        if let Some(Position(row, _)) = &start {
            scan = scan.starting_at(row.clone());
        }

        let matches = request.matcher();
        let mut budget = PageBudget::new(request.limit);
        let mut events = Vec::new();
        let mut rows = stores.items(scan);
        while let Some(row) = rows.try_next().await? {
            let span: TimeSpan = stored::decode(&row.value)?;
            if span.last < since || span.first > until {
                continue;
            }
            let segment = Segment::read(stores, &log, span.segment).await?;
            budget.pass_over(ROWS_PER_SEGMENT);
            let mut lines: Vec<_> = segment.lines.iter().collect();
            if request.newest_first {
                lines.reverse();
            }
            let skipped = match &start {
                Some(Position(first_row, count)) if *first_row == row.key.sort => *count,
                _ => 0,
            };
            for (count, line) in lines.into_iter().enumerate().skip(skipped) {
                if budget.is_full() || budget.is_spent_times(PASSING_FACTOR) {
                    let next = cursor::encode(&scope, &Position(row.key.sort, count))?;
                    return Ok(AuditTrail::new(events, Some(next)));
                }
                let event = segment.event(line)?;
                // The segment's other minutes have rows of their own.
                if (span.first..=span.last).contains(&event.at) && matches(&event) {
                    budget.take(event.weight());
                    events.push(event);
                } else {
                    budget.pass_over(1);
                }
            }
        }
        Ok(AuditTrail::new(events, None))
    }
}
