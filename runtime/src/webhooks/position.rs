//! How far a webhook has come, which every node can read.

use std::time::Duration;

use casestore_core::{
    Actor, Error, EventLog, Feed, FeedRequest, Repository, Result, WebhookStatus,
};
use serde::{Deserialize, Serialize};

use super::settings::WebhookSettings;

/// A reader who waits at all leaves the sealing of events to the background.
const AT_ONCE: Duration = Duration::from_nanos(1);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Position {
    /// Every event before it has been delivered.
    pub cursor: String,
    pub status: WebhookStatus,
}

/// One webhook's row, and its view of the feed.
pub(crate) struct Subscription<'a> {
    pub repository: &'a Repository,
    pub settings: &'a WebhookSettings,
}

impl Subscription<'_> {
    /// A restore brings another log, and with it that log's rows.
    pub(super) async fn row_name(&self) -> Result<String> {
        let label = blake3::hash(self.settings.label().as_bytes()).to_hex();
        let log = self.repository.event_log().id().await?;
        Ok(format!("{log}.{}", &label[..32]))
    }

    pub(super) async fn read_feed(&self, mut request: FeedRequest) -> Result<Feed> {
        request.actions = self.settings.parsed_actions()?;
        let actor = Actor::admin("webhook");
        self.repository.events(&actor, &request).await
    }

    /// A new webhook starts with the next event.
    pub(super) async fn position(&self, row: &str) -> Result<Position> {
        let control = self.repository.control();
        if let Some(known) = control.row(&EventLog::WEBHOOKS, row).await? {
            return Ok(known.value);
        }
        let mut request = FeedRequest::default();
        request.from_now = true;
        let start = Position {
            cursor: self.read_feed(request).await?.next,
            status: WebhookStatus::default(),
        };
        let add = |known: Option<Position>| Ok(known.is_none().then(|| start.clone()));
        let position = control.update(&EventLog::WEBHOOKS, row, add).await?;
        position.ok_or_else(|| Error::internal("a webhook's place was not stored"))
    }

    pub(super) async fn save(&self, row: &str, position: &Position) -> Result<()> {
        let write = EventLog::WEBHOOKS.put(row, position)?;
        self.repository.control().commit(vec![write]).await?;
        Ok(())
    }

    /// From here on no event is missed, even while no server runs.
    pub async fn begin(&self) -> Result<()> {
        self.position(&self.row_name().await?).await.map(drop)
    }

    pub async fn status(&self) -> WebhookStatus {
        let mut status = WebhookStatus::default();
        if let Err(error) = self.fill(&mut status).await {
            status.problem = Some(error.to_string());
        }
        status.name = self.settings.label();
        status
    }

    async fn fill(&self, status: &mut WebhookStatus) -> Result<()> {
        let position = self.position(&self.row_name().await?).await?;
        *status = position.status;
        let mut request = FeedRequest::default();
        request.cursor = Some(position.cursor);
        request.limit = 1;
        request.wait = AT_ONCE;
        if let Some(next) = self.read_feed(request).await?.events.first() {
            status.lag_seconds = self.repository.environment().since(next.at).as_secs_f64();
        }
        Ok(())
    }
}
