//! The lines of a dump, in a form that no back end has a part in. docs/backup.md describes it.

use serde::{Deserialize, Serialize};

use crate::{
    CaseIds, Error, Result,
    kv::{Item, Key, Keyspace},
    storage::{keys, keys::KeyKind, stored},
};

/// One line of a dump.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DumpLine {
    /// The first line.
    Start {
        /// The ID of the repository that was dumped.
        repository: String,
        /// Whether letter case tells its cases apart.
        case_ids: CaseIds,
        /// Whether all the records were read at one moment.
        is_snapshot: bool,
    },
    /// One item of the key-value store.
    Record(DumpedRecord),
    /// Content, and what it must hash to.
    Content {
        /// Its name in the content store.
        object: String,
        /// In bytes.
        size: u64,
        /// In hexadecimal.
        sha256: String,
    },
    /// A rendition, such as extracted text, which can be made again. `stamp` changes if it does.
    Text {
        /// Its name in the content store.
        object: String,
        /// Tells a later backup whether its copy is still current.
        stamp: u64,
    },
    /// Shows that the dump was not cut short.
    End {},
}

/// An item of the key-value store, in a form that any back end can restore.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DumpedRecord {
    keyspace: String,
    partition: String,
    sort: String,
    format: u8,
    value: String,
}

impl DumpedRecord {
    pub(crate) fn of(Item { key, value }: &Item) -> Result<Self> {
        Ok(Self {
            keyspace: key.keyspace.name().to_owned(),
            partition: hex::encode(&key.partition),
            sort: hex::encode(&key.sort),
            format: value.first().copied().unwrap_or_default(),
            value: String::from_utf8(stored::body(value)?.to_vec())
                .map_err(|_| stored::damaged())?,
        })
    }

    /// Current documents are restored last, so that an index never meets one without its case.
    pub fn is_document(&self) -> bool {
        self.keyspace == Keyspace::Documents.name()
    }

    /// Its JSON is at most about twice as long.
    pub fn size(&self) -> usize {
        self.partition.len() + self.sort.len() + self.value.len()
    }

    pub(crate) fn into_item(self) -> Result<Item> {
        let keyspace = Keyspace::ALL
            .iter()
            .find(|keyspace| keyspace.name() == self.keyspace);
        let key = || {
            Some(Key::new(
                *keyspace?,
                hex::decode(&self.partition).ok()?,
                hex::decode(&self.sort).ok()?,
            ))
        };
        let key = key()
            .filter(|key| keys::kind(key) != KeyKind::Transient)
            .ok_or_else(|| Error::invalid("a record's key is not one that a backup holds"))?;
        let value = [&[self.format], self.value.as_bytes()].concat();
        stored::body(&value)?;
        Ok(Item {
            key,
            value: value.into(),
        })
    }
}

pub(crate) fn check_object_name(object: &str) -> Result<()> {
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    };
    match object.split_once('/') {
        Some((shard, name)) if object.len() < 100 && is_plain(shard) && is_plain(name) => Ok(()),
        _ => Err(Error::invalid(format!(
            "{object:?} is not the name of an object"
        ))),
    }
}
