//! Versions. Each owns one immutable object, which the history entry that made it names.

use futures::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Action, Actor, CaseId, Content, Document, DocumentId, Error, ErrorKind, Repository, Result,
    Role, Target,
    content::ByteStream,
    cursor, limits,
    model::media_type,
    repository::{changes::document::DocumentChange, ingest::upload::Upload},
    storage::{lifecycle::CURRENT, stored},
};

/// What a caller says about a version when adding it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NewVersion {
    /// What changed, in the author's words.
    pub comment: Option<String>,
    /// The content's media type, as the sender declares it.
    pub media_type: Option<String>,
    /// The name of the file that it came as. The document keeps its own.
    pub file_name: Option<String>,
    /// Needs the caller's own check-out, and ends it.
    pub check_in: bool,
    /// The original date, for a version that comes from another system.
    pub created_at: Option<Timestamp>,
    /// The original author, for a version that comes from another system.
    pub created_by: Option<String>,
    pub(crate) reverts_to: Option<u64>,
}

/// One version of a document's content.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Version {
    /// Its number, which rises with each change of content.
    pub version: u64,
    /// Its size, type and hash.
    pub content: Content,
    /// The name of the file that it came as, if that was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_name: Option<String>,
    /// What changed, in the author's words.
    pub comment: Option<String>,
    /// When it was added, or the original date that came with it.
    pub created_at: Timestamp,
    /// Who added it, or the original author that came with it.
    pub created_by: String,
}

/// A page of a document's versions.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct VersionList {
    /// The oldest first.
    pub versions: Vec<Version>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
}

impl Repository {
    /// Makes `body` the document's content. Earlier versions stay readable.
    pub async fn add_version(
        &self,
        actor: &Actor,
        target: Target<'_>,
        new: &NewVersion,
        body: ByteStream<'_>,
    ) -> Result<Document> {
        // Checked before the upload too, so that a refusal comes at once.
        let document = self
            .load_target(actor, target, CURRENT)
            .await?
            .record
            .document;
        self.check_new_version(actor, &document, new)?;

        // A temporary file's name says nothing of its type.
        let telling_name = new
            .file_name
            .as_ref()
            .filter(|name| media_type::is_told_by(name));
        let object = self.new_object_name(target.id);
        let upload = self
            .upload(
                Some(object),
                telling_name.unwrap_or(&document.name),
                new.media_type.as_deref(),
                body,
            )
            .await?;
        self.commit_version(actor, target, new, &upload).await
    }

    async fn commit_version(
        &self,
        actor: &Actor,
        target: Target<'_>,
        new: &NewVersion,
        upload: &Upload,
    ) -> Result<Document> {
        let rule = |change: &mut DocumentChange| {
            let record = &mut change.after;
            self.check_fresh(upload)?;
            self.check_new_version(actor, &record.document, new)?;
            upload.put_into(record);
            record.document.version = stored::next(record.document.version)?;
            if new.check_in {
                record.document.checkout = None;
            }
            change.comment.clone_from(&new.comment);
            change.file_name.clone_from(&new.file_name);
            change.reason = new
                .reverts_to
                .map(|version| format!("reverted to version {version}"));
            change.original_time = new.created_at;
            change.original_author.clone_from(&new.created_by);
            Ok(())
        };
        let action = if new.check_in {
            Action::CheckedIn
        } else {
            Action::VersionAdded
        };
        let result = self
            .change_document(actor, target, CURRENT, action, rule)
            .await;
        // After any other error the commit may have been applied, and then its content must stay.
        if let Err(error) = &result
            && matches!(
                error.kind(),
                ErrorKind::Stale | ErrorKind::Conflict | ErrorKind::NotFound | ErrorKind::Invalid
            )
        {
            self.abandon(Some(upload)).await;
        }
        result
    }

    fn check_new_version(
        &self,
        actor: &Actor,
        document: &Document,
        new: &NewVersion,
    ) -> Result<()> {
        limits::check_comment(new.comment.as_deref())?;
        if let Some(name) = &new.file_name {
            limits::check_line("the file's name", name, limits::NAME_BYTES)?;
        }
        if let Some(author) = &new.created_by {
            limits::check_line("created_by", author, limits::LABEL_BYTES)?;
        }

        document.check_not_checked_out(actor, self.now())?;
        let has_checkout = document
            .checkout
            .as_ref()
            .is_some_and(|checkout| checkout.by == actor.name);
        if new.check_in && !has_checkout {
            return Err(Error::conflict(
                "you do not have the document checked out; check it out first, or add a version",
            ));
        }
        Ok(())
    }

    /// Makes an old version's content the newest version. Nothing is lost.
    pub async fn revert(
        &self,
        actor: &Actor,
        target: Target<'_>,
        version: u64,
        comment: Option<String>,
    ) -> Result<Document> {
        actor.require(Role::Writer)?;
        let old = self
            .download(actor, target.case, target.id, Some(version))
            .await?;
        let comment = comment.or_else(|| Some(format!("Reverted to version {version}")));
        let new = NewVersion {
            comment,
            reverts_to: Some(version),
            media_type: Some(old.content.media_type.clone()),
            ..NewVersion::default()
        };
        let body = self.read_content(&old, None).await?;
        self.add_version(actor, target, &new, body).await
    }

    /// A page of a document's versions, the oldest first.
    pub async fn versions(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<VersionList> {
        limits::check_page(limit)?;
        self.load(actor, case, id, CURRENT).await?;
        let scope = format!("versions {id}");
        let mut after = cursor::decode(&scope, cursor)?.unwrap_or(0);
        let mut entries = self.history().after(id, after, limit + 1);

        let mut versions = Vec::new();
        while let Some(entry) = entries.try_next().await? {
            let Some(stored_version) = entry.new_version else {
                continue;
            };
            if versions.len() == limit {
                return Ok(VersionList {
                    versions,
                    next: Some(cursor::encode(&scope, &after)?),
                });
            }
            after = entry.revision;
            versions.push(Version {
                version: entry.version,
                content: stored_version.content,
                file_name: stored_version.file_name,
                comment: stored_version.comment,
                created_at: stored_version.at,
                created_by: stored_version.by,
            });
        }
        Ok(VersionList {
            versions,
            next: None,
        })
    }
}
