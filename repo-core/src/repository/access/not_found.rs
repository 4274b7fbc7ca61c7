//! What is hidden gets the same answer as what does not exist.

use crate::{DocumentId, Error, ErrorKind, Result};

pub(crate) fn no_such_document(id: DocumentId) -> Error {
    Error::not_found(format!(
        "there is no document {id} here; check the case and the ID, or look in the trash"
    ))
}

pub(crate) fn no_such_case() -> Error {
    Error::not_found("there is no such case; check its ID")
}

/// `None` for what does not exist or is hidden.
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
