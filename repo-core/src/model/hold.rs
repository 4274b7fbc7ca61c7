//! Legal holds.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::case_id::fold_case;
use crate::{Error, Result, limits};

/// A legal hold. While one stands, nothing that it covers is deleted, purged or moved out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Hold {
    /// Names the hold when it is released.
    pub id: String,
    /// The matter that it belongs to. Holds that share one are listed and released together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Why it was placed.
    pub reason: String,
    /// When it was placed.
    pub placed_at: Timestamp,
    /// Who placed it.
    pub placed_by: String,
}

/// A hold to place.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewHold {
    /// Why it is placed.
    pub reason: String,
    /// The matter that it belongs to. Without one, the reason stands for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// A hold that comes from another system.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ImportedHold {
    /// Why it was placed.
    pub reason: String,
    /// The matter that it belongs to. Without one, the reason stands for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The original date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placed_at: Option<Timestamp>,
    /// Who placed it there. The history still records who imported it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placed_by: Option<String>,
}

impl NewHold {
    /// A hold for this reason, which belongs to the named matter if one is given.
    pub fn new(reason: impl Into<String>, name: Option<String>) -> Self {
        Self {
            reason: reason.into(),
            name,
        }
    }
}

impl From<&Hold> for ImportedHold {
    fn from(hold: &Hold) -> Self {
        Self {
            reason: hold.reason.clone(),
            name: hold.name.clone(),
            placed_at: Some(hold.placed_at),
            placed_by: Some(hold.placed_by.clone()),
        }
    }
}

impl Hold {
    /// Its name or, if it has none, its reason.
    pub fn matter(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.reason)
    }

    pub(crate) fn belongs_to(&self, matter: &str) -> bool {
        matter_key(self.matter()) == matter_key(matter)
    }

    /// Whether the two differ only in when they were placed, and by whom.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        self.reason == other.reason && self.belongs_to(other.matter())
    }

    pub(crate) fn check(&self) -> Result<()> {
        limits::check_line("the reason", &self.reason, limits::COMMENT_BYTES)?;
        limits::check_line("placed_by", &self.placed_by, limits::LABEL_BYTES)?;
        match &self.name {
            Some(name) => limits::check_line("the hold's name", name, limits::LABEL_BYTES),
            None => Ok(()),
        }
    }
}

/// Equal for all spellings of one matter's name.
pub(crate) fn matter_key(matter: &str) -> String {
    fold_case(matter.trim())
}

pub(crate) fn place(holds: &mut Vec<Hold>, hold: &Hold) -> Result<()> {
    if holds.len() >= limits::HOLDS {
        return Err(Error::conflict(format!(
            "there are already {} holds, which is the limit; release one",
            limits::HOLDS
        )));
    }
    holds.push(hold.clone());
    Ok(())
}

/// Places those that are not there yet. It gives their reasons, for the audit trail, if there were any.
pub(crate) fn place_missing(holds: &mut Vec<Hold>, wanted: &[Hold]) -> Result<Option<String>> {
    let mut reasons = Vec::new();
    for hold in wanted {
        if !holds.iter().any(|placed| placed.repeats(hold)) {
            place(holds, hold)?;
            reasons.push(hold.reason.as_str());
        }
    }
    Ok((!reasons.is_empty()).then(|| reasons.join("; ")))
}

/// Releases the first hold that `is_meant` accepts.
pub(crate) fn release(holds: &mut Vec<Hold>, is_meant: impl Fn(&Hold) -> bool) -> Option<Hold> {
    let position = holds.iter().position(is_meant)?;
    Some(holds.remove(position))
}
