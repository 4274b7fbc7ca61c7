//! Garbage collection: unused objects, and what the stores still hold of purged documents.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Action, Actor, DocumentId, ErrorKind, Repository, Result, Role,
    content::{ObjectInfo, UNFINISHED},
    storage::{objects::own_name, rendition::Rendition},
    system::history::SHORT_HISTORY,
};

const OBJECTS_PER_STEP: usize = 1000;
const CONCURRENCY: usize = 16;
/// Twice as long as an upload may take to commit.
const GRACE_PERIOD: Duration = Duration::from_secs(24 * 3600);

/// What a garbage collection found in the content store.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Garbage {
    /// How many objects were looked at.
    pub objects_seen: u64,
    /// Too young to judge: an upload may yet commit them.
    pub spared: u64,
    /// Removed, unless this was a dry run.
    pub unreferenced: u64,
    /// The size of the unreferenced objects together.
    pub unreferenced_bytes: u64,
    /// What could not be erased, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The objects that a document's history names.
#[derive(Default)]
struct References {
    objects: HashSet<String>,
    is_purged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Wanted,
    Young,
    Unreferenced,
}

/// One run of `gc`.
struct Sweep<'a> {
    repository: &'a Repository,
    dry_run: bool,
    /// Ages count from here, so a history that was read early in a long run still judges rightly.
    started_at: Timestamp,
    /// A cache for the folder being listed. Reading a history for each version would be quadratic.
    long_histories: Mutex<HashMap<DocumentId, Arc<References>>>,
}

fn file_name(object: &str) -> &str {
    object.rsplit('/').next().unwrap_or_default()
}

fn owner(object: &str) -> Option<DocumentId> {
    file_name(Rendition::content_object(object))
        .split_once('.')?
        .0
        .parse()
        .ok()
}

impl Repository {
    /// Removes objects that no history names, and has the stores forget what has been purged. It never
    /// marks by scanning cases, which a move would slip past.
    pub async fn collect_garbage(&self, actor: &Actor, dry_run: bool) -> Result<Garbage> {
        actor.require(Role::Admin)?;
        self.stores().check_not_restoring().await?;
        let mut garbage = Garbage::default();
        if !dry_run {
            let erasures = self.erasure().erase_all().await?;
            if erasures.refused > 0 {
                let reason = erasures
                    .reason
                    .map(|reason| format!(": {reason}"))
                    .unwrap_or_default();
                garbage.warnings.push(format!(
                    "the content of {} purged documents could not be erased{reason}",
                    erasures.refused
                ));
            }
        }

        let sweep = Sweep {
            repository: self,
            dry_run,
            started_at: self.now(),
            long_histories: Mutex::default(),
        };
        let mut steps = self
            .stores()
            .objects
            .list()
            .try_chunks(OBJECTS_PER_STEP)
            .map_err(|failure| failure.1);
        while let Some(objects) = steps.try_next().await? {
            sweep.step(objects, &mut garbage).await?;
        }

        if !dry_run {
            self.stores().kv.erase_deleted().await?;
        }
        Ok(garbage)
    }
}

impl Sweep<'_> {
    async fn step(&self, objects: Vec<ObjectInfo>, garbage: &mut Garbage) -> Result<()> {
        let mut by_owner = BTreeMap::<Option<DocumentId>, Vec<ObjectInfo>>::new();
        for object in objects {
            by_owner
                .entry(owner(&object.name))
                .or_default()
                .push(object);
        }
        let folders: HashSet<u8> = by_owner.keys().flatten().map(|id| id.folder()).collect();
        self.long_histories
            .lock()
            .retain(|id, _| folders.contains(&id.folder()));

        let judgements: Vec<_> = by_owner
            .iter()
            .map(|(owner, objects)| self.judge(*owner, objects))
            .collect();
        let verdicts = stream::iter(judgements)
            .buffered(CONCURRENCY)
            .try_concat()
            .await?;
        let mut unreferenced = Vec::new();
        for (object, verdict) in verdicts {
            garbage.objects_seen += 1;
            match verdict {
                Verdict::Wanted => {}
                Verdict::Young => garbage.spared += 1,
                Verdict::Unreferenced => unreferenced.push(object),
            }
        }

        let removals: Vec<_> = unreferenced
            .iter()
            .map(|object| self.remove(object))
            .collect();
        let results: Vec<_> = stream::iter(removals).buffered(CONCURRENCY).collect().await;
        for (object, removed) in unreferenced.iter().zip(results) {
            match removed {
                Ok(()) => {
                    garbage.unreferenced += 1;
                    garbage.unreferenced_bytes += object.size;
                }
                Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
                Err(error) if garbage.warnings.len() < SHORT_HISTORY => {
                    garbage.warnings.push(error.to_string())
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    async fn remove(&self, object: &ObjectInfo) -> Result<()> {
        if self.dry_run {
            Ok(())
        } else {
            self.repository.stores().objects.delete(&object.name).await
        }
    }

    async fn judge<'a>(
        &self,
        owner: Option<DocumentId>,
        objects: &'a [ObjectInfo],
    ) -> Result<Vec<(&'a ObjectInfo, Verdict)>> {
        let references = match owner {
            Some(id) => Some(self.references_of(id).await?),
            None => None,
        };
        let verdict = |object: &ObjectInfo| {
            let age = self.started_at.duration_since(object.modified_at);
            let is_young = Duration::try_from(age).unwrap_or_default() < GRACE_PERIOD;
            let is_wanted = match &references {
                Some(references) => references
                    .objects
                    .contains(Rendition::content_object(&object.name)),
                // A file that casestore did not name is left alone.
                None => true,
            };
            let is_wanted = is_wanted && !file_name(&object.name).starts_with(UNFINISHED);
            // Nothing can commit to a purged document, so its strays need not wait.
            let is_purged = references
                .as_ref()
                .is_some_and(|references| references.is_purged);
            if is_young && !is_purged {
                Verdict::Young
            } else if is_wanted {
                Verdict::Wanted
            } else {
                Verdict::Unreferenced
            }
        };
        Ok(objects
            .iter()
            .map(|object| (object, verdict(object)))
            .collect())
    }

    async fn references_of(&self, id: DocumentId) -> Result<Arc<References>> {
        if let Some(references) = self.long_histories.lock().get(&id) {
            return Ok(references.clone());
        }
        let mut references = References::default();
        let mut entries = self.repository.history().after(id, 0, SHORT_HISTORY);
        let mut length = 0;
        while let Some(entry) = entries.try_next().await? {
            length += 1;
            references.is_purged = entry.action == Action::Purged;
            if let Some(stored_version) = entry.new_version {
                references
                    .objects
                    .insert(own_name(&stored_version.object).to_owned());
            }
        }

        let references = Arc::new(references);
        if length > SHORT_HISTORY {
            self.long_histories.lock().insert(id, references.clone());
        }
        Ok(references)
    }
}
