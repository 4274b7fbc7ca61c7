//! Events that change no record: refused deletions, exports and searches.

use std::ops::Bound;

use futures::TryStreamExt;
use jiff::Timestamp;
use uuid::Uuid;

use crate::{
    Action, Actor, AuditEvent, CaseId, DocumentId, Repository, Result, Role, Table,
    kv::{Key, Scan, Write},
    limits,
    model::document_id::time_ordered,
    storage::{stored, tables::SEARCH_WORDS},
};

const WORD_SHARDS: u128 = 16;

fn words_table(shard: u128) -> Table {
    SEARCH_WORDS.shard(shard)
}

fn words_key(event: Uuid) -> Key {
    // The lowest bits are the shard of the event's queue.
    words_table((event.as_u128() >> 16) % WORD_SHARDS).key(&event.to_string())
}

impl Repository {
    /// Records that the actor exports a case or, with none, the hits of a search.
    pub async fn record_export(&self, actor: &Actor, case: Option<&CaseId>) -> Result<()> {
        actor.require(Role::Reader)?;
        let (now, by) = (self.now(), &actor.name);
        let event = match case {
            Some(case) => {
                let case = self.load_case(actor, case).await?.record.case;
                AuditEvent::new(now, by, Action::Exported, &case)
            }
            None => AuditEvent::of_repository(now, by, Action::Exported, "the hits of a search"),
        };
        self.stores().record(event).await
    }

    /// Records a search of `what`, if searches are audited.
    pub async fn record_search(&self, actor: &Actor, what: &str, query: &str) -> Result<()> {
        if !self.audits_searches() {
            return Ok(());
        }
        actor.require(Role::Reader)?;
        let stores = self.stores();
        let mut event = AuditEvent::of_repository(self.now(), &actor.name, Action::Searched, what);
        let id = *event.id.insert(stores.new_event_id(event.at));
        let words = &query[..query.floor_char_boundary(limits::QUERY_BYTES)];
        let mut writes = stores.event_writes(event)?;
        writes.push(Write::put(words_key(id), stored::encode(&words)?));
        stores.commit_even_in_restore(writes).await?;
        Ok(())
    }

    /// Erases the words of the searches up to a time, and says how many there were. Their events stay.
    pub async fn forget_searches(&self, actor: &Actor, until: Timestamp) -> Result<u64> {
        actor.require(Role::Admin)?;
        let stores = self.stores();
        stores.check_not_restoring().await?;
        let subject = format!("up to {until:.0}");
        self.event_log()
            .record(&actor.name, Action::SearchesForgotten, &subject)
            .await?;

        let last = time_ordered(until, u64::MAX).to_string();
        let mut count = 0;
        for shard in 0..WORD_SHARDS {
            let scan = Scan {
                upper: Bound::Included(last.clone().into()),
                ..words_table(shard).scan(limits::PAGE_ITEMS)
            };
            let mut pages = stores.items(scan).try_chunks(limits::PAGE_ITEMS);
            while let Some(items) = pages.try_next().await.map_err(|failure| failure.1)? {
                count += items.len() as u64;
                let keys = items.into_iter().map(|item| item.key).collect();
                stores.kv.delete_many(keys).await?;
            }
        }
        Ok(count)
    }

    /// Gives each search its words, unless they have been erased.
    pub(super) async fn add_search_words(&self, events: &mut [AuditEvent]) -> Result<()> {
        let is_search = |event: &&mut AuditEvent| event.action == Action::Searched;
        let searches: Vec<_> = events.iter_mut().filter(is_search).collect();
        let ids = searches.iter().map(|event| event.id.unwrap_or_default());
        let keys: Vec<_> = ids.map(words_key).collect();
        let decode = |_, value: bytes::Bytes| stored::decode(&value);
        let words = self.stores().read_each(&keys, decode).await?;
        for (event, words) in searches.into_iter().zip(words) {
            event.query = words;
        }
        Ok(())
    }

    /// Records a deletion that a hold or retention has stopped. The refusal stands even if that fails.
    pub(crate) async fn record_if_refused<T>(
        &self,
        actor: &Actor,
        case: &CaseId,
        document: Option<DocumentId>,
        outcome: &Result<T>,
    ) {
        let Some(refusal) = outcome.as_ref().err().filter(|error| error.is_protection) else {
            return;
        };
        // The refusal of a case may name a document that others who read its trail may not see.
        let reason = match document {
            Some(_) => refusal.to_string(),
            None => "a hold or retention protects the case, or a document in it".to_owned(),
        };
        let event = AuditEvent {
            document,
            reason: Some(reason),
            ..AuditEvent::new(self.now(), &actor.name, Action::DeletionRefused, case)
        };
        if let Err(error) = self.stores().record(event).await {
            tracing::warn!(%error, "cannot record a refused deletion");
        }
    }
}
