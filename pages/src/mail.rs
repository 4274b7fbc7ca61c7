//! An email's headers, body and attachments.

use casestore_core::{
    AccessKind, Actor, CaseId, DocumentId, Error, ErrorKind, NewDocument, Origin, Result, Stored,
    content::ByteStream,
};
use casestore_filters::pages::{Input, Message, Task};
use tokio::io::AsyncReadExt;

use crate::{
    Pages, Source,
    renditions::{SMALL_RESULT_BYTES, into_file, io_failure, reason_for, stream_from},
};

/// How often an attachment can be filed, and then deleted or moved.
const MOST_COPIES: u32 = 20;

impl Pages {
    /// An EML or MSG file, taken apart.
    pub async fn message(&self, actor: &Actor, source: &Source) -> Result<Message> {
        let message = self.kept_json(source, "message", Task::Message).await?;
        self.record_view(actor, source).await?;
        Ok(message)
    }

    /// An email that is not stored yet, taken apart. The inner error says why it cannot be.
    pub async fn take_apart(
        &self,
        name: &str,
        email: ByteStream<'_>,
    ) -> Result<Result<Message, String>> {
        let mut inputs = [Input::new(into_file(email).await?, name)];
        let made = self.filters()?.perform(Task::Message, &mut inputs).await;
        let made = match made.map_err(io_failure)? {
            Ok(made) => made,
            Err(failure) => return Ok(Err(reason_for(failure))),
        };
        let mut json = Vec::new();
        made.file
            .take(SMALL_RESULT_BYTES)
            .read_to_end(&mut json)
            .await
            .map_err(io_failure)?;
        Ok(serde_json::from_slice(&json)
            .map_err(|_| format!("its body takes more than {SMALL_RESULT_BYTES} bytes")))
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
        self.record_view(actor, attachment).await?;
        let mut copy = 1;
        loop {
            let outcome = self.store_attachment(actor, attachment, copy).await;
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

    /// Stores beside an email each attachment that has never been stored. `case` is where the email was first.
    pub async fn file_all_attachments(
        &self,
        actor: &Actor,
        case: &CaseId,
        email: DocumentId,
    ) -> Result<()> {
        let email = match self.repository.download(actor, case, email, Some(1)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            download => Source::from(download?),
        };
        let message: Message = self.kept_json(&email, "message", Task::Message).await?;
        for (number, attachment) in (1..).zip(message.attachments) {
            let attachment = Source {
                attachment: Some((number, attachment.name)),
                ..email.clone()
            };
            let key = import_key(&attachment, 1);
            let stored_in = |case| self.repository.imported(actor, case, &key);
            if stored_in(case).await?.is_none()
                && stored_in(&email.download.document.case).await?.is_none()
            {
                self.store_attachment(actor, &attachment, 1).await?;
            }
        }
        Ok(())
    }

    async fn store_attachment(
        &self,
        actor: &Actor,
        attachment: &Source,
        copy: u32,
    ) -> Result<Stored> {
        let email = &attachment.download.document;
        let mut origin = Origin::new(email.id, attachment.download.version);
        origin.attachment = attachment.attachment.as_ref().map(|(number, _)| *number);
        let mut new = NewDocument::named(attachment.name());
        new.folder.clone_from(&email.folder);
        new.import_key = Some(import_key(attachment, copy));
        let body = stream_from(self.original(attachment).await?.file);
        self.repository
            .store_derived(actor, &email.case, new, vec![origin], body)
            .await
    }
}

fn import_key(attachment: &Source, copy: u32) -> String {
    let email = &attachment.download;
    format!(
        "{} {} {} {copy}",
        email.document.id,
        email.version,
        attachment.part("filed")
    )
}
