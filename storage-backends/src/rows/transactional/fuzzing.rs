//! What the fuzz targets reach of the stored forms of rows.

use bytes::Bytes;
use casestore_core::{Environment, kv::Keyspace};

use super::{
    address::{self, Address},
    decision::Decision,
    row::Row,
};
use crate::key_range::KeyRange;

/// The bytes as a row, a decision, a row's key and a crawl group. It panics if it finds a fault.
pub fn row(bytes: &[u8]) {
    if let Ok(row) = Row::decode(Bytes::copy_from_slice(bytes)) {
        let environment = Environment::simulated(row.written_at, 7);
        let written = Row::new(row.value.clone(), row.intent.clone(), &environment);
        let again = Row::decode(written.bytes).unwrap();
        assert_eq!(again.bytes.len(), bytes.len());
        assert_eq!((again.value, again.intent), (row.value, row.intent));
    }
    if let Ok(decision) = Decision::decode(Bytes::copy_from_slice(bytes)) {
        assert_eq!(decision.encode(), bytes);
    }
    if let Ok(key) = address::key_of(Keyspace::Documents, bytes) {
        // The hash that it begins with is not checked.
        assert_eq!(Address::of(&key).key[4..], bytes[4..]);
    }
    if let Ok(range) = KeyRange::decode(bytes, None) {
        let edges = [range.start, range.end.unwrap_or_default()];
        assert_eq!(KeyRange::between(edges.into())[1], bytes);
    }
}
