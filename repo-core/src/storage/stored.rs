//! The frame of every stored value: one byte of format version, then JSON.

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub(crate) const FORMAT: u8 = 1;
/// For a value that a release which knows only format 1 would misread. It refuses that value by name instead.
pub(crate) const FORMAT_2: u8 = 2;
/// Marks a repository whose rules, such as retention schedules, an earlier release would not enforce.
pub(crate) const FORMAT_3: u8 = 3;
/// Marks a repository with an event log, past which an earlier release would make changes.
pub(crate) const FORMAT_4: u8 = 4;
/// Marks a repository with notes, share links and page images, which a release before format 5 would leave behind in
/// a purge, and with revoked people, whose tokens and links any earlier release would still honour.
pub(crate) const FORMAT_6: u8 = 6;

pub(crate) fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut json = Vec::with_capacity(512);
    append_json(&mut json, value)?;
    Ok(json)
}

pub(crate) fn append_json(bytes: &mut Vec<u8>, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(bytes, value)
        .map_err(|cause| Error::internal("cannot encode a record").caused_by(&cause))
}

/// Tells a value from its earlier states, and does not give it away.
pub(crate) fn short_hash(value: &impl Serialize) -> Result<String> {
    Ok(hex::encode(&Sha256::digest(to_json(value)?)[..8]))
}

pub(crate) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    // Checking the text in one go is quicker than checking each of its strings.
    let json = str::from_utf8(json).map_err(|cause| damaged().caused_by(&cause))?;
    serde_json::from_str(json).map_err(|cause| damaged().caused_by(&cause))
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Bytes> {
    encode_as(FORMAT, value)
}

pub(crate) fn encode_as(format: u8, value: &impl Serialize) -> Result<Bytes> {
    let mut bytes = Vec::with_capacity(384);
    bytes.push(format);
    append_json(&mut bytes, value)?;
    Ok(bytes.into())
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    from_json(body(bytes)?)
}

/// What follows the format version, if this release can read it.
pub(crate) fn body(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.split_first() {
        Some((&(FORMAT..=FORMAT_6), body)) => Ok(body),
        Some((format, _)) if *format > FORMAT_6 => Err(Error::misconfigured(format!(
            "the store holds format {format}, and this casestore reads up to format {FORMAT_6}; upgrade casestore"
        ))),
        _ => Err(damaged()),
    }
}

/// What follows a stored count. Only damage brings one to its end, and it must not wrap.
pub(crate) fn next(count: u64) -> Result<u64> {
    count.checked_add(1).ok_or_else(damaged)
}

pub(crate) fn damaged() -> Error {
    Error::damaged("a stored record is damaged (restore the store from a backup)")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_newer_format_is_refused_by_name() {
        assert!(
            decode::<u8>(b"\x071")
                .unwrap_err()
                .to_string()
                .contains("holds format 7")
        );
    }

    #[test]
    fn a_malformed_value_is_damage() {
        for bytes in [&b""[..], b"\0", b"\x01", b"\x01{"] {
            assert_eq!(decode::<u8>(bytes).unwrap_err().kind(), ErrorKind::Damaged);
        }
    }
}
