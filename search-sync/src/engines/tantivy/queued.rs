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

#[derive(Clone, Debug)]
pub(super) struct Leaf<'a>(ReferenceValueLeaf<'a>);

impl<'a> Value<'a> for Leaf<'a> {
    type ArrayIter = Empty<Self>;
    type ObjectIter = Empty<(&'a str, Self)>;

    fn as_value(&self) -> ReferenceValue<'a, Self> {
        ReferenceValue::Leaf(self.0.clone())
    }
}

impl Document for Queued {
    type Value<'a> = Leaf<'a>;
    type FieldsValuesIter<'a> = std::vec::IntoIter<(Field, Leaf<'a>)>;

    /// In the order of the fields, which Tantivy would otherwise have to sort them into.
    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        use ReferenceValueLeaf::{Bool, Bytes, Str, U64};
        let Self { entry, fields, .. } = self;
        let mut values = Vec::with_capacity(64);
        let mut add = |field, value| values.push((field, Leaf(value)));
        add(fields.id, Bytes(entry.id.as_bytes()));
        add(fields.live, Bool(entry.body.is_some()));
        if let Some(body) = &entry.body {
            // The field of IDs answers for this term, which would be the costliest in the dictionary.
            for term in body.terms() {
                if !term.starts_with(ID_TERMS) {
                    add(fields.terms, Str(term));
                }
            }
            add(fields.words, Str(&body.words));
            add(fields.text, Str(&body.text));
        }
        add(fields.id_high, U64((entry.id.as_u128() >> 64) as u64));
        add(fields.id_low, U64(entry.id.as_u128() as u64));
        add(fields.sequence, U64(entry.sequence));
        add(fields.case, Str(entry.case.as_str()));
        if let Some(body) = &entry.body {
            for (number, value) in body.columns() {
                add(fields.columns[number], Str(value));
            }
        }
        values.into_iter()
    }
}
