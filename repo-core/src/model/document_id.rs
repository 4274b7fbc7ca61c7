//! Document IDs, which sort by creation time.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{CaseKey, Error, Result};

/// No document's ID has this UUID version.
const CASE_VERSION: usize = 8;

/// A UUIDv7 made from the document's creation time, so that key order is date order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, ToSchema)]
pub struct DocumentId(Uuid);

impl DocumentId {
    /// The ID of a document created at `created_at`. The top 62 bits of `random` make it unique.
    pub fn new(created_at: Timestamp, random: u64) -> Self {
        Self(time_ordered(created_at, random))
    }

    /// The ID of a case's own entry in an index. It is 90 bits of a hash, and its time is in the first
    /// minute of 1970, so that an engine which skips ahead by time is not hindered by cases.
    pub fn of_case(case: &CaseKey) -> Self {
        let mut bytes = [0; 16];
        bytes[4..].copy_from_slice(&Sha256::digest(case.as_str())[..12]);
        Self(uuid::Builder::from_custom_bytes(bytes).into_uuid())
    }

    /// Whether it came from [`Self::of_case`].
    pub fn is_of_case(self) -> bool {
        self.0.get_version_num() == CASE_VERSION && self.as_u128() >> 96 == 0
    }

    /// The inverse of [`Self::as_u128`]. It does not check that the bits are a UUIDv7.
    pub fn from_u128(bits: u128) -> Self {
        Self(Uuid::from_u128(bits))
    }

    /// The ID as a number, which sorts as the ID does.
    pub fn as_u128(self) -> u128 {
        self.0.as_u128()
    }

    /// The ID's bytes, big-endian, which sort as the ID does.
    pub fn as_bytes(&self) -> &[u8; 16] {
        self.0.as_bytes()
    }

    /// Which of the content store's folders its objects lie in.
    pub(crate) fn folder(self) -> u8 {
        (self.spread() >> 8) as u8
    }

    /// Random bits, for spreading documents over shards.
    pub(crate) fn spread(self) -> u32 {
        self.as_u128() as u32
    }
}

/// A UUIDv7 whose twelve bits after the millisecond hold its fraction (RFC 9562, method 3).
/// Times before 1970 clamp to it.
pub(crate) fn time_ordered(time: Timestamp, random: u64) -> Uuid {
    let nanoseconds = u128::try_from(time.as_nanosecond()).unwrap_or(0);
    let milliseconds = nanoseconds / 1_000_000;
    let fraction = nanoseconds % 1_000_000 * 4096 / 1_000_000;
    Uuid::from_u128(
        milliseconds << 80 | 0x7 << 76 | fraction << 64 | 0b10 << 62 | u128::from(random >> 2),
    )
}

/// The millisecond in which a [`time_ordered`] ID was made.
pub(crate) fn time_of(id: Uuid) -> Timestamp {
    Timestamp::from_millisecond((id.as_u128() >> 80) as i64).unwrap_or(Timestamp::MAX)
}

impl FromStr for DocumentId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.trim().parse().map(Self).map_err(|_| {
            Error::invalid(format!(
                "{text:?} is not a document ID; list the case to see its IDs"
            ))
        })
    }
}

impl<'de> Deserialize<'de> for DocumentId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Uuid::deserialize(deserializer).map(Self).map_err(|_| {
            serde::de::Error::custom("it is not a document ID; list the case to see its IDs")
        })
    }
}

impl fmt::Display for DocumentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_version_7_and_sort_by_date_with_early_dates_first() {
        let dates = [
            "1931-05-01T00:00:00Z",
            "2009-01-01T00:00:00.0001Z",
            "2009-01-01T00:00:00.0002Z",
            "9999-01-01T00:00:00Z",
        ];
        let ids: Vec<_> = dates
            .iter()
            .zip((0..4).rev())
            .map(|(date, n)| DocumentId::new(date.parse().unwrap(), n << 60))
            .collect();
        assert!(ids.is_sorted());
        assert!(ids.iter().all(|id| id.0.get_version_num() == 7));
        assert_eq!(time_of(ids[0].0), Timestamp::UNIX_EPOCH);
    }
}
