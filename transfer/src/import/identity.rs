//! Which rows are the same document. It takes 24 bytes a row, whatever the rows hold.

use std::hash::{DefaultHasher, Hash, Hasher};

use casestore_core::VersionLabel;

/// 96 bits of a hash, which a billion rows share with odds of one in 10^11.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Identity([u32; 3]);

impl Identity {
    pub fn of(value: &impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        let first = hasher.finish();
        hasher.write_u8(0);
        Self([first as u32, (first >> 32) as u32, hasher.finish() as u32])
    }
}

/// How a row relates to the other rows of its manifest.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Relation {
    /// Set if its external ID has several versions, which are sent in rounds.
    pub history: Option<Identity>,
    pub round: u32,
    /// How many earlier rows with no external ID look just like it.
    pub occurrence: u32,
    /// The earlier line with its external ID and version.
    pub duplicates: Option<u32>,
}

/// Collects each row's identity during the first pass.
#[derive(Default)]
pub(super) struct RelationsBuilder {
    external: Vec<(Identity, VersionLabel, u32)>,
    unnamed: Vec<(Identity, u32)>,
}

/// Only the rows that are not alone have a relation.
pub(super) struct Relations {
    by_line: Vec<(u32, Relation)>,
    /// Every case and external ID that has a row, in order.
    external: Vec<Identity>,
}

impl RelationsBuilder {
    pub fn add_external(&mut self, identity: Identity, version: VersionLabel, line: u32) {
        self.external.push((identity, version, line));
    }

    pub fn add_unnamed(&mut self, identity: Identity, line: u32) {
        self.unnamed.push((identity, line));
    }

    pub fn finish(mut self) -> Relations {
        self.external.sort_unstable();
        self.unnamed.sort_unstable();
        let mut relations = Vec::new();

        for rows in self.external.chunk_by(|a, b| a.0 == b.0) {
            if rows.len() == 1 {
                continue;
            }
            for (same_version, round) in rows.chunk_by(|a, b| a.1 == b.1).zip(0..) {
                let (identity, _, first_line) = same_version[0];
                let version = Relation {
                    history: Some(identity),
                    round,
                    ..Relation::default()
                };
                relations.push((first_line, version));

                let duplicate = Relation {
                    duplicates: Some(first_line),
                    ..Relation::default()
                };
                for (.., line) in &same_version[1..] {
                    relations.push((*line, duplicate));
                }
            }
        }

        for rows in self.unnamed.chunk_by(|a, b| a.0 == b.0) {
            for ((_, line), occurrence) in rows.iter().zip(0..).skip(1) {
                let repeat = Relation {
                    occurrence,
                    ..Relation::default()
                };
                relations.push((*line, repeat));
            }
        }

        relations.sort_unstable_by_key(|(line, _)| *line);
        Relations {
            by_line: relations,
            external: self
                .external
                .into_iter()
                .map(|(identity, ..)| identity)
                .collect(),
        }
    }
}

impl Relations {
    pub fn has_external(&self, identity: Identity) -> bool {
        self.external.binary_search(&identity).is_ok()
    }

    pub fn of(&self, line: u64) -> Relation {
        match self
            .by_line
            .binary_search_by_key(&line, |(line, _)| u64::from(*line))
        {
            Ok(index) => self.by_line[index].1,
            Err(_) => Relation::default(),
        }
    }
}
