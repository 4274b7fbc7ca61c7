//! A small value that fixes the event log up to one point.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The log's ID, a position in it, and the hash of everything up to there. Keep it outside the repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Checkpoint {
    pub(crate) log: String,
    pub(crate) segments: u64,
    pub(crate) events: u64,
    pub(crate) hash: String,
}

impl Checkpoint {
    /// What the text of every checkpoint begins with.
    pub const PREFIX: &str = "casestore-log:1:";
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = format!(
            "{}:{}:{}:{}",
            self.log, self.segments, self.events, self.hash
        );
        write!(f, "{}{position}:{}", Self::PREFIX, check_digits(&position))
    }
}

/// So that a checkpoint which was copied wrongly is not taken for tampering.
fn check_digits(position: &str) -> String {
    hex::encode(&blake3::hash(position.as_bytes()).as_bytes()[..2])
}

impl FromStr for Checkpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (position, digits) = text.trim().strip_prefix(Self::PREFIX)?.rsplit_once(':')?;
            let parts: Vec<_> = position.split(':').collect();
            let [log, segments, events, hash] = parts[..] else {
                return None;
            };
            let checkpoint = Self {
                log: log.to_owned(),
                segments: segments.parse().ok()?,
                events: events.parse().ok()?,
                hash: hash.to_owned(),
            };
            (check_digits(position) == digits).then_some(checkpoint)
        };
        parse().ok_or_else(|| {
            Error::invalid(
                "the checkpoint is cut short or mistyped; give all of what `casestore events checkpoint` printed",
            )
        })
    }
}

impl TryFrom<String> for Checkpoint {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Checkpoint> for String {
    fn from(checkpoint: Checkpoint) -> Self {
        checkpoint.to_string()
    }
}
