//! A hash for each block of a large file, by which a range is checked without reading the rest.
//!
//! BLAKE3 is a tree, and these are its nodes at the size of a block. So they cost no second pass, and the
//! file's own hash, which its record holds, vouches for them.

use std::ops::Range;

use blake3::{
    Hash, Hasher,
    hazmat::{self, ChainingValue, HasherExt, Mode},
};
use bytes::Bytes;
use futures::TryStreamExt;

use super::{objects::Objects, rendition::Rendition};
use crate::{ErrorKind, Result, content::stream_of};

/// A power of two, as the tree needs.
const BLOCK_BYTES: u64 = 1024 * 1024;

/// Smaller content has none, since reading all of it is quick.
pub(crate) const LARGE_BYTES: u64 = 4 * BLOCK_BYTES;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct BlockHashes(Vec<ChainingValue>);

/// The whole blocks that a range of a file of this size lies in.
pub(crate) fn blocks_around(range: &Range<u64>, size: u64) -> Range<u64> {
    let start = range.start - range.start % BLOCK_BYTES;
    start..range.end.min(size).next_multiple_of(BLOCK_BYTES).min(size)
}

impl BlockHashes {
    pub async fn store(&self, objects: &Objects, content_object: &str) -> Result<()> {
        let object = Rendition::BlockHashes.object(content_object);
        objects.put(&object, stream_of(self.encode())).await
    }

    /// `None` if they are damaged, or the content is from a release that stored none.
    pub async fn read(
        objects: &Objects,
        content_object: &str,
        size: u64,
        blake3: &str,
    ) -> Result<Option<Self>> {
        let object = Rendition::BlockHashes.object(content_object);
        let length = size.div_ceil(BLOCK_BYTES).max(1) * size_of::<ChainingValue>() as u64;
        let body = match objects.get(&object, Some(0..length)).await {
            Ok(Some(body)) => body,
            Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
            _ => return Ok(None),
        };
        let chunks: Vec<_> = body.try_collect().await?;
        let hashes = Self::decode(&chunks.concat(), size, blake3);
        if hashes.is_none() {
            tracing::warn!(
                object,
                "a file's block hashes are damaged, so its ranges go unchecked"
            );
        }
        Ok(hashes)
    }

    /// `None` unless they are those of a file of this size and hash.
    fn decode(bytes: &[u8], size: u64, blake3: &str) -> Option<Self> {
        let (hashes, []) = bytes.as_chunks() else {
            return None;
        };
        let hashes = Self(hashes.to_vec());
        let is_right = hashes.0.len() as u64 == size.div_ceil(BLOCK_BYTES)
            && hashes.root()?.to_hex().as_str() == blake3;
        is_right.then_some(hashes)
    }

    fn encode(&self) -> Bytes {
        self.0.concat().into()
    }

    /// The BLAKE3 hash of the whole file. `None` for a single block.
    pub fn root(&self) -> Option<Hash> {
        let (left, right) = children(&self.0)?;
        Some(hazmat::merge_subtrees_root(&left, &right, Mode::Hash))
    }

    /// Those of a result of [`blocks_around`].
    pub fn of(&self, blocks: &Range<u64>) -> Self {
        let numbers = blocks.start / BLOCK_BYTES..blocks.end.div_ceil(BLOCK_BYTES);
        let hashes = self.0.get(numbers.start as usize..numbers.end as usize);
        Self(hashes.unwrap_or_default().to_vec())
    }
}

/// The left side of a tree has the largest power of two of its blocks that leaves any for the right.
fn children(blocks: &[ChainingValue]) -> Option<(ChainingValue, ChainingValue)> {
    if blocks.len() < 2 {
        return None;
    }
    let node = |blocks: &[ChainingValue]| match children(blocks) {
        Some((left, right)) => hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash),
        None => blocks[0],
    };
    let (left, right) = blocks.split_at(blocks.len().next_power_of_two() / 2);
    Some((node(left), node(right)))
}

pub(crate) struct BlockHasher {
    done: Vec<ChainingValue>,
    block: Box<Hasher>,
    position: u64,
}

impl BlockHasher {
    /// `position` is the start of a block.
    pub fn starting_at(position: u64) -> Self {
        Self {
            done: Vec::new(),
            block: hasher_at(position).into(),
            position,
        }
    }

    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = BLOCK_BYTES - self.position % BLOCK_BYTES;
            let (now, later) = bytes.split_at(bytes.len().min(room as usize));
            self.block.update(now);
            self.position += now.len() as u64;
            if now.len() as u64 == room {
                self.done.push(self.block.finalize_non_root());
                *self.block = hasher_at(self.position);
            }
            bytes = later;
        }
    }

    pub fn finish(mut self) -> BlockHashes {
        if !self.position.is_multiple_of(BLOCK_BYTES) {
            self.done.push(self.block.finalize_non_root());
        }
        BlockHashes(self.done)
    }

    /// The hashes of a whole file, if it is large.
    pub fn finish_if_large(self) -> Option<BlockHashes> {
        (self.position >= LARGE_BYTES).then(|| self.finish())
    }
}

fn hasher_at(position: u64) -> Hasher {
    let mut hasher = Hasher::new();
    hasher.set_input_offset(position);
    hasher
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hashed(bytes: &[u8], position: u64) -> BlockHashes {
        let mut hasher = BlockHasher::starting_at(position);
        bytes.chunks(300_001).for_each(|chunk| hasher.update(chunk));
        hasher.finish()
    }

    #[test]
    fn the_blocks_give_the_hash_that_records_have_always_held() {
        let bytes: Vec<u8> = (0..7 * BLOCK_BYTES).map(|n| (n % 251) as u8).collect();
        for size in [4 * BLOCK_BYTES, 4 * BLOCK_BYTES + 1, 7 * BLOCK_BYTES - 1] {
            let file = &bytes[..size as usize];
            let hashes = hashed(file, 0);
            let whole = blake3::hash(file);
            assert_eq!(hashes.root(), Some(whole));

            let last = blocks_around(&(size - 1..size), size);
            let part = hashed(&file[last.start as usize..], last.start);
            assert_eq!(hashes.of(&last), part);

            let mut stored = hashes.encode().to_vec();
            let decode = |stored: &[u8]| BlockHashes::decode(stored, size, &whole.to_hex());
            assert_eq!(decode(&stored), Some(hashes));
            assert_eq!(decode(&stored[1..]), None);
            stored[40] ^= 1;
            assert_eq!(decode(&stored), None);
        }
    }
}
