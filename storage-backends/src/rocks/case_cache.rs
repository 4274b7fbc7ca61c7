//! A cache of recently read records of cases, by flat key. Each change reads its case's record and has it as
//! a condition, and each batch of an import reads its cases twice. RocksDB would keep a whole block for each.

use bytes::Bytes;
use casestore_core::kv::{Key, Keyspace, flat};
use foldhash::HashMap;
use parking_lot::RwLock;

/// A pool is emptied when it grows past this.
const MAX_BYTES: usize = 24 * 1024 * 1024;
const ENTRY_OVERHEAD: usize = 160;

/// Whether a key is one of a case's own few, and not of its trail, trash or external IDs. Every change writes
/// some of those, and nothing is cached during a write.
pub(super) fn is_cached(keyspace: Keyspace, sort: &[u8]) -> bool {
    keyspace == Keyspace::Cases && sort.len() == 1
}

/// Reads of many keys have their own pool, so that an import or a crawl does not push out what people read.
#[derive(Clone, Copy)]
pub(super) enum Pool {
    SingleReads,
    BatchReads,
}

#[derive(Default)]
pub(super) struct CaseCache(RwLock<State>);

#[derive(Default)]
struct State {
    pools: [Records; 2],
    writes_begun: u64,
    writes_ended: u64,
}

#[derive(Default)]
struct Records {
    values: HashMap<Vec<u8>, Bytes>,
    bytes: usize,
}

impl Records {
    fn insert(&mut self, key: &[u8], value: &Bytes) {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        self.bytes += key.len() + value.len() + ENTRY_OVERHEAD;
        self.values.insert(key.to_vec(), value.clone());
    }
}

impl CaseCache {
    /// The cached value, or else the result of `read`, which is cached if no write overlapped it.
    pub fn get<E>(
        &self,
        pool: Pool,
        key: &[u8],
        read: impl FnOnce() -> Result<Option<Bytes>, E>,
    ) -> Result<Option<Bytes>, E> {
        let ended_before = {
            let state = self.0.read();
            if let Some(value) = state.pools[pool as usize].values.get(key) {
                return Ok(Some(value.clone()));
            }
            state.writes_ended
        };

        let value = read()?;
        if let Some(value) = &value {
            let mut state = self.0.write();
            if state.writes_begun == ended_before {
                state.pools[pool as usize].insert(key, value);
            }
        }
        Ok(value)
    }

    /// All the values, if the pool has them all.
    pub fn get_all(&self, pool: Pool, keys: &[Key]) -> Option<Vec<Option<Bytes>>> {
        let state = self.0.read();
        let mut flat_key = Vec::new();
        let get = |key: &Key| {
            if !is_cached(key.keyspace, &key.sort) {
                return None;
            }
            flat_key.clear();
            flat::append(&mut flat_key, &key.partition, &key.sort);
            state.pools[pool as usize]
                .values
                .get(&flat_key)
                .cloned()
                .map(Some)
        };
        keys.iter().map(get).collect()
    }

    /// Evicts `keys` and runs `write`. Nothing is cached until it ends.
    pub fn invalidating<T>(&self, keys: &[&[u8]], write: impl FnOnce() -> T) -> T {
        let mut state = self.0.write();
        state.writes_begun += 1;
        for pool in &mut state.pools {
            for key in keys {
                pool.values.remove(*key);
            }
        }
        drop(state);
        let result = write();
        self.0.write().writes_ended += 1;
        result
    }

    /// The same, for a write whose keys are not known one by one.
    pub fn invalidating_all<T>(&self, write: impl FnOnce() -> T) -> T {
        self.invalidating(&[], || {
            self.0.write().pools = Default::default();
            write()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Answer = Result<Option<Bytes>, ()>;

    const KEY: &[u8] = b"key";

    fn old() -> Answer {
        Ok(Some(Bytes::from("old")))
    }

    fn new() -> Answer {
        Ok(Some(Bytes::from("new")))
    }

    #[test]
    fn a_value_never_outlives_a_write() {
        for pool in [Pool::SingleReads, Pool::BatchReads] {
            let cache = CaseCache::default();
            let get = |read: fn() -> Answer| cache.get(pool, KEY, read);
            let write = || cache.invalidating(&[KEY], || ());

            assert_eq!((get(old), get(new)), (old(), old()));
            write();
            assert_eq!(get(new), new());

            assert_eq!(cache.invalidating_all(|| get(old)), old());
            assert_eq!(get(new), new(), "it was read during a write");

            write();
            assert_eq!(cache.get(pool, KEY, || old().inspect(|_| write())), old());
            assert_eq!(get(new), new(), "it was written during a read");
        }
    }

    #[test]
    fn batches_do_not_push_out_what_single_reads_cached() {
        let cache = CaseCache::default();
        let large = Bytes::from(vec![0; MAX_BYTES]);
        for pool in [Pool::SingleReads, Pool::BatchReads] {
            assert_eq!(cache.get(pool, KEY, old), old());
        }
        for key in [b"a", b"b"] {
            let read = || Answer::Ok(Some(large.clone()));
            assert!(cache.get(Pool::BatchReads, key, read).is_ok());
        }
        assert_eq!(cache.get(Pool::BatchReads, KEY, new), new());
        assert_eq!(cache.get(Pool::SingleReads, KEY, new), old());
    }
}
