//! Comparing the records with the content store: what is missing from it, and what it need not keep.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Repository,
    dump::Place,
    history::{HistoryEntry, Made},
    objects::{TEXT_SUFFIX, own_name},
    proof::{Proof, checked},
};
use crate::{
    Actor, CaseId, DocumentId, ErrorKind, Result, Role,
    content::{ObjectInfo, UNFINISHED},
    cursor,
    keys::{self, Kind},
    kv::Keyspace,
    stored,
};

const PAGE: usize = 1000;
const AT_ONCE: usize = 16;
/// Twice as long as an upload may take to commit.
const SPARED: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CheckPage {
    /// How many versions were checked, and their size.
    pub checked: u64,
    pub bytes: u64,
    pub faults: Vec<ContentFault>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ContentFault {
    pub case: CaseId,
    pub id: DocumentId,
    pub version: u64,
    /// Its name in a backup's `content` folder.
    pub object: String,
    pub problem: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Garbage {
    pub objects_seen: u64,
    /// Too young to judge: an upload may yet commit them.
    pub spared: u64,
    /// Removed, unless this was a dry run.
    pub unreferenced: u64,
    pub unreferenced_bytes: u64,
}

impl Repository {
    /// Confirms that each version's content is there at its size, and with `hashes` that it is the same.
    pub async fn check(&self, actor: &Actor, hashes: bool, cursor: Option<&str>) -> Result<CheckPage> {
        actor.require(Role::Admin)?;
        self.check_not_restoring().await?;
        let (mut place, mut page, mut checks) =
            (cursor::decode::<Place>("check", cursor)?, CheckPage::default(), Vec::new());
        for item in self.walk(Keyspace::History, &mut place, PAGE).await? {
            let Some(id) = keys::history_owner(&item.key).filter(|_| keys::kind(&item.key) == Kind::Revision) else {
                continue;
            };
            let entry: HistoryEntry = stored::decode(&item.value)?;
            let Some(made) = entry.made else { continue };
            (page.checked, page.bytes) = (page.checked + 1, page.bytes.saturating_add(made.content.size));
            checks.push(self.check_version(id, entry.version, made, hashes));
        }
        page.faults =
            stream::iter(checks).buffered(AT_ONCE).try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
        page.next = place.map(|place| cursor::encode("check", &place)).transpose()?;
        Ok(page)
    }

    async fn check_version(
        &self,
        id: DocumentId,
        version: u64,
        made: Made,
        hashes: bool,
    ) -> Result<Option<ContentFault>> {
        let size = made.content.size;
        // Its last byte and one more, which must not be there.
        let end = (!hashes && size > 0).then(|| size - 1..size.saturating_add(1));
        let read = async {
            let Some(body) = self.shared.content.get(&made.object, end.clone()).await? else { return Ok(false) };
            let (length, proof) = if end.is_some() { (1, Proof::Length) } else { (size, Proof::sha256(&made.content)) };
            checked(body, length, proof, crate::Error::damaged("it is not what was stored"))
                .try_for_each(|_| async { Ok(()) })
                .await
                .map(|()| true)
        };
        let problem = match read.await {
            Ok(true) => return Ok(None),
            Ok(false) => "it is missing".to_owned(),
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => error.to_string(),
        };
        let newest = self.newest_history(id).await?.filter(|entry| entry.action != super::Action::Purged);
        Ok(newest.map(|entry| ContentFault { case: entry.case, id, version, object: made.object, problem }))
    }

    /// Removes objects that no history names. It never marks by scanning cases, which a move would slip past.
    pub async fn collect_garbage(&self, actor: &Actor, dry_run: bool) -> Result<Garbage> {
        actor.require(Role::Admin)?;
        self.check_not_restoring().await?;
        let judge = |object: ObjectInfo| async move {
            let is_young = self.environment().since(object.modified_at) < SPARED;
            let is_garbage = !is_young && !self.is_wanted(&object.name).await?;
            if is_garbage && !dry_run {
                self.shared.content.delete(&object.name).await?;
            }
            Ok((is_young, is_garbage.then_some(object.size)))
        };
        let (mut verdicts, mut garbage) =
            (self.shared.content.list().map_ok(judge).try_buffer_unordered(AT_ONCE).boxed(), Garbage::default());
        while let Some((is_young, size)) = verdicts.try_next().await? {
            garbage.objects_seen += 1;
            garbage.spared += u64::from(is_young);
            garbage.unreferenced += u64::from(size.is_some());
            garbage.unreferenced_bytes += size.unwrap_or(0);
        }
        Ok(garbage)
    }

    /// A file that casestore did not name is left alone.
    async fn is_wanted(&self, object: &str) -> Result<bool> {
        let (object, file) =
            (object.strip_suffix(TEXT_SUFFIX).unwrap_or(object), object.rsplit('/').next().unwrap_or_default());
        let Some(id) = file.split_once('.').and_then(|(id, _)| id.parse().ok()) else {
            return Ok(!file.starts_with(UNFINISHED));
        };
        let names_it = |entry: &HistoryEntry| entry.made.as_ref().is_some_and(|made| own_name(&made.object) == object);
        Ok(!self.find_history(id, 0, 1, names_it).await?.is_empty())
    }
}
