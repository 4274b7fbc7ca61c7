//! Erasing on a versioned bucket, where a plain delete only hides an object behind a marker.

use aws_sdk_s3::{
    error::{ProvideErrorMetadata, SdkError},
    operation::list_object_versions::ListObjectVersionsOutput,
};
use casestore_core::{Error, ErrorKind, Result, content::ObjectInfo};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::{S3Store, modified_at};

impl S3Store {
    pub(super) async fn erase(&self, name: &str) -> Result<()> {
        let request = self.client.delete_object().bucket(&self.bucket).key(name);
        let deleted = request
            .clone()
            .send()
            .await
            .map_err(|cause| self.failure(&cause))?;
        if deleted.delete_marker != Some(true) && deleted.version_id.is_none() {
            return Ok(());
        }

        let mut versions = Vec::new();
        let mut markers = Vec::new();
        let mut pages = self.version_pages(name.to_owned());
        while let Some(page) = pages.try_next().await? {
            // The prefix also finds longer names.
            let own_versions = page
                .versions()
                .iter()
                .filter(|version| version.key() == Some(name));
            versions.extend(own_versions.filter_map(|version| version.version_id.clone()));
            let own_markers = page
                .delete_markers()
                .iter()
                .filter(|marker| marker.key() == Some(name));
            markers.extend(own_markers.filter_map(|marker| marker.version_id.clone()));
        }

        // The newest marker goes last, so that a version which cannot be removed stays hidden. Those of
        // earlier tries go first, so that they do not pile up.
        let older_markers = markers.split_off(markers.len().min(1));
        for id in older_markers.into_iter().chain(versions).chain(markers) {
            request
                .clone()
                .version_id(id)
                .send()
                .await
                .map_err(|cause| self.version_error(name, &cause))?;
        }
        Ok(())
    }

    /// Objects whose newest version is a marker.
    pub(super) fn hidden(&self, prefix: &str) -> BoxStream<'static, Result<ObjectInfo>> {
        let objects = |page: ListObjectVersionsOutput| {
            let markers = page
                .delete_markers
                .into_iter()
                .flatten()
                .filter(|marker| marker.is_latest == Some(true));
            stream::iter(markers.map(|marker| {
                Ok(ObjectInfo {
                    name: marker.key.unwrap_or_default(),
                    size: 0,
                    modified_at: modified_at(marker.last_modified),
                })
            }))
        };
        // An unversioned bucket's policy need not allow listing versions, so a refusal ends the list.
        // On a versioned bucket, each purge reports that refusal.
        let is_allowed = |page: &Result<_>| {
            !page
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::Conflict)
        };
        let pages = self
            .version_pages(format!("{prefix}/"))
            .take_while(move |page| std::future::ready(is_allowed(page)));
        pages.map_ok(objects).try_flatten().boxed()
    }

    fn version_pages(
        &self,
        prefix: String,
    ) -> BoxStream<'static, Result<ListObjectVersionsOutput>> {
        let store = self.clone();
        let first = self
            .client
            .list_object_versions()
            .bucket(&self.bucket)
            .prefix(&prefix);
        let next_page = move |request: Option<_>| {
            let store = store.clone();
            let first = first.clone();
            let prefix = prefix.clone();
            async move {
                let Some((key, version)) = request else {
                    return Ok(None);
                };
                let request = first.set_key_marker(key).set_version_id_marker(version);
                let page = request
                    .send()
                    .await
                    .map_err(|cause| store.version_error(&prefix, &cause))?;
                let rest = if page.is_truncated == Some(true) {
                    Some((
                        page.next_key_marker.clone(),
                        page.next_version_id_marker.clone(),
                    ))
                } else {
                    None
                };
                Ok(Some((page, rest)))
            }
        };
        stream::try_unfold(Some((None, None)), next_page).boxed()
    }

    /// Object Lock and a narrow policy both answer `AccessDenied` on AWS. MinIO calls a lock `InvalidRequest`.
    fn version_error<E: ProvideErrorMetadata + std::error::Error + 'static>(
        &self,
        name: &str,
        cause: &SdkError<E>,
    ) -> Error {
        match cause.code() {
            Some("AccessDenied" | "InvalidRequest" | "MethodNotAllowed" | "NotImplemented") => {
                Error::conflict(format!(
                    "the bucket {} keeps versions, and refused to remove those of {name} ({}); wait for any Object Lock to end, and allow s3:ListBucketVersions and s3:DeleteObjectVersion",
                    self.bucket,
                    cause.message().unwrap_or_default().trim_end_matches('.')
                ))
            }
            _ => self.failure(cause),
        }
    }
}
