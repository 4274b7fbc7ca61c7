//! Records of the keyspace of cases that were read lately, by flat key.
//! Each listing reads its case's record, and RocksDB would keep a whole block in its cache for each.

use std::collections::HashMap;

use bytes::Bytes;
use parking_lot::RwLock;

/// When it holds this much it starts afresh.
const MOST_BYTES: usize = 24 * 1024 * 1024;
const ENTRY_OVERHEAD: usize = 160;

#[derive(Default)]
pub(super) struct Recent(RwLock<State>);

#[derive(Default)]
struct State {
    values: HashMap<Vec<u8>, Bytes>,
    bytes: usize,
    writes_begun: u64,
    writes_ended: u64,
}

impl Recent {
    /// What `read` would give. Its answer is kept only if no write overlapped it.
    pub fn get(
        &self,
        key: &[u8],
        read: impl FnOnce() -> Option<Option<Bytes>>,
    ) -> Option<Option<Bytes>> {
        let ended_before = match &*self.0.read() {
            State { values, .. } if let Some(value) = values.get(key) => {
                return Some(Some(value.clone()));
            }
            state => state.writes_ended,
        };
        let answer = read();
        let mut state = self.0.write();
        if let Some(Some(value)) = answer
            .as_ref()
            .filter(|_| state.writes_begun == ended_before)
        {
            if state.bytes > MOST_BYTES {
                (state.values, state.bytes) = Default::default();
            }
            state.bytes += key.len() + value.len() + ENTRY_OVERHEAD;
            state.values.insert(key.to_vec(), value.clone());
        }
        answer
    }

    /// Runs a write, having forgotten the keys that it changes.
    pub fn around<T>(&self, keys: &[&[u8]], write: impl FnOnce() -> T) -> T {
        let mut state = self.0.write();
        state.writes_begun += 1;
        keys.iter().for_each(|key| drop(state.values.remove(*key)));
        drop(state);
        let result = write();
        self.0.write().writes_ended += 1;
        result
    }

    /// The same, for a write whose keys are not known one by one.
    pub fn around_all<T>(&self, write: impl FnOnce() -> T) -> T {
        self.around(&[], || {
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
        let recent = Recent::default();
        let key = b"key".as_slice();
        let old = || Some(Some(Bytes::from("old")));
        let new = || Some(Some(Bytes::from("new")));
        let write = || recent.around(&[key], || ());

        assert_eq!((recent.get(key, old), recent.get(key, new)), (old(), old()));
        write();
        assert_eq!(recent.get(key, new), new());

        recent.around_all(|| recent.get(key, old));
        assert_eq!(recent.get(key, new), new(), "it was read during a write");

        write();
        recent.get(key, || old().inspect(|_| write()));
        assert_eq!(recent.get(key, new), new(), "it was written during a read");
    }
}
