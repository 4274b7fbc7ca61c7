//! The opaque `next` of a page.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Error, Result, storage::stored};

const CHECK_BYTES: usize = 6;

/// `scope` names the listing and its order, so that a cursor from another is refused.
pub fn encode(scope: &str, position: &impl Serialize) -> Result<String> {
    Ok(encode_bytes(scope, &stored::to_json(position)?))
}

/// The same, for a position that would be too long as JSON.
pub fn encode_bytes(scope: &str, position: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode([&check(scope, position), position].concat())
}

/// The position that [`encode`] was given, or `None` for a missing or empty cursor.
pub fn decode<T: DeserializeOwned>(scope: &str, cursor: Option<&str>) -> Result<Option<T>> {
    let json = decode_bytes(scope, cursor)?;
    json.map(|json| serde_json::from_slice(&json).map_err(|_| foreign()))
        .transpose()
}

/// The position that [`encode_bytes`] was given, or `None` for a missing or empty cursor.
pub fn decode_bytes(scope: &str, cursor: Option<&str>) -> Result<Option<Vec<u8>>> {
    let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) else {
        return Ok(None);
    };
    let bytes = URL_SAFE_NO_PAD.decode(cursor).unwrap_or_default();
    bytes
        .split_at_checked(CHECK_BYTES)
        .filter(|(sum, position)| check(scope, position) == *sum)
        .map(|(_, position)| Some(position.to_vec()))
        .ok_or_else(foreign)
}

pub(crate) fn foreign() -> Error {
    Error::invalid(
        "the cursor does not belong to this listing; send `next` unchanged, with the same sort, or start again without it",
    )
}

fn check(scope: &str, position: &[u8]) -> Vec<u8> {
    Sha256::new()
        .chain_update(scope)
        .chain_update([0])
        .chain_update(position)
        .finalize()[..CHECK_BYTES]
        .to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_works_only_in_its_own_listing() {
        let cursor = encode("a", &7).unwrap();
        assert_eq!(decode::<u8>("a", Some(&cursor)).unwrap(), Some(7));
        assert!(decode::<u8>("b", Some(&cursor)).is_err());
        assert!(decode::<u8>("a", Some("no such cursor")).is_err());
    }
}
