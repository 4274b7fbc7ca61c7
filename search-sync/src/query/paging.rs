//! Going through a search's hits page by page, so that none is lost or repeated while others write.
//!
//! Any write shifts every score, so a score marks no place. A cursor by relevance lists the hits that it has
//! passed instead, and the next page is the best of the rest. To keep that list short, only the best
//! [`RANKED`] hits are in order of relevance. The others follow by ID, which never shifts.

use std::collections::HashSet;

use casestore_core::{
    DocumentId, Result, cursor,
    query::{Column, Filter, Position},
};

use crate::engine::{Found, Order, Request, SearchIndex};

/// These make a cursor of 4 KB, which is half of what proxies take for a whole address.
const RANKED: usize = 500;

/// Stands for an ID. In paging through a million hits, one is mistaken for another once in 500,000 times.
type Fingerprint = [u8; 6];

fn fingerprint(id: DocumentId) -> Fingerprint {
    const MIXER: u128 = 0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835;
    let [a, b, c, d, e, f, ..] = id.as_u128().wrapping_mul(MIXER).to_be_bytes();
    [a, b, c, d, e, f]
}

pub(super) struct Pager {
    order: Order,
    scope: String,
    /// By relevance, the ranked hits that have been passed.
    ranked: Vec<Fingerprint>,
    /// The last of the other hits that have been passed.
    after: Option<Position>,
}

impl Pager {
    /// `scope` names the listing and its order, so that a cursor from another is refused.
    pub fn resume(order: Order, scope: String, cursor: Option<&str>) -> Result<Self> {
        let mut pager = Self {
            order,
            scope,
            ranked: Vec::new(),
            after: None,
        };
        if pager.order != Order::Relevance {
            pager.after = cursor::decode(&pager.scope, cursor)?;
            return Ok(pager);
        }

        pager.scope.push_str(", ranked");
        let bytes = cursor::decode_bytes(&pager.scope, cursor)?.unwrap_or_default();
        let (ranked, id) = bytes.split_at(bytes.len().min(RANKED * size_of::<Fingerprint>()));
        pager.ranked = ranked.as_chunks().0.to_vec();
        pager.after = id.try_into().ok().map(|id| Position {
            key: None,
            id: DocumentId::from_u128(u128::from_be_bytes(id)),
        });
        Ok(pager)
    }

    pub fn cursor(&self) -> Result<String> {
        if self.order != Order::Relevance {
            return cursor::encode(&self.scope, &self.after);
        }
        let mut bytes = self.ranked.concat();
        if let Some(after) = &self.after {
            bytes.extend(after.id.as_u128().to_be_bytes());
        }
        Ok(cursor::encode_bytes(&self.scope, &bytes))
    }

    /// Moves past a hit. They must be passed in the order in which they came.
    pub fn pass(&mut self, position: &Position) {
        if self.order == Order::Relevance && self.ranked.len() < RANKED {
            self.ranked.push(fingerprint(position.id));
        } else {
            self.after = Some(position.clone());
        }
    }

    /// The hits that come next, with the total and the facets of all. Fewer than `count` is the end.
    pub async fn next_hits(
        &self,
        index: &dyn SearchIndex,
        filter: &Filter,
        facets: &[Column],
        count: usize,
    ) -> Result<Found> {
        let mut request = Request::new(filter.clone(), self.order.clone(), count);
        request.facets = facets.to_vec();
        if self.order != Order::Relevance {
            request.after.clone_from(&self.after);
            return index.search(&request).await;
        }

        let mut passed: HashSet<Fingerprint> = self.ranked.iter().copied().collect();
        let mut hits = Vec::new();
        let wanted = count.min(RANKED - self.ranked.len());
        if wanted > 0 {
            request.limit = passed.len() + wanted;
            let mut found = index.search(&request).await?;
            found
                .hits
                .retain(|(hit, _)| !passed.contains(&fingerprint(hit.id)));
            found.hits.truncate(wanted);
            if wanted == count || found.hits.len() < wanted {
                return Ok(found);
            }
            passed.extend(found.hits.iter().map(|(hit, _)| fingerprint(hit.id)));
            hits = found.hits;
        }

        request.order = Order::Newest;
        request.after.clone_from(&self.after);
        request.limit = passed.len() + count - hits.len();
        let found = index.search(&request).await?;
        let others = found.hits.into_iter();
        hits.extend(others.filter(|(hit, _)| !passed.contains(&fingerprint(hit.id))));
        hits.truncate(count);
        Ok(Found { hits, ..found })
    }
}
