//! The one place that builds keys. docs/format.md describes the layout.

use std::ops::Bound;

use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{
    CaseKey, DocumentId, Lane, Table, VersionLabel,
    kv::{Key, Keyspace, Scan},
};

// The first byte of a sort key, in keyspaces that hold several kinds of record.
const REVISION: u8 = b'r';
const DOWNLOAD: u8 = b'd';
const MOVED_OUT: u8 = b'm';
const CASE: u8 = b'c';
const TRASH: u8 = b't';
const AUDIT: u8 = b'a';
const EXTERNAL_ID: u8 = b'x';
const IMPORT_KEY: u8 = b'i';

/// The case directory is spread over this many partitions, so that new cases do not queue for one.
pub(crate) const DIRECTORY_SHARDS: u8 = 16;

pub(crate) fn document(case: &CaseKey, id: DocumentId) -> Key {
    Key::new(Keyspace::Documents, case.as_str(), id.as_bytes())
}

pub(crate) fn documents(case: &CaseKey, limit: usize) -> Scan {
    Scan::new(Keyspace::Documents, case.as_str(), limit)
}

pub(crate) fn revision(id: DocumentId, revision: u64) -> Key {
    Key::new(
        Keyspace::History,
        id.as_bytes(),
        tagged(REVISION, &revision.to_be_bytes()),
    )
}

pub(crate) fn revisions(id: DocumentId, limit: usize) -> Scan {
    Scan::new(Keyspace::History, id.as_bytes(), limit).with_prefix(&[REVISION])
}

pub(crate) fn download(id: DocumentId, event: Uuid) -> Key {
    Key::new(
        Keyspace::History,
        id.as_bytes(),
        tagged(DOWNLOAD, event.as_bytes()),
    )
}

pub(crate) fn downloads(id: DocumentId, limit: usize) -> Scan {
    Scan::new(Keyspace::History, id.as_bytes(), limit).with_prefix(&[DOWNLOAD])
}

/// Says that the document was once in this case, so that its old address still leads to it.
pub(crate) fn moved_out(case: &CaseKey, id: DocumentId) -> Key {
    in_case(case, MOVED_OUT, id.as_bytes())
}

pub(crate) fn all_trash(case: &CaseKey, limit: usize) -> Scan {
    Scan::new(Keyspace::Cases, case.as_str(), limit).with_prefix(&[TRASH])
}

pub(crate) fn audits(case: &CaseKey, limit: usize) -> Scan {
    Scan::new(Keyspace::Cases, case.as_str(), limit).with_prefix(&[AUDIT])
}

pub(crate) fn case(case: &CaseKey) -> Key {
    in_case(case, CASE, &[])
}

pub(crate) fn trash(case: &CaseKey, id: DocumentId) -> Key {
    in_case(case, TRASH, id.as_bytes())
}

pub(crate) fn audit(case: &CaseKey, event: Uuid) -> Key {
    in_case(case, AUDIT, event.as_bytes())
}

// These two are hashed: they outlive a purge, and may hold a person's name.
pub(crate) fn external_id(case: &CaseKey, external_id: &str) -> Key {
    in_case(case, EXTERNAL_ID, &Sha256::digest(external_id))
}

pub(crate) fn import_key(case: &CaseKey, import_key: &str) -> Key {
    in_case(case, IMPORT_KEY, &Sha256::digest(import_key))
}

/// A page of a claim's older version labels, named by the highest of them.
pub(crate) fn claim_page(claim: &Key, highest: VersionLabel) -> Key {
    Key {
        sort: [claim.sort.clone(), highest.sort_key()].concat(),
        ..claim.clone()
    }
}

/// Finds the page that would hold a label.
pub(crate) fn claim_page_of(claim: &Key, label: VersionLabel) -> Scan {
    let pages = Scan::new(claim.keyspace, claim.partition.clone(), 1).with_prefix(&claim.sort);
    Scan {
        lower: Bound::Included(claim_page(claim, label).sort),
        ..pages
    }
}

pub(crate) fn note(lane: &Lane, shard: u16, id: Uuid) -> Key {
    Key::new(
        Keyspace::Queues,
        queue_partition(lane, shard),
        id.as_bytes(),
    )
}

pub(crate) fn notes(lane: &Lane, shard: u16, limit: usize) -> Scan {
    Scan::new(Keyspace::Queues, queue_partition(lane, shard), limit)
}

/// The name of the lane that a note's key lies in.
pub(crate) fn lane_name(key: &Key) -> Option<&[u8]> {
    let queue = (key.keyspace == Keyspace::Queues).then_some(&key.partition)?;
    Some(&queue[..queue.iter().rposition(|byte| *byte == b'/')?])
}

pub(crate) fn control(table: &Table, name: &str) -> Key {
    Key::new(Keyspace::Control, table.name(), name)
}

pub(crate) fn directory_entry(case: &CaseKey) -> Key {
    control(
        &directory(Sha256::digest(case.as_str())[0] % DIRECTORY_SHARDS),
        case.as_str(),
    )
}

pub(crate) fn directory(shard: u8) -> Table {
    Table::new("cases").shard(shard)
}

/// What a key holds, as far as backups and checks need to know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Document,
    Trash,
    Revision,
    Claim,
    Other,
    /// Queues, leases, crawls and the like, which belong to one installation.
    Working,
}

const LASTING_TABLES: [&[u8]; 6] = [
    b"cases",
    b"tokens",
    b"retention",
    b"merges",
    b"merged",
    b"fences",
];

pub(crate) fn kind(key: &Key) -> Kind {
    let is_lasting = || {
        key.partition
            .split(|byte| *byte == b'/')
            .next()
            .is_some_and(|table| LASTING_TABLES.contains(&table))
    };
    match (key.keyspace, key.sort.first().copied()) {
        (Keyspace::Documents, _) => Kind::Document,
        (Keyspace::History, Some(REVISION)) => Kind::Revision,
        (Keyspace::Cases, Some(TRASH)) => Kind::Trash,
        (Keyspace::Cases, Some(EXTERNAL_ID | IMPORT_KEY)) => Kind::Claim,
        (Keyspace::History | Keyspace::Cases, _) => Kind::Other,
        (Keyspace::Control, _) if is_lasting() => Kind::Other,
        _ => Kind::Working,
    }
}

pub(crate) fn history_owner(key: &Key) -> Option<DocumentId> {
    let bytes = key
        .partition
        .as_slice()
        .try_into()
        .ok()
        .filter(|_| key.keyspace == Keyspace::History)?;
    Some(DocumentId::from_u128(u128::from_be_bytes(bytes)))
}

fn queue_partition(lane: &Lane, shard: u16) -> String {
    format!("{lane}/{shard}")
}

fn in_case(case: &CaseKey, kind: u8, rest: &[u8]) -> Key {
    Key::new(Keyspace::Cases, case.as_str(), tagged(kind, rest))
}

fn tagged(kind: u8, rest: &[u8]) -> Vec<u8> {
    [&[kind], rest].concat()
}

/// A partition and a sort key as one byte string, for stores with a single ordered key.
///
/// A zero byte in the partition is written `00 FF`, and `00 01` ends it. So no partition's form is
/// a prefix of another's, and flat keys sort as their (partition, sort) pairs do.
pub mod flat {
    pub fn join(partition: &[u8], sort: &[u8]) -> Vec<u8> {
        let mut flat = Vec::with_capacity(partition.len() + sort.len() + 4);
        append(&mut flat, partition, sort);
        flat
    }

    pub fn append(flat: &mut Vec<u8>, partition: &[u8], sort: &[u8]) {
        for part in partition.split_inclusive(|byte| *byte == 0) {
            flat.extend_from_slice(part);
            if part.ends_with(&[0]) {
                flat.push(0xFF);
            }
        }
        flat.extend([0, 1]);
        flat.extend(sort);
    }

    /// The length of the partition's part, its end mark included.
    pub fn prefix_length(flat: &[u8]) -> Option<usize> {
        flat.windows(2)
            .position(|pair| pair == [0, 1])
            .map(|start| start + 2)
    }

    /// The first flat key past all of a partition's.
    pub fn end_of(partition: &[u8]) -> Vec<u8> {
        let mut end = join(partition, &[]);
        end.pop();
        end.push(2);
        end
    }

    pub fn split(flat: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
        let (prefix, sort) = flat.split_at(prefix_length(flat)?);
        let escaped = &prefix[..prefix.len() - 2];
        if !escaped.contains(&0) {
            return Some((escaped.to_vec(), sort.to_vec()));
        }
        let mut partition = Vec::with_capacity(prefix.len());
        let mut bytes = escaped.iter();
        while let Some(byte) = bytes.next() {
            if *byte == 0 && bytes.next() != Some(&0xFF) {
                return None;
            }
            partition.push(*byte);
        }
        Some((partition, sort.to_vec()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{CaseId, CaseIds};

    fn awkward_bytes() -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(prop::sample::select(vec![0, 1, 2, b'a', 0xFE, 0xFF]), 0..5)
    }

    fn case_key() -> impl Strategy<Value = CaseKey> {
        "[aA1ü/ -]{1,4}".prop_filter_map("a case ID", |text| {
            Some(CaseIds::IgnoreCase.key(&text.parse::<CaseId>().ok()?))
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn flat_keys_round_trip(partition in awkward_bytes(), sort in awkward_bytes()) {
            prop_assert_eq!(flat::split(&flat::join(&partition, &sort)), Some((partition, sort)));
        }

        #[test]
        fn flat_keys_sort_as_their_parts(a in (awkward_bytes(), awkward_bytes()), b in (awkward_bytes(), awkward_bytes())) {
            prop_assert_eq!(flat::join(&a.0, &a.1).cmp(&flat::join(&b.0, &b.1)), a.cmp(&b));
        }

        #[test]
        fn whatever_splits_joins_back(bytes in awkward_bytes()) {
            prop_assert!(flat::split(&bytes).is_none_or(|(partition, sort)| flat::join(&partition, &sort) == bytes));
        }

        #[test]
        fn a_range_holds_a_document_only_of_its_own_case(a in case_key(), b in case_key(), id: u128) {
            let key = document(&a, DocumentId::from_u128(id));
            let scan = documents(&b, 1);
            let range = flat::join(&scan.partition, &[])..flat::end_of(&scan.partition);
            prop_assert_eq!(range.contains(&flat::join(&key.partition, &key.sort)), a == b);
        }

        #[test]
        fn revisions_sort_by_number(a: u64, b: u64) {
            let id = DocumentId::from_u128(1);
            prop_assert_eq!(revision(id, a).sort.cmp(&revision(id, b).sort), a.cmp(&b));
        }
    }

    #[test]
    fn a_document_key_begins_with_its_case() {
        let key = document(
            &CaseIds::IgnoreCase.key(&"CLM-1".parse().unwrap()),
            DocumentId::from_u128(0xAB),
        );
        assert_eq!(
            flat::join(&key.partition, &key.sort),
            b"clm-1\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xAB"
        );
    }
}
