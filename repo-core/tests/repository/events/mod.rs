//! The event log: records as they were, the feed, the audit of everything, and proof.

mod audit;
mod backups;
mod feed;
mod past;
mod proof;
mod upgrade;

use casestore_core::{
    kv::{Item, Keyspace, KvStore},
    *,
};
use futures::StreamExt;

use crate::world::*;

fn clerk() -> Actor {
    Actor::new("clerk", Role::Writer, Vec::new())
}

async fn edit(world: &World, document: &Document, patch: &str) -> Document {
    let patch = json(patch);
    let edit = world
        .repository
        .edit(&admin(), target(document), &patch)
        .await;
    edit.unwrap()
}

/// A clerk downloads it, which leaves an event.
async fn download(world: &World, document: &Document) {
    let repository = &world.repository;
    let download = repository
        .download(&clerk(), &document.case, document.id, None)
        .await
        .unwrap();
    repository
        .record_download(&clerk(), &download)
        .await
        .unwrap();
}

async fn purge(world: &World, document: &Document) {
    let repository = &world.repository;
    repository.delete(&admin(), target(document)).await.unwrap();
    repository.purge(&admin(), target(document)).await.unwrap();
}

async fn erase(world: &World, id: &str) {
    world
        .repository
        .begin_erasure(&admin(), &case(id))
        .await
        .unwrap();
    while world.jobs().advance().await.unwrap() {}
}

async fn all_items(world: &World) -> Vec<Item> {
    let mut items = Vec::new();
    for keyspace in Keyspace::ALL {
        let split = world.kv.split(*keyspace, u64::from(u32::MAX)).await;
        for group in split.unwrap().groups {
            let mut cursor = None;
            loop {
                let page = world
                    .kv
                    .scan_group(*keyspace, &group, cursor.as_deref(), 1000);
                let page = page.await.unwrap();
                items.extend(page.items);
                cursor = page.next;
                if cursor.is_none() {
                    break;
                }
            }
        }
    }
    items
}

/// Reads the feed to its end, two events at a time.
async fn follow(
    repository: &Repository,
    actor: &Actor,
    cursor: &mut Option<String>,
) -> Vec<AuditEvent> {
    let mut events = Vec::new();
    loop {
        let mut request = FeedRequest::default();
        request.limit = 2;
        request.cursor = cursor.clone();
        let feed = repository.events(actor, &request).await.unwrap();
        *cursor = Some(feed.next);
        events.extend(feed.events);
        if !feed.more {
            return events;
        }
    }
}

fn actions(events: &[AuditEvent]) -> Vec<String> {
    events
        .iter()
        .map(|event| event.action.to_string())
        .collect()
}

/// Each fault as `place: problem`.
async fn faults(repository: &Repository, checkpoint: Option<&Checkpoint>) -> Vec<String> {
    let checkpoints = checkpoint.into_iter().cloned().collect();
    let reports = repository
        .verify_events(&admin(), checkpoints)
        .await
        .unwrap();
    let report = reports.collect::<Vec<_>>().await.pop().unwrap();
    assert!(report.finished, "{report:?}");
    let faults = report.faults.iter();
    faults
        .map(|fault| format!("{}: {}", fault.place, fault.problem))
        .collect()
}
