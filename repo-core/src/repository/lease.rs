//! Leases keep nodes from doing the same work twice. Nothing's correctness rests on one.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Repository, Table};
use crate::Result;

const LEASES: Table = Table::new("leases");

#[derive(Clone, Serialize, Deserialize)]
struct Lease {
    holder: String,
    until: Timestamp,
}

impl Repository {
    /// Takes or renews a lease for `holder`, and says whether it now has it. A store that only this
    /// process can open needs none.
    pub async fn lease(&self, name: &str, holder: &str, length: Duration) -> Result<bool> {
        if !self.is_shared() {
            return Ok(true);
        }
        let environment = self.environment();
        let take = |lease: Option<Lease>| {
            let is_free =
                lease.is_none_or(|lease| lease.holder == holder || lease.until < environment.now());
            Ok(is_free.then(|| Lease {
                holder: holder.to_owned(),
                until: environment.after(length),
            }))
        };
        Ok(self
            .update_row(&LEASES, name, take)
            .await?
            .is_some_and(|lease| lease.holder == holder))
    }

    /// Gives a lease up early, so that the next holder need not wait for it to run out.
    pub async fn release(&self, name: &str, holder: &str) -> Result<()> {
        if let Some(row) = self
            .row::<Lease>(&LEASES, name)
            .await?
            .filter(|row| row.value.holder == holder)
        {
            self.write_rows(vec![LEASES.remove(&row)]).await?;
        }
        Ok(())
    }
}
