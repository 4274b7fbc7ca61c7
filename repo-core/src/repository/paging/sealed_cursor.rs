//! Cursors for a page that ends at something which its reader may not see. They are encrypted.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Error, Repository, Result, cursor,
    storage::{stored, tables::REPOSITORY},
};

/// Stored, so that any node can read another's cursors.
const KEY_ROW: &str = "cursor-key";

/// No plain cursor holds a dot.
const PREFIX: &str = "s.";

/// Positions are padded to a multiple of this, so that a cursor's length says next to nothing.
const PADDING: usize = 288;

fn failed<E>(_: E) -> Error {
    Error::internal("cannot encrypt a cursor")
}

impl Repository {
    pub(crate) async fn seal_cursor(
        &self,
        scope: &str,
        position: &impl Serialize,
    ) -> Result<String> {
        let mut bytes = stored::to_json(position)?;
        bytes.resize(bytes.len().next_multiple_of(PADDING), b' ');
        let nonce: [u8; NONCE_LEN] = self.random_bytes();
        let key = self.cursor_key().await?;
        key.seal_in_place_append_tag(
            Nonce::assume_unique_for_key(nonce),
            Aad::from(scope),
            &mut bytes,
        )
        .map_err(failed)?;
        Ok(format!(
            "{PREFIX}{}",
            URL_SAFE_NO_PAD.encode([&nonce[..], &bytes].concat())
        ))
    }

    /// Reads a cursor that is sealed or plain.
    pub(crate) async fn open_cursor<T: DeserializeOwned>(
        &self,
        scope: &str,
        text: Option<&str>,
    ) -> Result<Option<T>> {
        let Some(sealed) = text.and_then(|text| text.strip_prefix(PREFIX)) else {
            return cursor::decode(scope, text);
        };
        let mut bytes = URL_SAFE_NO_PAD
            .decode(sealed)
            .map_err(|_| cursor::foreign())?;
        let (nonce, encrypted) = bytes
            .split_first_chunk_mut::<NONCE_LEN>()
            .ok_or_else(cursor::foreign)?;
        let key = self.cursor_key().await?;
        let json = key
            .open_in_place(
                Nonce::assume_unique_for_key(*nonce),
                Aad::from(scope),
                encrypted,
            )
            .map_err(|_| cursor::foreign())?;
        serde_json::from_slice(json)
            .map(Some)
            .map_err(|_| cursor::foreign())
    }

    async fn cursor_key(&self) -> Result<LessSafeKey> {
        let make_if_absent = |key: Option<[u8; 32]>| Ok(key.is_none().then(|| self.random_bytes()));
        let key = self
            .control()
            .update(&REPOSITORY, KEY_ROW, make_if_absent)
            .await?
            .ok_or_else(stored::damaged)?;
        UnboundKey::new(&AES_256_GCM_SIV, &key)
            .map(LessSafeKey::new)
            .map_err(failed)
    }

    fn random_bytes<const COUNT: usize>(&self) -> [u8; COUNT] {
        std::array::from_fn(|_| self.environment().random() as u8)
    }
}
