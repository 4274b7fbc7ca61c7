//! A case's own record.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::period;
use crate::{AttributeValue, CaseId, Error, Hold, Result};

/// Whether work on a case goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaseStatus {
    /// The status of a new case.
    Open,
    /// It still takes uploads. Closing starts `retain_after_close`.
    Closed,
}

/// How far the erasure of a case has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErasureState {
    /// Nothing in the case can be changed, and nothing added to it.
    UnderWay,
    /// Only a tombstone is left, which keeps its ID, groups and audit trail.
    Done,
}

/// A case: its metadata, and the access and retention that cover its documents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Case {
    /// As it was first spelled.
    pub case: CaseId,
    /// A name for people to read.
    pub title: Option<String>,
    /// The case's own metadata, by name.
    pub attributes: BTreeMap<String, AttributeValue>,
    /// Who may see it, beside admins. With none, every signed-in user may.
    pub groups: Vec<String>,
    /// Whether it is open or closed.
    pub status: CaseStatus,
    /// When it was closed, if it is.
    pub closed_at: Option<Timestamp>,
    /// When it had been closed, if it was ever reopened. No import dates a later closing before that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_closed_at: Option<Timestamp>,
    /// Legal holds, each of which covers all its documents.
    pub holds: Vec<Hold>,
    /// Its documents are kept at least until this time.
    pub retain_until: Option<Timestamp>,
    /// An ISO 8601 period, such as `P7Y`. Its documents are kept while it is open, and this long after.
    pub retain_after_close: Option<String>,
    /// When it was first given `retain_until` or `retain_after_close`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retention_set_at: Option<Timestamp>,
    /// Counts changes to the case itself, from 1.
    pub revision: u64,
    /// When the case was created.
    pub created_at: Timestamp,
    /// Set while the case is being erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<ErasureState>,
}

/// A case as the list of cases has it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CaseSummary {
    /// Its ID, as it was first spelled.
    pub case: CaseId,
    /// A name for people to read.
    pub title: Option<String>,
    /// The case's own metadata, by name.
    #[serde(default)]
    pub attributes: BTreeMap<String, AttributeValue>,
    /// Who may see it, beside admins. With none, every signed-in user may.
    pub groups: Vec<String>,
    /// Whether it is open or closed.
    pub status: CaseStatus,
    /// When the case was created.
    pub created_at: Timestamp,
}

impl Case {
    pub(crate) fn new(case: CaseId, now: Timestamp) -> Self {
        Self {
            case,
            title: None,
            attributes: BTreeMap::new(),
            groups: Vec::new(),
            status: CaseStatus::Open,
            closed_at: None,
            last_closed_at: None,
            holds: Vec::new(),
            retain_until: None,
            retain_after_close: None,
            retention_set_at: None,
            revision: 1,
            created_at: now,
            erasure: None,
        }
    }

    pub(crate) fn into_summary(self) -> CaseSummary {
        CaseSummary {
            case: self.case,
            title: self.title,
            attributes: self.attributes,
            groups: self.groups,
            status: self.status,
            created_at: self.created_at,
        }
    }

    pub(crate) fn head(&self) -> CaseHead {
        CaseHead {
            case: self.case.clone(),
            groups: self.groups.clone(),
            erasure: self.erasure,
        }
    }

    pub(crate) fn is_erased(&self) -> bool {
        self.erasure == Some(ErasureState::Done)
    }

    /// Refuses a change to a case that is erased, or is being erased.
    pub(crate) fn check_not_erased(&self) -> Result<()> {
        check_not_erased(&self.case, self.erasure)
    }

    /// `retain_after_close` as people say it, such as `7 years`.
    pub fn period_in_words(&self) -> Option<String> {
        self.retain_after_close.as_deref().map(period::in_words)
    }

    /// When its retention ends, if it has any. While it waits for the case to close, that is never.
    pub fn retention_end(&self) -> Option<Timestamp> {
        let period = self.retain_after_close.as_ref();
        let after_close = period.map(|period| period::end(self.closed_at, period));
        self.retain_until.max(after_close)
    }

    /// When `retain_after_close` would end, had the case closed at this time.
    pub(crate) fn period_end(&self, closed_at: Timestamp) -> Option<Timestamp> {
        let period = self.retain_after_close.as_ref()?;
        Some(period::end(Some(closed_at), period))
    }
}

/// All that access needs of a case's record. It is also the case's entry in the directory.
#[derive(Serialize, Deserialize)]
pub(crate) struct CaseHead {
    pub case: CaseId,
    pub groups: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<ErasureState>,
}

impl CaseHead {
    pub fn check_not_erased(&self) -> Result<()> {
        check_not_erased(&self.case, self.erasure)
    }
}

fn check_not_erased(case: &CaseId, erasure: Option<ErasureState>) -> Result<()> {
    match erasure {
        None => Ok(()),
        Some(ErasureState::UnderWay) => Err(Error::conflict(format!(
            "{case} is being erased; an admin can stop that with `casestore job cancel`"
        ))),
        Some(ErasureState::Done) => Err(Error::conflict(format!(
            "{case} has been erased; use another ID, or have an admin start it anew with `casestore case create`"
        ))),
    }
}
