use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A legal hold. While one stands, nothing that it covers is deleted, purged or moved out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Hold {
    pub id: String,
    pub reason: String,
    pub placed_at: Timestamp,
    pub placed_by: String,
}
