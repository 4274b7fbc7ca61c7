//! The stored list of indexes and their generations. It, and no node's configuration, says where
//! a change must go.

use casestore_core::{
    CaseIds, Error, Lane, Result, Table,
    query::{Field, Filter},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) const CATALOG: (Table, &str) = (Table::new("indexes"), "catalog");

const MOST_INDEXES: usize = 32;
const MOST_ATTRIBUTES: usize = 200;
const NAME_BYTES: usize = 40;
const FILTER_BYTES: usize = 2048;

/// What an index holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Definition {
    /// A query on names and attributes. Empty takes every document.
    pub filter: String,
    /// The attributes to index. Without it, all are.
    pub attributes: Option<Vec<String>>,
    /// Whether to index the text inside documents.
    pub text: bool,
}

impl Default for Definition {
    fn default() -> Self {
        Self {
            filter: String::new(),
            attributes: None,
            text: true,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub indexes: Vec<IndexRecord>,
    /// Generations whose files and notes are still to be removed.
    pub retired: Vec<Retired>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct IndexRecord {
    pub name: String,
    pub definition: Definition,
    pub paused: bool,
    pub serving: Option<String>,
    pub building: Option<Building>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Building {
    pub generation: String,
    /// The crawler has been through every group, and only notes are left.
    pub filled: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Retired {
    pub generation: String,
    pub at: Timestamp,
}

/// One whole copy of an index, as the list had it when it was read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Generation {
    pub index: String,
    pub name: String,
    pub is_serving: bool,
    /// Whether the follower writes to it now. Otherwise its notes wait in its own lane.
    pub takes_notes: bool,
    pub(crate) definition: Definition,
}

impl Generation {
    pub(crate) fn lane(&self) -> Lane {
        Lane::Parked(self.name.clone())
    }

    pub(crate) fn filter(&self, case_ids: CaseIds) -> Result<Filter> {
        Filter::parse(&self.definition.filter, case_ids)
    }

    pub(crate) fn attributes(&self) -> Option<Vec<Field>> {
        self.definition
            .attributes
            .as_ref()
            .map(|names| names.iter().map(|name| Field::attribute(name)).collect())
    }
}

impl IndexRecord {
    fn generation(&self, name: &str, is_serving: bool, takes_notes: bool) -> Generation {
        Generation {
            index: self.name.clone(),
            name: name.to_owned(),
            is_serving,
            takes_notes,
            definition: self.definition.clone(),
        }
    }

    pub fn serving(&self) -> Option<Generation> {
        self.serving
            .as_ref()
            .map(|name| self.generation(name, true, !self.paused))
    }

    pub fn building(&self) -> Option<Generation> {
        self.building
            .as_ref()
            .map(|building| self.generation(&building.generation, false, building.filled))
    }
}

impl Catalog {
    pub fn generations(&self) -> impl Iterator<Item = Generation> {
        self.indexes
            .iter()
            .flat_map(|index| [index.serving(), index.building()])
            .flatten()
    }

    pub fn index(&self, name: &str) -> Result<&IndexRecord> {
        self.indexes
            .iter()
            .find(|index| index.name == name)
            .ok_or_else(|| no_such_index(name))
    }

    pub fn index_mut(&mut self, name: &str) -> Result<&mut IndexRecord> {
        self.indexes
            .iter_mut()
            .find(|index| index.name == name)
            .ok_or_else(|| no_such_index(name))
    }

    pub fn retire(&mut self, generations: impl IntoIterator<Item = String>, at: Timestamp) {
        self.retired.extend(
            generations
                .into_iter()
                .map(|generation| Retired { generation, at }),
        );
    }

    pub fn check_new(&self, name: &str, definition: &Definition, case_ids: CaseIds) -> Result<()> {
        let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if name.is_empty() || name.len() > NAME_BYTES || !name.bytes().all(is_plain) {
            return Err(Error::invalid(format!(
                "{name:?} cannot name an index; use 1 to {NAME_BYTES} lower-case letters, digits, - and _"
            )));
        }
        if self.index(name).is_ok() {
            return Err(Error::conflict(format!(
                "there is already an index named {name}; drop it or choose another name"
            )));
        }
        if self.indexes.len() >= MOST_INDEXES {
            return Err(Error::conflict(format!(
                "there are already {MOST_INDEXES} indexes, which is the limit; drop one"
            )));
        }
        let attributes = definition.attributes.as_deref().unwrap_or_default();
        if definition.filter.len() > FILTER_BYTES
            || attributes.len() > MOST_ATTRIBUTES
            || attributes.concat().len() > 2 * FILTER_BYTES
        {
            return Err(Error::invalid(format!(
                "an index takes a filter of {FILTER_BYTES} bytes and {MOST_ATTRIBUTES} attributes at most; shorten them"
            )));
        }
        Filter::parse(&definition.filter, case_ids).map(drop)
    }
}

fn no_such_index(name: &str) -> Error {
    Error::not_found(format!(
        "there is no index named {name:?}; `casestore index list` shows them"
    ))
}
