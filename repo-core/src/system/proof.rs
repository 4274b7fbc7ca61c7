//! What ties a revision to the event log: a salted hash of the state that it left.
//!
//! The event holds only the hash, and so outlives a purge. The state and the salt are kept apart, and erased.
//!
//! It is a hash of the record, XOR a hash of the salt and the rest. So a history entry alone says what its record
//! must hash to, and a verification need not look each record up.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AuditEvent, Result, model::record, storage::stored};

pub(crate) type RecordHash = [u8; 32];

/// For a revision that left no record, or whose record was not kept.
pub(crate) const NO_RECORD: RecordHash = [0; 32];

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
            hash: URL_SAFE_NO_PAD.encode(masked(record_hash(record)?, &salt, details)),
            salt: Some(salt),
            before_log: false,
        })
    }

    /// What the record must hash to. `None` once the salt is erased.
    pub fn record_hash(&self, details: &[u8]) -> Option<RecordHash> {
        let mut hash = RecordHash::default();
        URL_SAFE_NO_PAD.decode_slice(&self.hash, &mut hash).ok()?;
        Some(masked(hash, self.salt.as_ref()?, details))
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

pub(crate) fn record_hash(record: Option<&[u8]>) -> Result<RecordHash> {
    let Some(record) = record else {
        return Ok(NO_RECORD);
    };
    let mut json = stored::body(record)?;
    let mut state = FirstLine::default();
    if let Some(end) = memchr::memchr(b'\n', json) {
        state = stored::from_json(&json[..end])?;
        state.has_groups = record::says_it_has_groups(&json[..end]);
        json = &json[end + 1..];
    }
    let object = state.object.unwrap_or_default();
    let checksum = state.blake3.unwrap_or_default();
    let has_groups = [u8::from(state.has_groups)];
    Ok(hash_of(&[
        json,
        object.as_bytes(),
        checksum.as_bytes(),
        &has_groups,
    ]))
}

/// Doing it twice gives the hash back.
fn masked(hash: RecordHash, salt: &str, details: &[u8]) -> RecordHash {
    let mask = hash_of(&[salt.as_bytes(), details]);
    std::array::from_fn(|byte| hash[byte] ^ mask[byte])
}

fn hash_of(parts: &[&[u8]]) -> RecordHash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}
