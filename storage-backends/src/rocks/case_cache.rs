//! A cache of recently read records of the cases' keyspace, by flat key.
//! Each listing reads its case's record, and RocksDB would keep a whole block in its cache for each.

use std::collections::HashMap;

use bytes::Bytes;
use parking_lot::RwLock;

/// The cache is emptied when it grows past this.
const MAX_BYTES: usize = 24 * 1024 * 1024;
const ENTRY_OVERHEAD: usize = 160;

#[derive(Default)]
pub(super) struct CaseCache(RwLock<State>);

#[derive(Default)]
struct State {
    values: HashMap<Vec<u8>, Bytes>,
    bytes: usize,
    writes_begun: u64,
    writes_ended: u64,
}

impl CaseCache {
    /// The cached value, or else the result of `read`, which is cached if no write overlapped it.
    pub fn get(
        &self,
        key: &[u8],
        read: impl FnOnce() -> Option<Option<Bytes>>,
    ) -> Option<Option<Bytes>> {
        let ended_before = {
            let state = self.0.read();
            if let Some(value) = state.values.get(key) {
                return Some(Some(value.clone()));
            }
            state.writes_ended
        };

        let answer = read();
        let mut state = self.0.write();
        if state.writes_begun == ended_before
            && let Some(Some(value)) = &answer
        {
            if state.bytes > MAX_BYTES {
                state.values = HashMap::new();
                state.bytes = 0;
            }
            state.bytes += key.len() + value.len() + ENTRY_OVERHEAD;
            state.values.insert(key.to_vec(), value.clone());
        }
        answer
    }

    /// Evicts `keys` and runs `write`. Nothing is cached until it ends.
    pub fn invalidating<T>(&self, keys: &[&[u8]], write: impl FnOnce() -> T) -> T {
        let mut state = self.0.write();
        state.writes_begun += 1;
        for key in keys {
            state.values.remove(*key);
        }
        drop(state);
        let result = write();
        self.0.write().writes_ended += 1;
        result
    }

    /// The same, for a write whose keys are not known one by one.
    pub fn invalidating_all<T>(&self, write: impl FnOnce() -> T) -> T {
        self.invalidating(&[], || {
            self.0.write().values.clear();
            write()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_never_outlives_a_write() {
        let cache = CaseCache::default();
        let key = b"key".as_slice();
        let old = || Some(Some(Bytes::from("old")));
        let new = || Some(Some(Bytes::from("new")));
        let write = || cache.invalidating(&[key], || ());

        assert_eq!((cache.get(key, old), cache.get(key, new)), (old(), old()));
        write();
        assert_eq!(cache.get(key, new), new());

        cache.invalidating_all(|| cache.get(key, old));
        assert_eq!(cache.get(key, new), new(), "it was read during a write");

        write();
        cache.get(key, || old().inspect(|_| write()));
        assert_eq!(cache.get(key, new), new(), "it was written during a read");
    }
}
