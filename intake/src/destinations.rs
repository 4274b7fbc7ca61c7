//! Where each arrival that is being filed is to go, so that every attempt takes it to the same case.
//!
//! An import key holds only within its case. Two attempts can overlap: a node goes on after it has lost the
//! lease, or a commit that timed out lands late. Without this, a case that starts in between would have the
//! arrival filed both there and as unfiled.

use casestore_core::{Actor, CaseId, ErrorKind, Repository, Result, Table, retry_on_conflict};
use serde::{Deserialize, Serialize};

const DESTINATIONS: Table = Table::new("intake-destinations");

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Destination {
    pub case: CaseId,
    /// How many of the arrival's folders lie outside the case.
    pub outer_folders: usize,
}

/// A key may hold a file's name, which a purge could not erase here.
fn row_name(key: &str) -> String {
    blake3::hash(key.as_bytes()).to_string()
}

/// The destination of an earlier attempt, unless its case is being erased, and otherwise `wanted`.
pub(crate) async fn agree(
    repository: &Repository,
    key: &str,
    wanted: &Destination,
) -> Result<Destination> {
    let name = row_name(key);
    let control = repository.control();
    let attempt = || async {
        let earlier = control.row::<Destination>(&DESTINATIONS, &name).await?;
        if let Some(earlier) = &earlier
            && takes_documents(repository, &earlier.value.case).await?
        {
            return Ok(Some(earlier.value.clone()));
        }
        let write = DESTINATIONS.replace(&name, earlier.as_ref(), wanted)?;
        Ok(control.commit(vec![write]).await?.then(|| wanted.clone()))
    };
    retry_on_conflict(repository.environment(), attempt).await
}

/// For when the arrival is stored, or no attempt can store it.
pub(crate) async fn forget(repository: &Repository, key: &str) -> Result<()> {
    let control = repository.control();
    let name = row_name(key);
    if let Some(row) = control.row::<Destination>(&DESTINATIONS, &name).await? {
        control.commit(vec![DESTINATIONS.remove(&row)]).await?;
    }
    Ok(())
}

pub(crate) async fn takes_documents(repository: &Repository, case: &CaseId) -> Result<bool> {
    match repository.case(&Actor::admin("intake"), case).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        case => Ok(case?.erasure.is_none()),
    }
}
