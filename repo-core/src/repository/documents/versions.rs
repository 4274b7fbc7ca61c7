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
    repository::{changes::document::DocumentChange, ingest::upload::Upload},
    storage::{lifecycle::CURRENT, stored},
};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NewVersion {
    pub comment: Option<String>,
    /// The sender's word for it.
    pub media_type: Option<String>,
    /// Needs the caller's own check-out, and ends it.
    pub check_in: bool,
    /// The original date and author, for a version that comes from another system.
    pub created_at: Option<Timestamp>,
    pub created_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Version {
    pub version: u64,
    pub content: Content,
    pub comment: Option<String>,
    pub created_at: Timestamp,
    pub created_by: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct VersionList {
    /// The oldest first.
    pub versions: Vec<Version>,
    pub next: Option<String>,
}

impl Repository {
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
        let upload = self
            .upload(
                Some(self.new_object_name(target.id)),
                &document.name,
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
        if result.as_ref().is_err_and(|error| {
            matches!(
                error.kind(),
                ErrorKind::Stale | ErrorKind::Conflict | ErrorKind::NotFound | ErrorKind::Invalid
            )
        }) {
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
        if new
            .comment
            .as_ref()
            .is_some_and(|comment| comment.len() > limits::COMMENT_BYTES)
        {
            return Err(Error::invalid(format!(
                "the comment is longer than {} bytes; shorten it",
                limits::COMMENT_BYTES
            )));
        }
        new.created_by
            .iter()
            .try_for_each(|author| limits::check_line("created_by", author, limits::LABEL_BYTES))?;
        document.check_not_checked_out(actor, self.now())?;
        if new.check_in
            && document
                .checkout
                .as_ref()
                .is_none_or(|checkout| checkout.by != actor.name)
        {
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
            media_type: Some(old.content.media_type.clone()),
            ..NewVersion::default()
        };
        self.add_version(actor, target, &new, self.read_content(&old, None).await?)
            .await
    }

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
