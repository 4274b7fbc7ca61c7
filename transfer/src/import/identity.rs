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

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Standing {
    /// Set if its external ID has several versions, which are sent in rounds.
    pub history: Option<Identity>,
    pub round: u32,
    /// How many earlier rows with no external ID look just like it.
    pub occurrence: u32,
    /// The earlier line with its external ID and version.
    pub duplicates: Option<u32>,
}

#[derive(Default)]
pub(super) struct Census {
    external: Vec<(Identity, VersionLabel, u32)>,
    unnamed: Vec<(Identity, u32)>,
}

/// By line, for the rows that are not alone.
pub(super) struct Standings(Vec<(u32, Standing)>);

impl Census {
    pub fn add_external(&mut self, identity: Identity, version: VersionLabel, line: u32) {
        self.external.push((identity, version, line));
    }

    pub fn add_unnamed(&mut self, identity: Identity, line: u32) {
        self.unnamed.push((identity, line));
    }

    pub fn finish(mut self) -> Standings {
        self.external.sort_unstable();
        self.unnamed.sort_unstable();
        let mut standings = Vec::new();
        for rows in self
            .external
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|rows| rows.len() > 1)
        {
            for (same, round) in rows.chunk_by(|a, b| a.1 == b.1).zip(0..) {
                let (identity, _, first) = same[0];
                standings.push((
                    first,
                    Standing {
                        history: Some(identity),
                        round,
                        ..Standing::default()
                    },
                ));
                standings.extend(same[1..].iter().map(|(.., line)| {
                    (
                        *line,
                        Standing {
                            duplicates: Some(first),
                            ..Standing::default()
                        },
                    )
                }));
            }
        }
        for rows in self.unnamed.chunk_by(|a, b| a.0 == b.0) {
            standings.extend(rows.iter().zip(0..).skip(1).map(|((_, line), occurrence)| {
                (
                    *line,
                    Standing {
                        occurrence,
                        ..Standing::default()
                    },
                )
            }));
        }
        standings.sort_unstable_by_key(|(line, _)| *line);
        Standings(standings)
    }
}

impl Standings {
    pub fn of(&self, line: u64) -> Standing {
        self.0
            .binary_search_by_key(&line, |(line, _)| u64::from(*line))
            .map_or_else(|_| Standing::default(), |place| self.0[place].1)
    }
}
