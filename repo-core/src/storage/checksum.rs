//! Verifying, as content streams past, that it is what was stored.

use std::ops::Range;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use super::block_hashes::{BlockHasher, BlockHashes};
use crate::{Content, Error, content::ByteStream};

/// What is checked: the length alone, or a running hash too, beside what it must come to.
pub(crate) enum Checksum {
    Length,
    Sha256(Sha256, String),
    Blake3(Box<blake3::Hasher>, String),
    Blocks(BlockHasher, BlockHashes),
}

impl Checksum {
    pub fn sha256(content: &Content) -> Self {
        Self::Sha256(Sha256::new(), content.sha256.clone())
    }

    fn add(&mut self, bytes: &[u8]) {
        match self {
            Self::Length => {}
            Self::Sha256(hasher, _) => hasher.update(bytes),
            Self::Blake3(hasher, _) => _ = hasher.update(bytes),
            Self::Blocks(hasher, _) => hasher.update(bytes),
        }
    }

    fn matches(self) -> bool {
        match self {
            Self::Length => true,
            Self::Sha256(hasher, expected) => hex::encode(hasher.finalize()) == expected,
            Self::Blake3(hasher, expected) => hasher.finalize().to_string() == expected,
            Self::Blocks(hasher, expected) => hasher.finish() == expected,
        }
    }
}

struct Verifier {
    body: ByteStream<'static>,
    left: u64,
    checksum: Checksum,
    failure: Error,
}

/// Ends with `failure` in place of its last bytes, unless it has this length and checksum.
pub(crate) fn checked(
    body: ByteStream<'static>,
    length: u64,
    checksum: Checksum,
    failure: Error,
) -> ByteStream<'static> {
    let step = |verifier: Option<Verifier>| async move {
        let Some(mut verifier) = verifier else {
            return Ok(None);
        };
        let chunk = match verifier.body.try_next().await? {
            Some(chunk) => chunk,
            None if verifier.left == 0 => Bytes::new(),
            None => return Err(verifier.failure),
        };
        let Some(left) = verifier.left.checked_sub(chunk.len() as u64) else {
            return Err(verifier.failure);
        };
        verifier.left = left;
        verifier.checksum.add(&chunk);
        if left > 0 {
            return Ok(Some((chunk, Some(verifier))));
        }
        let mut surplus = verifier
            .body
            .try_skip_while(|rest| std::future::ready(Ok(rest.is_empty())));
        if verifier.checksum.matches() && surplus.try_next().await?.is_none() {
            Ok(Some((chunk, None)))
        } else {
            Err(verifier.failure)
        }
    };
    stream::try_unfold(
        Some(Verifier {
            body: body.fuse().boxed(),
            left: length,
            checksum,
            failure,
        }),
        step,
    )
    .boxed()
}

/// A part of a [`checked`] stream. Its last bytes wait for the end of the whole, which may be a failure.
pub(crate) fn part_of(body: ByteStream<'static>, part: Range<u64>) -> ByteStream<'static> {
    let step = move |state: Option<(ByteStream<'static>, u64)>| async move {
        let Some((mut body, mut position)) = state else {
            return Ok(None);
        };
        while let Some(chunk) = body.try_next().await? {
            let start = position;
            position += chunk.len() as u64;
            let in_chunk = |offset: u64| (offset.clamp(start, position) - start) as usize;
            let wanted = chunk.slice(in_chunk(part.start)..in_chunk(part.end));
            if position >= part.end {
                while body.try_next().await?.is_some() {}
                return Ok(Some((wanted, None)));
            }
            if !wanted.is_empty() {
                return Ok(Some((wanted, Some((body, position)))));
            }
        }
        Ok(None)
    };
    stream::try_unfold(Some((body, 0)), step).boxed()
}
