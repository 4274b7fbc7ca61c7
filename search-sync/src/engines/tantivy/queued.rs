//! How an entry fills the schema.

use std::{iter::Empty, sync::Arc};

use casestore_core::query::ID_TERMS;
use tantivy::schema::{
    Document, Field, Value,
    document::{ReferenceValue, ReferenceValueLeaf},
};
use tokio::sync::OwnedSemaphorePermit;

use super::schema::Fields;
use crate::engine::Entry;

/// An entry on its way to Tantivy's threads, which read it without a copy.
pub(super) struct Queued {
    pub entry: Entry,
    pub fields: Arc<Fields>,
    /// Its batch's share of the memory that the queue may take.
    pub _permit: Arc<Option<OwnedSemaphorePermit>>,
}

/// Unlike Tantivy's own, it is a plain copy. That counts, since each entry's values are listed three times, and sorted.
#[derive(Clone, Copy, Debug)]
pub(super) enum Leaf<'a> {
    Text(&'a str),
    Id(&'a [u8; 16]),
    Number(u64),
    Flag(bool),
}

impl<'a> Value<'a> for Leaf<'a> {
    type ArrayIter = Empty<Self>;
    type ObjectIter = Empty<(&'a str, Self)>;

    fn as_value(&self) -> ReferenceValue<'a, Self> {
        ReferenceValue::Leaf(match *self {
            Self::Text(text) => ReferenceValueLeaf::Str(text),
            Self::Id(id) => ReferenceValueLeaf::Bytes(id),
            Self::Number(number) => ReferenceValueLeaf::U64(number),
            Self::Flag(flag) => ReferenceValueLeaf::Bool(flag),
        })
    }
}

impl Document for Queued {
    type Value<'a> = Leaf<'a>;
    type FieldsValuesIter<'a> = std::vec::IntoIter<(Field, Leaf<'a>)>;

    /// In the order of the fields, which Tantivy would otherwise have to sort them into.
    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        use Leaf::{Flag, Id, Number, Text};
        let Self { entry, fields, .. } = self;
        let mut values = Vec::with_capacity(96);
        let mut add = |field, value| values.push((field, value));
        add(fields.id, Id(entry.id.as_bytes()));
        add(fields.live, Flag(entry.body.is_some()));
        if let Some(body) = &entry.body {
            // The field of IDs answers for this term, which would be the costliest in the dictionary.
            for term in body.terms() {
                if !term.starts_with(ID_TERMS) {
                    add(fields.terms, Text(term));
                }
            }
            add(fields.words, Text(&body.words));
            add(fields.text, Text(&body.text));
        }
        add(fields.id_high, Number((entry.id.as_u128() >> 64) as u64));
        add(fields.id_low, Number(entry.id.as_u128() as u64));
        add(fields.sequence, Number(entry.sequence));
        add(fields.case, Text(entry.case.as_str()));
        if let Some(body) = &entry.body {
            for (number, value) in body.columns() {
                add(fields.columns[number], Text(value));
            }
        }
        values.into_iter()
    }
}
