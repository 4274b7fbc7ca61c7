//! Finding documents by their external IDs, whichever cases they are in. The store knows them only case by case.

use std::collections::{BTreeSet, HashMap};

use casestore_core::{Actor, KnownExternalId, Result, Role, limits, query::Filter};

use crate::Indexes;

/// This many show that an ID is not unique, and there may be one in every case.
const ENOUGH_FOR_ONE_ID: usize = 3;
const HITS_AT_ONCE: usize = 500;
/// Bounds the work for IDs that many cases share.
const ROUNDS: usize = 10;

impl Indexes {
    /// The documents that the actor may see with each of these external IDs, or the first few if there are many.
    pub async fn find_external_ids(
        &self,
        actor: &Actor,
        ids: &[String],
    ) -> Result<Vec<KnownExternalId>> {
        actor.require(Role::Writer)?;
        limits::check_page(ids.len().max(1))?;
        let repository = self.repository();
        let mut wanted: BTreeSet<&str> = ids.iter().map(String::as_str).collect();
        let mut counts = HashMap::<String, usize>::new();
        let mut known = Vec::new();
        let mut after = None;
        for _ in 0..ROUNDS {
            if wanted.is_empty() {
                break;
            }
            let filter = Filter::any_external_id(wanted.iter().copied(), repository.case_ids());
            let addresses = self.addresses(actor, filter, after, HITS_AT_ONCE).await?;
            let records = repository.visible_records(actor, &addresses, &[]).await?;
            let is_last = records.len() == addresses.len() && addresses.len() < HITS_AT_ONCE;
            after = addresses[..records.len()].last().map(|(_, id)| *id);

            let found = records
                .iter()
                .flatten()
                .filter_map(|record| KnownExternalId::of(&record.document));
            for document in found {
                if !wanted.contains(document.external_id.as_str()) {
                    continue;
                }
                let count = counts.entry(document.external_id.clone()).or_default();
                *count += 1;
                if *count == ENOUGH_FOR_ONE_ID {
                    wanted.remove(document.external_id.as_str());
                }
                known.push(document);
            }
            if is_last {
                break;
            }
        }
        Ok(known)
    }
}
