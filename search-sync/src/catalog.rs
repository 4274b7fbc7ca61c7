//! The stored list of indexes and their generations. It, and no node's configuration, says where
//! a change must go.

use casestore_core::{
    CaseIds, Error, Queue, Result, Table,
    query::{Dialect, Field, FieldGroup, Filter, Languages, Query},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The index that a search uses unless it names another. It is the one that holds the cases too.
pub const DEFAULT_INDEX: &str = "default";

/// Rises whenever entries gain fields or words. A generation of a lower one is rebuilt by itself.
/// Format 1 stored none, which reads as 0.
pub(crate) const LAYOUT: u32 = 2;

/// The fields that a generation of layout 0 lacks. One of layout 1 lacks the terms that
/// [`Filter::needs_derived_terms`] names.
pub(crate) const FIELDS_SINCE_LAYOUT_1: [FieldGroup; 2] =
    [FieldGroup::Case, FieldGroup::Protection];

pub(crate) const CATALOG_TABLE: Table = Table::new("indexes");
pub(crate) const CATALOG_ROW: &str = "catalog";

const MAX_INDEXES: usize = 32;
const MAX_ATTRIBUTES: usize = 200;
const NAME_BYTES: usize = 40;
const FILTER_BYTES: usize = 2048;

/// What an index holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Definition {
    /// A query on names and attributes. Empty takes every document.
    pub filter: String,
    /// The attributes to index, of documents and of their cases. Without it, all are.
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
    /// Generations whose files and queues are still to be removed.
    pub retired: Vec<Retired>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct IndexRecord {
    pub name: String,
    pub definition: Definition,
    pub paused: bool,
    pub serving: Option<String>,
    pub building: Option<Building>,
    /// That of the generation in service.
    #[serde(default)]
    pub layout: u32,
    /// The layout at the time when it was added, whose fields are all that its filter can name.
    #[serde(default)]
    pub filter_layout: u32,
    /// Those in which the words of the generation in service are stemmed.
    #[serde(default = "no_languages")]
    pub languages: Languages,
}

fn no_languages() -> Languages {
    Languages::NONE
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Building {
    pub generation: String,
    /// The crawler has been through every group, and only its queue is left to drain.
    pub filled: bool,
    #[serde(default)]
    pub layout: u32,
    #[serde(default = "no_languages")]
    pub languages: Languages,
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
    /// The index that it is a copy of.
    pub index: String,
    /// Its name in the engine.
    pub name: String,
    /// Whether it answers searches. Otherwise it is being built.
    pub is_serving: bool,
    /// Whether the follower writes to it now. Otherwise its changes wait in its own queue.
    pub takes_notes: bool,
    pub(crate) definition: Definition,
    pub(crate) layout: u32,
    pub(crate) languages: Languages,
    filter_layout: u32,
}

impl Generation {
    /// Whether the follower writes to it now: it is neither paused nor still being filled.
    pub fn takes_changes(&self) -> bool {
        self.takes_notes
    }

    pub(crate) fn queue(&self) -> Queue {
        Queue::Parked(self.name.clone())
    }

    /// Whether it has an entry for each case, beside those for documents.
    pub fn holds_cases(&self) -> bool {
        self.index == DEFAULT_INDEX && self.layout > 0
    }

    /// Whether an earlier release filled it, or its words are stemmed in other languages than these.
    pub(crate) fn is_outdated(&self, languages: Languages) -> bool {
        self.layout < LAYOUT || self.languages != languages
    }

    pub(crate) fn filter(&self, case_ids: CaseIds) -> Result<Filter> {
        let dialect = Dialect::stored(case_ids);
        let dialect = match self.filter_layout {
            0 => dialect.of_format_1(),
            1 => dialect.literal(),
            _ => dialect,
        };
        Filter::parse_in(&self.definition.filter, &dialect)
    }

    pub(crate) fn attributes(&self) -> Option<Vec<Field>> {
        self.definition
            .attributes
            .as_ref()
            .map(|names| names.iter().map(|name| Field::attribute(name)).collect())
    }
}

impl IndexRecord {
    fn generation(&self, name: &str) -> Generation {
        Generation {
            index: self.name.clone(),
            name: name.to_owned(),
            is_serving: true,
            takes_notes: !self.paused,
            definition: self.definition.clone(),
            layout: self.layout,
            languages: self.languages,
            filter_layout: self.filter_layout,
        }
    }

    pub fn serving(&self) -> Option<Generation> {
        self.serving.as_ref().map(|name| self.generation(name))
    }

    pub fn building(&self) -> Option<Generation> {
        self.building.as_ref().map(|building| Generation {
            is_serving: false,
            takes_notes: building.filled,
            layout: building.layout,
            languages: building.languages,
            ..self.generation(&building.generation)
        })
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

    /// The index for which `generation` is being built.
    pub fn index_building(&mut self, generation: &str) -> Option<&mut IndexRecord> {
        self.indexes.iter_mut().find(|index| {
            let building = index.building.as_ref();
            building.is_some_and(|building| building.generation == generation)
        })
    }

    pub fn generation(&self, name: &str) -> Option<Generation> {
        self.generations()
            .find(|generation| generation.name == name)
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
        if self.indexes.len() >= MAX_INDEXES {
            return Err(Error::conflict(format!(
                "there are already {MAX_INDEXES} indexes, which is the limit; drop one"
            )));
        }
        let attributes = definition.attributes.as_deref().unwrap_or_default();
        if definition.filter.len() > FILTER_BYTES
            || attributes.len() > MAX_ATTRIBUTES
            || attributes.concat().len() > 2 * FILTER_BYTES
        {
            return Err(Error::invalid(format!(
                "an index takes a filter of {FILTER_BYTES} bytes and {MAX_ATTRIBUTES} attributes at most; shorten them"
            )));
        }
        let filter = Query::parse_strictly(&definition.filter, &Dialect::stored(case_ids))?.filter;
        if filter.names(FieldGroup::Case) || filter.names(FieldGroup::Protection) {
            return Err(Error::invalid(
                "an index's filter cannot go by a case's fields, or by groups, holds, retention or check-outs; \
                 put that part in your searches instead",
            ));
        }
        Ok(())
    }
}

fn no_such_index(name: &str) -> Error {
    Error::not_found(format!(
        "there is no index named {name:?}; `casestore index list` shows them"
    ))
}
