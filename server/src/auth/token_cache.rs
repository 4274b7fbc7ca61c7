//! Remembers whose a token is, which saves a read of the store on most requests.

use std::collections::HashMap;

use casestore_core::Actor;
use jiff::Timestamp;
use parking_lot::RwLock;

const MOST_ENTRIES: usize = 10_000;

/// Entries by the token's secret.
#[derive(Default)]
pub(crate) struct TokenCache(RwLock<HashMap<String, Entry>>);

struct Entry {
    actor: Actor,
    until: Timestamp,
}

impl TokenCache {
    pub fn get(&self, secret: &str, now: Timestamp) -> Option<Actor> {
        let entries = self.0.read();
        let entry = entries.get(secret)?;
        (entry.until > now).then(|| entry.actor.clone())
    }

    pub fn insert(&self, secret: &str, actor: Actor, until: Timestamp) {
        let mut entries = self.0.write();
        if entries.len() >= MOST_ENTRIES {
            entries.clear();
        }
        entries.insert(secret.to_owned(), Entry { actor, until });
    }

    pub fn clear(&self) {
        self.0.write().clear();
    }
}
