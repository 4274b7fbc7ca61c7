//! Listing legal holds across cases, from their register.

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Actor, CaseId, DocumentId, Hold, Repository, Result, Role, Row, cursor, limits,
    model::subject::Subject,
    repository::access::not_found::if_found,
    storage::{
        hold_register::{RegisteredHold, matter_prefix},
        lifecycle::CURRENT_OR_TRASH,
        tables::{HOLDS, RUNNING_UPGRADES},
        upgrade::{HOLDS_ROW, Upgrade},
    },
};

const AT_ONCE: usize = 16;

/// A hold, and what it is on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PlacedHold {
    /// The case that it is on, or that its document is in.
    pub case: CaseId,
    /// Left out for a hold on the whole case.
    pub document: Option<DocumentId>,
    /// The hold itself.
    #[serde(flatten)]
    pub hold: Hold,
}

/// A page of holds, with those of one matter together. It may be short, or empty, and still have a `next`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct HoldList {
    /// The holds of this page.
    pub holds: Vec<PlacedHold>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
    /// Says so if holds from before an upgrade may still be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Repository {
    /// The holds on all cases and documents, the trash included, or those of one matter.
    pub async fn holds(
        &self,
        actor: &Actor,
        matter: Option<&str>,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<HoldList> {
        actor.require(Role::Admin)?;
        limits::check_page(limit)?;
        let scope = format!("holds {}", matter.map(matter_prefix).unwrap_or_default());
        let after: Option<String> = cursor::decode(&scope, cursor)?;

        let mut warnings = Vec::new();
        if self.is_upgrading().await? {
            let warning = "holds from before the upgrade may be missing; `casestore job list` shows when it is done";
            warnings.push(warning.to_owned());
        }
        let rows = self.registered_holds(matter, after, limit).await?;
        let last = rows.last().filter(|_| rows.len() == limit);
        let next = last
            .map(|row| cursor::encode(&scope, &row.name))
            .transpose()?;

        let reads: Vec<_> = rows
            .iter()
            .map(|row| self.placed_hold(actor, &row.value))
            .collect();
        let holds: Vec<_> = stream::iter(reads).buffered(AT_ONCE).try_collect().await?;
        Ok(HoldList {
            holds: holds.into_iter().flatten().collect(),
            next,
            warnings,
        })
    }

    /// Whether the job that follows an upgrade from format 1 has yet to finish.
    pub async fn is_upgrading(&self) -> Result<bool> {
        let row = self
            .control()
            .row::<Upgrade>(&RUNNING_UPGRADES, HOLDS_ROW)
            .await?;
        Ok(row.is_some())
    }

    /// Fewer than `limit` is the end.
    pub(crate) async fn registered_holds(
        &self,
        matter: Option<&str>,
        after: Option<String>,
        limit: usize,
    ) -> Result<Vec<Row<RegisteredHold>>> {
        let prefix = matter.map(matter_prefix).unwrap_or_default();
        let scan = HOLDS.scan(limit).with_prefix(prefix.as_bytes());
        let items = self
            .stores()
            .scan_fully(scan.resumed(after.map(Vec::from)))
            .await?;
        items.into_iter().map(Row::decode).collect()
    }

    /// `None` if it has been released.
    async fn placed_hold(&self, actor: &Actor, row: &RegisteredHold) -> Result<Option<PlacedHold>> {
        let found = match &row.subject {
            Subject::Case(case) => {
                let case = if_found(self.case(actor, case).await)?;
                case.map(|case| (case.case, None, case.holds))
            }
            Subject::Document(id) => {
                let loaded = if_found(self.load_by_id(actor, *id, CURRENT_OR_TRASH).await)?;
                let document = loaded.map(|loaded| loaded.record.document);
                document.map(|document| (document.case, Some(*id), document.holds))
            }
        };
        let Some((case, document, holds)) = found else {
            return Ok(None);
        };
        let hold = holds.into_iter().find(|hold| hold.id == row.hold);
        Ok(hold.map(|hold| PlacedHold {
            case,
            document,
            hold,
        }))
    }
}
