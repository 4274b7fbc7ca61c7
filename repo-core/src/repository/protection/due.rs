//! Whether a document is past its retention, and why.

use futures::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Action, Case, CaseStatus, Document, DocumentId, Repository, Result,
    model::{field::ChangedField, protection, schedule::Schedule},
};

/// Why a document is past its retention.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Due {
    /// The document's ID.
    pub id: DocumentId,
    /// The rule that ended last, in words.
    pub reason: String,
    /// When that rule ended.
    pub retention_ended_at: Timestamp,
    /// When it came into its case or got its last version, whatever its `created_at` says.
    pub stored_at: Timestamp,
    /// It was stored after its retention had been set and had ended, so it was never retained.
    pub is_late: bool,
    /// Whether its case is open or closed.
    pub case_status: CaseStatus,
    /// When its case was closed, if it is.
    pub case_closed_at: Option<Timestamp>,
}

/// The last of a document's retentions to end, whether it is its own, its case's or a rule's.
pub(super) struct LastRetention {
    end: Timestamp,
    reason: String,
    /// When the latest of its case's and the rules' was set.
    set_at: Option<Timestamp>,
}

fn day(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// `None` if it never had one.
pub(super) fn last_retention(
    case: &Case,
    document: &Document,
    schedule: &Schedule,
) -> Option<LastRetention> {
    let covers = schedule.covers(case, document);
    let longest = covers.iter().max_by_key(|cover| cover.end());
    let own_end = document.retention_end(case);
    let end = own_end
        .max(case.retention_end())
        .max(longest.map(|cover| cover.end()))?;

    let reason = match (longest, case.closed_at.zip(case.period_in_words())) {
        _ if own_end == Some(end) => format!("the document was retained until {}", day(end)),
        (Some(cover), _) if cover.end() == end => {
            format!(
                "the rule {:?} retained it for {}",
                cover.rule.name,
                cover.rule.terms()
            )
        }
        (_, Some((closed_at, period))) if case.retain_until != Some(end) => {
            format!(
                "its case closed on {}, and was retained for {period}",
                day(closed_at)
            )
        }
        _ => format!("its case was retained until {}", day(end)),
    };
    let rules_set_at = covers.iter().map(|cover| cover.rule.added_at).max();
    Some(LastRetention {
        end,
        reason,
        set_at: rules_set_at.max(case.retention_set_at),
    })
}

impl Repository {
    /// `None` unless it had a retention, is past it, and is under no hold.
    pub(super) async fn due(
        &self,
        case: &Case,
        document: &Document,
        schedule: &Schedule,
    ) -> Result<Option<Due>> {
        let Some(LastRetention {
            end,
            reason,
            set_at,
        }) = last_retention(case, document, schedule)
        else {
            return Ok(None);
        };
        if protection::check_may_leave(case, document, schedule, self.now()).is_err() {
            return Ok(None);
        }
        // Whoever sets a date that has passed means it for what is there at that moment.
        let mut covered_until = set_at.map_or(end, |set_at| set_at.max(end));
        let mut entries = self.history().newest_first(document.id);
        while let Some(entry) = entries.try_next().await? {
            if entry.changed.contains(&ChangedField::RetainUntil) {
                covered_until = covered_until.max(entry.at);
            }
            if matches!(
                entry.action,
                Action::Created | Action::VersionAdded | Action::CheckedIn | Action::Moved
            ) {
                return Ok(Some(Due {
                    id: document.id,
                    reason,
                    retention_ended_at: end,
                    stored_at: entry.at,
                    is_late: entry.at > covered_until,
                    case_status: case.status,
                    case_closed_at: case.closed_at,
                }));
            }
        }
        Ok(None)
    }
}
