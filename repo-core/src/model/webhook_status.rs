//! How a webhook is doing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How far a webhook has come, and why it is stuck if it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct WebhookStatus {
    /// Its name or, if it has none, its receiver's host and a hash of its URL.
    pub name: String,
    /// How many events its receiver has taken.
    pub delivered: u64,
    /// The age of the oldest event that it is not known to have delivered, or 0.
    pub lag_seconds: f64,
    /// How many attempts in a row have failed.
    pub failures: u64,
    /// When the first of those was made.
    pub failing_since: Option<Timestamp>,
    /// Why the last failed.
    pub problem: Option<String>,
}
