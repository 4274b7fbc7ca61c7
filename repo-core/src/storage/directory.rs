//! Reading the case directory, whose shards are merged into the order of the cases' keys.

use futures::{StreamExt, TryStreamExt, future::try_join_all, stream, stream::BoxStream};

use super::{keys, stored, stores::Stores};
use crate::{Case, CaseKey, Error, Result, kv::Item};

type Shards<'a> = Vec<BoxStream<'a, Result<Item>>>;

/// The case that an item of the directory is about.
pub(crate) fn case_of(entry: &Item) -> Result<CaseKey> {
    let key = String::from_utf8(entry.key.sort.clone()).map_err(|_| stored::damaged())?;
    Ok(CaseKey::from_stored(key))
}

/// Takes the item with the lowest key, and says which shard it came from.
fn take_lowest(heads: &mut [Option<Item>]) -> Option<(usize, Item)> {
    let keys = heads
        .iter()
        .zip(0..)
        .filter_map(|(head, shard)| Some((&head.as_ref()?.key.sort, shard)));
    let (_, shard) = keys.min()?;
    Some((shard, heads[shard].take()?))
}

impl Stores {
    /// The entries whose keys begin with `prefix` and follow `after`, of which about `expected` will be read.
    pub async fn directory(
        &self,
        prefix: &str,
        after: Option<&CaseKey>,
        expected: usize,
    ) -> Result<BoxStream<'_, Result<Item>>> {
        let read_shard = |shard| {
            // Twice a shard's fair share.
            let first_page = 2 * expected / usize::from(keys::DIRECTORY_SHARDS) + 4;
            let scan = keys::directory(shard, first_page).with_prefix(prefix.as_bytes());
            self.items(scan.resumed(after.map(|key| key.as_str().into())))
        };
        let mut shards: Shards<'_> = (0..keys::DIRECTORY_SHARDS).map(read_shard).collect();
        let heads = try_join_all(shards.iter_mut().map(TryStreamExt::try_next)).await?;
        let merged = stream::try_unfold((shards, heads), |(mut shards, mut heads)| async {
            let Some((shard, item)) = take_lowest(&mut heads) else {
                return Ok::<_, Error>(None);
            };
            heads[shard] = shards[shard].try_next().await?;
            Ok(Some((item, (shards, heads))))
        });
        Ok(merged.boxed())
    }

    /// The keys of the next `limit` cases, erased ones included. Fewer is the end.
    pub async fn case_keys(&self, after: Option<&CaseKey>, limit: usize) -> Result<Vec<CaseKey>> {
        let entries = self.directory("", after, limit).await?;
        let keys = entries.take(limit).map(|entry| case_of(&entry?));
        keys.try_collect().await
    }

    /// The record of each of these cases, if it has one, whoever may see it.
    pub async fn cases(&self, cases: &[CaseKey]) -> Result<Vec<Option<Case>>> {
        let keys: Vec<_> = cases.iter().map(keys::case).collect();
        self.read_each(&keys, |_, raw| stored::decode(&raw)).await
    }
}
