//! What ties a revision to the event log: a salted hash of the state that it left.
//!
//! The event holds only the hash, and so outlives a purge. The state and the salt are kept apart, and erased.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AuditEvent, Result, model::record, storage::stored};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proof {
    /// The ID of the revision's event.
    pub event: Uuid,
    pub hash: String,
    /// `None` once the state has been erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub salt: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub before_log: bool,
}

impl Proof {
    /// `record` is the document's or the case's as it is stored, unless there is none. `details` is
    /// whatever else the revision keeps that its event does not.
    pub fn new(event: Uuid, salt: u128, record: Option<&[u8]>, details: &[u8]) -> Result<Self> {
        let salt = URL_SAFE_NO_PAD.encode(salt.to_le_bytes());
        Ok(Self {
            event,
            hash: state_hash(&salt, record, details)?,
            salt: Some(salt),
            before_log: false,
        })
    }

    pub fn covers(&self, record: Option<&[u8]>, details: &[u8]) -> bool {
        let hash = self
            .salt
            .as_ref()
            .map(|salt| state_hash(salt, record, details));
        matches!(hash, Some(Ok(hash)) if hash == self.hash)
    }

    pub fn add_to(&self, event: AuditEvent) -> AuditEvent {
        AuditEvent {
            id: Some(self.event),
            state_hash: Some(self.hash.clone()),
            before_log: self.before_log,
            ..event
        }
    }
}

/// Of the first line of a document's record, what only a revision changes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FirstLine {
    object: Option<String>,
    blake3: Option<String>,
    /// Whether listings take the document to have groups, which they see from the line's end alone.
    #[serde(skip)]
    has_groups: bool,
}

fn state_hash(salt: &str, record: Option<&[u8]>, details: &[u8]) -> Result<String> {
    let mut json = record.map(stored::body).transpose()?.unwrap_or_default();
    let mut state = FirstLine::default();
    if let Some(end) = memchr::memchr(b'\n', json) {
        state = stored::from_json(&json[..end])?;
        state.has_groups = record::says_it_has_groups(&json[..end]);
        json = &json[end + 1..];
    }
    let object = state.object.unwrap_or_default();
    let checksum = state.blake3.unwrap_or_default();

    let mut hasher = blake3::Hasher::new();
    for part in [
        salt.as_bytes(),
        json,
        object.as_bytes(),
        checksum.as_bytes(),
        &[u8::from(state.has_groups)],
        details,
    ] {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    Ok(URL_SAFE_NO_PAD.encode(hasher.finalize().as_bytes()))
}
