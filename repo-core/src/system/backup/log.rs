//! The event log's way through a backup and a restore.
//!
//! A dump that is no snapshot holds the chain as it was when the dump began, and every later event as
//! unsealed. Its records lie somewhere between. So a restore keeps each unsealed event whose change it
//! has, and drops the others.

use futures::{StreamExt, TryStreamExt};

use super::state::Restore;
use crate::{
    Action, AuditEvent, Backup, Error, Result, Share,
    kv::{Item, Key, Keyspace, Write},
    limits,
    storage::{
        commits::pack,
        keys,
        log_state::{HEAD_ROW, Head, OldEvents, RESTORED_HEAD_ROW},
        stored,
        tables::LOG,
        upgrade::Upgrade,
    },
    system::event_log::{
        queue::{self, EVENTS},
        segment::{self, Segment},
        time_index,
    },
};

/// A segment's events, as the queue had them.
pub(super) fn unsealed(segment: &Segment) -> Result<Vec<Item>> {
    let as_item = |event: Result<AuditEvent>| {
        let event = event?;
        Ok(Item {
            key: queue::entry_key(&event)?,
            value: stored::encode(&event)?,
        })
    };
    segment.events().map(as_item).collect()
}

/// The dump may have read the link before this event revoked it.
fn revoked_link(event: &AuditEvent) -> Option<Key> {
    if event.action != Action::ShareRevoked {
        return None;
    }
    let link = Share::id_in(event.subject.as_deref()?)?;
    Some(keys::share(event.document?, link))
}

impl Backup {
    /// Makes the restored records agree with the restored log. It gives the writes that put that log in
    /// use, and the head that it displaces.
    pub(super) async fn adopt_log(&self, restore: &Restore) -> Result<(Vec<Write>, Option<Head>)> {
        let stores = &self.stores;
        let own = Head::read(stores).await?;
        let Some(restored) = LOG
            .read::<Head>(stores.kv.as_ref(), RESTORED_HEAD_ROW)
            .await?
        else {
            let job = Upgrade::of_events_write(stores.now())?;
            return Ok((vec![OldEvents::start_write()?, job], None));
        };

        for shard in 0..restored.value.queue_shards {
            let entries = stores.items(keys::outbox_entries(EVENTS, shard, limits::PAGE_ITEMS));
            let mut pages = entries.try_chunks(100);
            while let Some(items) = pages.try_next().await.map_err(|failure| failure.1)? {
                let mut groups = Vec::new();
                for item in items {
                    groups.push(self.settling_writes(item).await?);
                }
                self.commit_in(restore, groups).await?;
            }
        }

        // What this repository recorded while it was empty, such as the token for this restore, goes on.
        let mut segments = Segment::read_from(stores, &own.value, 1).boxed();
        while let Some(segment) = segments.try_next().await? {
            let items = unsealed(&segment)?.into_iter();
            let groups = items.map(|item| vec![Write::put(item.key, item.value)]);
            self.commit_in(restore, groups.collect()).await?;
        }
        let writes = vec![
            LOG.replace(HEAD_ROW, Some(&own), &restored.value)?,
            LOG.remove(&restored),
        ];
        Ok((writes, Some(own.value.clone())))
    }

    /// Clears away the log that a restore has displaced.
    pub(super) async fn remove_log(&self, head: &Head) -> Result<()> {
        let kv = &self.stores.kv;
        let segments = (1..=head.segments).map(|number| segment::key(&head.log, number));
        kv.delete_many(segments.collect()).await?;
        let times = time_index::table(&head.log);
        kv.clear(Keyspace::Control, times.name().as_bytes()).await
    }

    async fn settling_writes(&self, entry: Item) -> Result<Vec<Write>> {
        let Ok(event) = stored::decode::<AuditEvent>(&entry.value) else {
            return Ok(Vec::new());
        };
        let trails = self.stores.trail_keys(&event).into_iter();
        let is_restored = match self.stores.revision_key(&event) {
            Some(key) => self.stores.read_surely(&key).await?.is_some(),
            None => true,
        };
        Ok(if is_restored {
            trails
                .map(|key| Write::put(key, entry.value.clone()))
                .chain(revoked_link(&event).map(Write::delete))
                .collect()
        } else {
            trails.chain([entry.key]).map(Write::delete).collect()
        })
    }

    async fn commit_in(&self, restore: &Restore, groups: Vec<Vec<Write>>) -> Result<()> {
        for writes in pack(groups, &restore.condition()) {
            if !self.stores.commit_rows(writes).await? {
                return Err(Error::conflict(
                    "another command has just finished this restore",
                ));
            }
        }
        Ok(())
    }
}
