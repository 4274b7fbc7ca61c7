//! Filling the register of holds from stored records, for an upgrade and for a restore.

use super::{hold_register, keys, keys::KeyKind, stored, stores::Stores};
use crate::{
    Case, Record, Result,
    kv::{Item, Write},
};

impl Stores {
    /// The rows of the register for the holds in this item, if it is a record that has any.
    pub fn register_writes(&self, item: &Item) -> Result<Vec<Write>> {
        match keys::kind(&item.key) {
            KeyKind::Document | KeyKind::Trash => {
                let document = Record::decode(&item.value)?.document;
                hold_register::document_writes(document.id, &[], &document.holds)
            }
            KeyKind::Case => {
                let case: Case = stored::decode(&item.value)?;
                hold_register::case_writes(&case.case, &self.case_key(&case.case), &[], &case.holds)
            }
            _ => Ok(Vec::new()),
        }
    }
}
