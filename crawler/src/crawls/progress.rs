//! How far a crawl has come, and how long it has left.

use casestore_core::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::record::{Crawl, CrawlState};
use crate::crawler::Crawler;

/// A crawl, with how fast it is going.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CrawlStatus {
    /// Its stored record.
    #[serde(flatten)]
    pub crawl: Crawl,
    /// Including those of the groups that are in progress.
    pub documents_read: u64,
    /// The numbers of the groups that are in progress, on any node.
    pub groups_in_hand: Vec<u64>,
    /// The mean since it started, without its pauses.
    pub documents_per_second: f64,
    /// An estimate, while it is running.
    pub seconds_left: Option<u64>,
}

impl Crawler {
    pub(crate) async fn describe(&self, crawl: Crawl) -> Result<CrawlStatus> {
        let mut documents_read = crawl.documents;
        let mut groups_in_hand = Vec::new();
        if !crawl.state.is_over() {
            for group in self.started_groups(&crawl).await? {
                documents_read += group.documents_read;
                if group.is_in_hand {
                    groups_in_hand.push(group.number);
                }
            }
        }

        let now = self.repository().environment().now();
        let seconds = crawl.working_seconds(now).max(0.001);
        Ok(CrawlStatus {
            documents_read,
            groups_in_hand,
            documents_per_second: documents_read as f64 / seconds,
            seconds_left: seconds_left(&crawl, documents_read, seconds),
            crawl,
        })
    }
}

fn seconds_left(crawl: &Crawl, documents_read: u64, seconds_so_far: f64) -> Option<u64> {
    // A verify ends with the slower of its two walks.
    let done = match crawl.entries {
        Some(entries) => entries.min(documents_read),
        None => documents_read,
    };
    if crawl.state != CrawlState::Running || done == 0 {
        return None;
    }

    // A store's own count of its items can be hours old, so finished groups are the better guide.
    let expected = (crawl.documents * crawl.groups)
        .checked_div(crawl.groups_done)
        .unwrap_or(crawl.documents_estimated);
    let left = expected.saturating_sub(done);
    Some((left as f64 * seconds_so_far / done as f64).ceil() as u64)
}
