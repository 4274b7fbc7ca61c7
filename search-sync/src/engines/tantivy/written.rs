//! What the writer remembers of the entries that it has taken, so that it need not ask the index.

use casestore_core::DocumentId;
use fastbloom::BloomFilter;
use foldhash::HashMap;

/// 32 MiB. At 20 million IDs, one in 300 is a false positive, which costs one lookup in the index.
const FILTER_BITS: usize = 1 << 28;
const FILTER_HASHES: u32 = 6;

#[derive(Default)]
pub(super) struct Written {
    /// The sequences since the last commit, which no reader can see yet.
    pub uncommitted: HashMap<DocumentId, u64>,
    /// Every ID in the index, from its creation until it is filled. A restart forgets it.
    all: Option<BloomFilter>,
}

impl Written {
    pub fn for_new_index() -> Self {
        Self {
            all: Some(BloomFilter::with_num_bits(FILTER_BITS).hashes(FILTER_HASHES)),
            ..Self::default()
        }
    }

    pub fn is_filling(&self) -> bool {
        self.all.is_some()
    }

    pub fn end_filling(&mut self) {
        self.all = None;
    }

    /// Records an ID that is about to be written, and says whether the index may have it already.
    pub fn record(&mut self, id: DocumentId) -> bool {
        match &mut self.all {
            Some(all) => all.insert(&id),
            None => true,
        }
    }
}
