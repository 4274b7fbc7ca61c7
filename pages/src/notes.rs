//! Notes on pages that exist.

use casestore_core::{Actor, DocumentNote, Error, ErrorKind, NewNote, Result, Role, Target};

use crate::Pages;

impl Pages {
    /// Adds a note, unless it names a page that its version lacks.
    pub async fn add_note(
        &self,
        actor: &Actor,
        target: Target<'_>,
        new: &NewNote,
    ) -> Result<DocumentNote> {
        actor.require(Role::Writer)?;
        let mut new = new.clone();
        if let Some(page) = new.page {
            let download = self
                .repository
                .download(actor, target.case, target.id, new.version)
                .await?;
            new.version = Some(download.version);
            match self.check_page(&download.into(), page).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    return Err(Error::invalid(error.to_string()));
                }
                checked => checked?,
            }
        }
        self.repository.add_note(actor, target, &new).await
    }
}
