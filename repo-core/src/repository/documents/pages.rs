//! What has been drawn of a version: page images, word positions, and the file in a form that can be drawn.

use crate::{Download, Repository, Result, content::ByteStream, storage::rendition::Rendition};

impl Repository {
    /// One part of a version's pages, if it has been stored. `part` is a name of ASCII letters, digits, `-` and `.`.
    pub async fn read_page_rendition(
        &self,
        download: &Download,
        part: &str,
    ) -> Result<Option<ByteStream<'static>>> {
        let object = format!("{}/{part}", Rendition::pages_folder(&download.object));
        self.stores().objects.get(&object, None).await
    }

    /// Keeps a part until its document is purged. No backup holds it, since it can be made again.
    pub async fn store_page_rendition(
        &self,
        download: &Download,
        part: &str,
        body: ByteStream<'_>,
    ) -> Result<()> {
        let object = format!("{}/{part}", Rendition::pages_folder(&download.object));
        let objects = &self.stores().objects;
        objects.put(&object, body).await?;
        // A purge may have erased the document while its page was being drawn.
        if self.history().is_purged(download.document.id).await? {
            objects.delete(&object).await?;
        }
        Ok(())
    }
}
