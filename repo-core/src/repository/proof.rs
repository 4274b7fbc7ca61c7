//! Showing, as content streams past, that it is what was stored.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use crate::{Content, Error, content::ByteStream};

/// What is checked: the length alone, or a running hash too, beside what it must come to.
pub(super) enum Proof {
    Length,
    Sha256(Sha256, String),
    Blake3(Box<blake3::Hasher>, String),
}

impl Proof {
    pub fn sha256(content: &Content) -> Self {
        Self::Sha256(Sha256::new(), content.sha256.clone())
    }

    fn add(&mut self, bytes: &[u8]) {
        match self {
            Self::Length => {}
            Self::Sha256(hasher, _) => hasher.update(bytes),
            Self::Blake3(hasher, _) => _ = hasher.update(bytes),
        }
    }

    fn holds(self) -> bool {
        match self {
            Self::Length => true,
            Self::Sha256(hasher, expected) => hex::encode(hasher.finalize()) == expected,
            Self::Blake3(hasher, expected) => hasher.finalize().to_string() == expected,
        }
    }
}

struct Check {
    body: ByteStream<'static>,
    left: u64,
    proof: Proof,
    failure: Error,
}

/// Ends with `failure` in place of its last bytes, unless it has this length and the proof holds.
pub(super) fn checked(
    body: ByteStream<'static>,
    length: u64,
    proof: Proof,
    failure: Error,
) -> ByteStream<'static> {
    let step = |check: Option<Check>| async move {
        let Some(mut check) = check else {
            return Ok(None);
        };
        let chunk = match check.body.try_next().await? {
            Some(chunk) => chunk,
            None if check.left == 0 => Bytes::new(),
            None => return Err(check.failure),
        };
        let Some(left) = check.left.checked_sub(chunk.len() as u64) else {
            return Err(check.failure);
        };
        check.left = left;
        check.proof.add(&chunk);
        if left > 0 {
            return Ok(Some((chunk, Some(check))));
        }
        let mut surplus = check
            .body
            .try_skip_while(|rest| std::future::ready(Ok(rest.is_empty())));
        if check.proof.holds() && surplus.try_next().await?.is_none() {
            Ok(Some((chunk, None)))
        } else {
            Err(check.failure)
        }
    };
    stream::try_unfold(
        Some(Check {
            body: body.fuse().boxed(),
            left: length,
            proof,
            failure,
        }),
        step,
    )
    .boxed()
}
