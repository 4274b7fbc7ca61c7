//! The rules of a retention schedule, as they are stored and shown.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::period;

/// What a rule's period is counted from. Until it has happened, the document is kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// The document's `created_at`.
    Created,
    /// The closing of its case.
    CaseClosed,
    /// The date in its attribute of this name, or the latest if it holds several.
    Attribute(String),
}

/// A rule to add to the retention schedule.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewRetentionRule {
    /// The documents that it covers, such as `type:invoice`. It sees their records, and no text.
    pub query: String,
    /// What the period is counted from.
    pub trigger: Trigger,
    /// Such as `7 years` or `P7Y`.
    #[schema(example = "P7Y")]
    pub period: String,
}

/// One rule of the retention schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct RetentionRule {
    /// Unique among the rules.
    pub name: String,
    /// The documents that it covers.
    pub query: String,
    /// What the period is counted from.
    pub trigger: Trigger,
    /// In ISO 8601 form, such as `P7Y`.
    pub period: String,
    /// When it was added.
    pub added_at: Timestamp,
    /// Who added it.
    pub added_by: String,
    /// It covers no document that was created after this.
    pub retired_at: Option<Timestamp>,
    /// Who retired it.
    pub retired_by: Option<String>,
    /// It was taken back as a mistake when it was retired. It covers nothing, and is kept as a record.
    #[serde(default)]
    pub is_withdrawn: bool,
    /// It was added when a query took only ISO dates and plain numbers, and is still read so.
    #[serde(default = "was_literal")]
    pub is_literal: bool,
}

fn was_literal() -> bool {
    true
}

/// How long one rule keeps one document.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Retention {
    /// The rule's name.
    pub rule: String,
    /// Its period and trigger, in words.
    pub terms: String,
    /// When it ends. `null` while the trigger has not happened.
    pub until: Option<Timestamp>,
}

impl NewRetentionRule {
    /// A rule that keeps what matches `query` for `period` after `trigger`.
    pub fn new(query: impl Into<String>, trigger: Trigger, period: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            trigger,
            period: period.into(),
        }
    }
}

impl RetentionRule {
    /// Its period and trigger, such as `7 years after its case closes`.
    pub fn terms(&self) -> String {
        format!("{} after {}", period::in_words(&self.period), self.trigger)
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Created => f.write_str("its creation"),
            Self::CaseClosed => f.write_str("its case closes"),
            Self::Attribute(name) => write!(f, "the date in its attribute {name}"),
        }
    }
}
