//! Takes a fence down once its change is visible in every index.

use casestore_core::{ErrorKind, Result};

use crate::Indexes;

impl Indexes {
    /// Says whether there is more to do at once.
    pub(crate) async fn tend_fences(&self) -> Result<bool> {
        let repository = self.repository();
        let (ripe, has_more) = repository
            .ripen_fences(async || Ok(!self.catalog().await?.indexes.is_empty()))
            .await?;
        if ripe.is_empty() {
            return Ok(has_more);
        }
        // A generation that is still being filled catches up with its own lane before it serves.
        for generation in self
            .generations()
            .await?
            .iter()
            .filter(|generation| generation.is_serving || generation.takes_notes)
        {
            if self.engine().is_err() {
                return Ok(has_more);
            }
            match self.catch_up(generation).await {
                Err(error) if error.kind() == ErrorKind::Conflict => return Ok(has_more),
                caught_up => caught_up?,
            }
        }
        repository.remove_fences(ripe).await.map(|()| true)
    }
}
