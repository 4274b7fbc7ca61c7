//! Cursors for a page that ends at something which its reader may not see. They are encrypted.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Environment, Error, Repository, Result, cursor,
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

/// Encrypts and decrypts cursors.
pub(crate) struct CursorKey(LessSafeKey);

impl CursorKey {
    pub fn new(secret: &[u8; 32]) -> Result<Self> {
        let key = UnboundKey::new(&AES_256_GCM_SIV, secret).map_err(failed)?;
        Ok(Self(LessSafeKey::new(key)))
    }

    pub fn seal(
        &self,
        environment: &Environment,
        scope: &str,
        position: &impl Serialize,
    ) -> Result<String> {
        let mut bytes = stored::to_json(position)?;
        bytes.resize(bytes.len().next_multiple_of(PADDING), b' ');
        let nonce: [u8; NONCE_LEN] = environment.random_bytes();
        self.0
            .seal_in_place_append_tag(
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

    /// `None` unless this key sealed it, for this scope.
    pub fn open<T: DeserializeOwned>(&self, scope: &str, text: &str) -> Option<T> {
        let mut bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?).ok()?;
        let (nonce, encrypted) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let json = self.0.open_in_place(nonce, Aad::from(scope), encrypted);
        serde_json::from_slice(json.ok()?).ok()
    }
}

impl Repository {
    pub(crate) async fn seal_cursor(
        &self,
        scope: &str,
        position: &impl Serialize,
    ) -> Result<String> {
        self.cursor_key()
            .await?
            .seal(self.environment(), scope, position)
    }

    /// Reads a cursor that is sealed or plain.
    pub(crate) async fn open_cursor<T: DeserializeOwned>(
        &self,
        scope: &str,
        text: Option<&str>,
    ) -> Result<Option<T>> {
        let Some(sealed) = text.filter(|text| text.starts_with(PREFIX)) else {
            return cursor::decode(scope, text);
        };
        let position = self.cursor_key().await?.open(scope, sealed);
        position.map(Some).ok_or_else(cursor::foreign)
    }

    async fn cursor_key(&self) -> Result<CursorKey> {
        let make_if_absent =
            |key: Option<[u8; 32]>| Ok(key.is_none().then(|| self.environment().random_bytes()));
        let key = self
            .control()
            .update(&REPOSITORY, KEY_ROW, make_if_absent)
            .await?;
        CursorKey::new(&key.ok_or_else(stored::damaged)?)
    }
}
