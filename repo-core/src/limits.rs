//! Every limit on what a caller may send. docs/limits.md lists them for users.

use std::time::Duration;

use crate::{Error, Result};

/// The longest case ID, in UTF-8.
pub const CASE_ID_BYTES: usize = 256;
/// The most that the metadata of one case or document may take as JSON.
pub const METADATA_BYTES: usize = 128 * 1024;
pub(crate) const EXTERNAL_ID_BYTES: usize = 512;
/// The longest name of a document, in UTF-8.
pub const NAME_BYTES: usize = 1024;
pub(crate) const PATH_BYTES: usize = 4096;
/// Attribute, user, group and token names, and media types.
pub(crate) const LABEL_BYTES: usize = 256;
/// The most groups on one token, case or document.
pub const GROUPS: usize = 200;
/// The most holds on one case or document.
pub const HOLDS: usize = 100;
/// The most holds that one item of a batch may bring. Each is a write of its commit.
pub(crate) const IMPORTED_HOLDS: usize = 80;
pub(crate) const RETENTION_RULES: usize = 500;
/// All the retention rules together, as JSON.
pub(crate) const SCHEDULE_BYTES: usize = 256 * 1024;
/// The most IDs that one bulk job takes. A query takes any number of documents.
pub const BULK_IDS: usize = 100_000;
/// The most text that can be supplied for one document, in UTF-8.
pub const SUPPLIED_TEXT_BYTES: usize = 8 * 1024 * 1024;
/// A version's comment, or a hold's reason.
pub(crate) const COMMENT_BYTES: usize = 1024;
pub(crate) const NOTE_BYTES: usize = 16 * 1024;
/// All the notes on one document, as JSON.
pub(crate) const ALL_NOTES_BYTES: usize = 384 * 1024;
/// The most share links that one document may have at a time.
pub(crate) const SHARES: usize = 200;
pub(crate) const SHARE_DAYS: i64 = 366;
/// A document's list of sources, as JSON.
pub(crate) const SOURCES_BYTES: usize = 64 * 1024;
/// The largest `limit` of a page.
pub const PAGE_ITEMS: usize = 1000;
pub(crate) const BATCH_ITEMS: usize = 1000;
/// The JSON of a batch, or of one step of a restore.
pub const BATCH_BYTES: usize = 8 * 1024 * 1024;
/// A page ends early, with a cursor, once it holds this much.
pub(crate) const PAGE_BYTES: usize = 4 * 1024 * 1024;
/// It also ends once it has passed over this many rows that it does not show.
pub(crate) const PASSED_OVER: usize = 10_000;
pub(crate) const QUERY_BYTES: usize = 8 * 1024;
pub(crate) const QUERY_DEPTH: usize = 20;
pub(crate) const QUERY_TERMS: usize = 400;
pub(crate) const QUERY_PROXIMITY: u32 = 50;
/// The most facets that one search may ask for.
pub const FACETS: usize = 20;
/// The most values that one facet returns.
pub const FACET_VALUES: usize = 100;
/// The most hits that a search can skip.
pub const SKIPPED_HITS: usize = 10_000;
/// The most fields that a report can group by.
pub const REPORT_GROUPINGS: usize = 2;
/// The most sums, averages, minimums and maximums in one report.
pub const REPORT_FIGURES: usize = 20;
/// The most rows in one report.
pub const REPORT_ROWS: usize = 250_000;
/// The longest that a request waits for the feed's next event.
pub const FEED_WAIT: Duration = Duration::from_secs(60);
/// The most checkpoints that one verification takes.
pub(crate) const CHECKPOINTS: usize = 5000;

/// Checks the size of a requested page.
pub fn check_page(limit: usize) -> Result<()> {
    if (1..=PAGE_ITEMS).contains(&limit) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "limit is {limit}; use 1 to {PAGE_ITEMS}, and follow `next` for more"
    )))
}

pub(crate) fn check_batch(items: usize) -> Result<()> {
    if items <= BATCH_ITEMS {
        return Ok(());
    }
    Err(Error::too_large(format!(
        "the batch has {items} items and the limit is {BATCH_ITEMS}; split it"
    )))
}

pub(crate) fn check_comment(comment: Option<&str>) -> Result<()> {
    if comment.is_none_or(|comment| comment.len() <= COMMENT_BYTES) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the comment is longer than {COMMENT_BYTES} bytes; shorten it"
    )))
}

/// Checks a single line of text that names something.
pub(crate) fn check_line(what: &str, text: &str, most_bytes: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!(
            "{what} is empty; give it at least one character"
        )));
    }
    if text.len() > most_bytes {
        return Err(Error::invalid(format!(
            "{what} takes {} bytes; the limit is {most_bytes}",
            text.len()
        )));
    }
    match text.chars().find(|c| c.is_control()) {
        Some(c) => Err(Error::invalid(format!(
            "{what} holds the control character U+{:04X}; remove it",
            u32::from(c)
        ))),
        None => Ok(()),
    }
}
