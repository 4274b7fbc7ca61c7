//! An email's headers, body and attachments.

use casestore_core::{
    AccessKind, Actor, Error, ErrorKind, NewDocument, Origin, Result, Stored, content::ByteStream,
};
use casestore_filters::pages::{Message, Task};

use crate::{Pages, Source, renditions::stream_from};

/// How often an attachment can be filed, and then deleted or moved.
const MOST_COPIES: u32 = 20;

impl Pages {
    /// An EML or MSG file, taken apart.
    pub async fn message(&self, actor: &Actor, source: &Source) -> Result<Message> {
        let message = self.kept_json(source, "message", Task::Message).await?;
        self.record_view(actor, source).await?;
        Ok(message)
    }

    /// One of an email's attachments, from 1, as a file whose pages can be shown.
    pub async fn attachment(&self, email: Source, number: u32) -> Result<Source> {
        let message: Message = self.kept_json(&email, "message", Task::Message).await?;
        let count = message.attachments.len();
        let attachment = message
            .attachments
            .into_iter()
            .nth((number as usize).wrapping_sub(1));
        let attachment = attachment.ok_or_else(|| {
            Error::not_found(format!(
                "{} has no attachment {number}; it has {count}",
                email.name()
            ))
        })?;
        Ok(Source {
            attachment: Some((number, attachment.name)),
            ..email
        })
    }

    /// The bytes of an attachment. It is audited as a download of its email.
    pub async fn download_attachment(
        &self,
        actor: &Actor,
        attachment: &Source,
    ) -> Result<ByteStream<'static>> {
        let input = self.original(attachment).await?;
        self.repository
            .record_access(actor, &attachment.download, AccessKind::Download)
            .await?;
        Ok(stream_from(input.file))
    }

    /// Stores an attachment as a document beside its email, with the same groups. Doing so again gives that document.
    pub async fn file_attachment(&self, actor: &Actor, attachment: &Source) -> Result<Stored> {
        let email = &attachment.download.document;
        let mut origin = Origin::new(email.id, attachment.download.version);
        origin.attachment = attachment.attachment.as_ref().map(|(number, _)| *number);
        self.record_view(actor, attachment).await?;

        let key = format!(
            "{} {} {}",
            origin.id,
            origin.version,
            attachment.part("filed")
        );
        let mut copy = 1;
        loop {
            let mut new = NewDocument::named(attachment.name());
            new.folder.clone_from(&email.folder);
            new.import_key = Some(format!("{key} {copy}"));
            let body = stream_from(self.original(attachment).await?.file);
            let stored =
                self.repository
                    .store_derived(actor, &email.case, new, vec![origin.clone()], body);
            let outcome = stored.await;
            // A key stays taken when its document is deleted, or moves away.
            let is_taken = match &outcome {
                Ok(stored) => !stored.is_new && stored.document.case != email.case,
                Err(error) => error.kind() == ErrorKind::Conflict,
            };
            if !is_taken || copy == MOST_COPIES {
                return outcome;
            }
            copy += 1;
        }
    }
}
