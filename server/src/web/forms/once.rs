//! Keeps a form that is sent twice from taking effect twice, whichever nodes it reaches.
//!
//! Each page gives its forms a ticket of its own. A ticket and what was typed name a row, which the first request
//! claims and then marks as done.

use std::time::Duration;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use casestore_core::{Actor, ControlTables, Error, Result, Row, Table};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};

use super::{
    outcome::{self, Done},
    posted::PostedForm,
    reshow::Reshow,
};
use crate::{http::problem::Answer, state::App, web::render::link::Link};

/// A row's name begins with the second in which its page was shown.
const FORMS: Table = Table::new("forms");
/// Longer than any session, whose end stops its forms anyway.
const KEPT_SECONDS: i64 = 24 * 3600;
/// Each form clears away this many old rows, so they cannot pile up.
const SWEPT: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(50);
const POLL: Duration = Duration::from_millis(100);

const ALREADY_DONE: &str = "that was already done, and has not been done twice";
const NOTICES_LOST: &str = "the first answer had warnings or a secret, which cannot be shown again. Check what was made before you use it, or make it anew";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Progress {
    Working,
    /// With the page that it led to, less any query: a filter may hold words that a purge must take.
    Done(String),
    /// The same, for an answer whose notices cannot be kept.
    DoneWithNotices(String),
}

pub(crate) fn new_ticket(now: Timestamp) -> String {
    format!("{}.{:032x}", now.as_second(), rand::random::<u128>())
}

pub(crate) async fn take_effect_once(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Answer {
    let now = app.repository().environment().now().as_second();
    let Some(name) = row_name(&request, now) else {
        return Ok(next.run(request).await);
    };
    // In a task, since a second click cuts the first request off.
    let work = tokio::spawn(async move {
        #[expect(
            clippy::disallowed_methods,
            reason = "the table is this file's own, and holds no record"
        )]
        let control = app.repository().control();
        let claim = match claim(control, &name).await? {
            Ok(claim) => claim,
            Err(answer) => return Ok(answer),
        };
        let response = next.run(request).await;
        if let Err(error) = settle(control, &claim, progress_after(&response), now).await {
            tracing::warn!(%error, "cannot record what became of a form");
        }
        Result::<Response>::Ok(response)
    });
    Ok(work.await.map_err(Error::from)??)
}

/// `None` for a request that is no form of a page.
fn row_name(request: &Request, now: i64) -> Option<String> {
    let form = request.extensions().get::<PostedForm>()?;
    let actor = request.extensions().get::<Actor>()?;
    let shown: i64 = form.get("ticket").split_once('.')?.0.parse().ok()?;
    let sent = serde_json::to_vec(&(&actor.name, request.uri().path(), form.fields())).ok()?;
    let hash = hex::encode(Sha256::digest(sent));
    Some(format!("{:012}.{hash}", shown.clamp(0, now + KEPT_SECONDS)))
}

/// The row, or the answer for a form that is done.
async fn claim(control: &ControlTables, name: &str) -> Result<Result<Row<Progress>, Response>> {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        match control.row(&FORMS, name).await?.map(|row| row.value) {
            None if control
                .commit(vec![FORMS.replace(name, None, &Progress::Working)?])
                .await? =>
            {
                return Ok(Ok(Row::written(name, Progress::Working)?));
            }
            Some(Progress::Done(path)) => return Ok(Err(already_done(&path, &[]))),
            Some(Progress::DoneWithNotices(path)) => {
                return Ok(Err(already_done(&path, &[NOTICES_LOST.to_owned()])));
            }
            _ if Instant::now() < deadline => sleep(POLL).await,
            _ => {
                return Err(Error::conflict(
                    "this form was sent before, and is still being worked on or was cut off; see whether it took effect before you send it again",
                ));
            }
        }
    }
}

fn already_done(path: &str, warnings: &[String]) -> Response {
    let page = Link::local(path).unwrap_or_else(|| Link::to("/"));
    outcome::succeeded_despite(&page, ALREADY_DONE, warnings)
}

/// `None` if the form had no effect.
fn progress_after(response: &Response) -> Option<Progress> {
    let Done(page) = response.extensions().get()?;
    let path = page.path().to_owned();
    Some(match response.extensions().get::<Reshow>() {
        Some(_) => Progress::DoneWithNotices(path),
        None => Progress::Done(path),
    })
}

/// A form that had no effect may be sent again.
async fn settle(
    control: &ControlTables,
    claim: &Row<Progress>,
    done: Option<Progress>,
    now: i64,
) -> Result<()> {
    let write = match done {
        Some(done) => FORMS.put(&claim.name, &done)?,
        None => FORMS.remove(claim),
    };
    control.commit(vec![write]).await?;

    let oldest_kept = format!("{:012}", now - KEPT_SECONDS);
    let oldest = control.rows::<Progress>(&FORMS, None, SWEPT).await?;
    let old = oldest.iter().filter(|row| row.name < oldest_kept);
    let removals: Vec<_> = old.map(|row| FORMS.remove(row)).collect();
    if !removals.is_empty() {
        control.commit(removals).await?;
    }
    Ok(())
}
