//! Making the bucket, and checking that it is there.

use aws_sdk_s3::{
    error::ProvideErrorMetadata,
    types::{
        AbortIncompleteMultipartUpload, BucketLifecycleConfiguration, CreateBucketConfiguration,
        ExpirationStatus, LifecycleRule, LifecycleRuleFilter,
    },
};
use casestore_core::{Error, Result};

use super::S3Store;

/// Longer than an upload may take.
const DAYS_TO_ABORT: i32 = 2;

impl S3Store {
    /// Checks that the bucket can be used. The error names a wrong endpoint, a refused credential
    /// or a missing bucket.
    pub async fn check(&self) -> Result<()> {
        self.client
            .head_bucket()
            .bucket(&self.bucket)
            .send()
            .await
            .map(drop)
            .map_err(|cause| self.failure(&cause))
    }

    /// Creates the bucket. Returns false if it already exists, and then changes nothing about it.
    pub async fn create_bucket(&self) -> Result<bool> {
        match self.client.head_bucket().bucket(&self.bucket).send().await {
            Err(cause)
                if cause
                    .as_service_error()
                    .is_some_and(|cause| cause.is_not_found()) => {}
            found => return found.map(|_| false).map_err(|cause| self.failure(&cause)),
        }

        let region = self
            .client
            .config()
            .region()
            .map(AsRef::as_ref)
            .filter(|region: &&str| *region != "us-east-1");
        let location = region.map(|region| {
            CreateBucketConfiguration::builder()
                .location_constraint(region.into())
                .build()
        });
        match self
            .client
            .create_bucket()
            .bucket(&self.bucket)
            .set_create_bucket_configuration(location)
            .send()
            .await
        {
            Err(cause) if cause.code() == Some("BucketAlreadyOwnedByYou") => return Ok(false),
            created => created.map_err(|cause| self.failure(&cause))?,
        };

        // Several compatible stores clear unfinished uploads by themselves, and refuse the rule.
        if let Err(error) = self.abort_stale_uploads().await {
            tracing::info!(%error, "the bucket has no rule for uploads that a crash leaves unfinished");
        }
        Ok(true)
    }

    async fn abort_stale_uploads(&self) -> Result<()> {
        let abort = AbortIncompleteMultipartUpload::builder()
            .days_after_initiation(DAYS_TO_ABORT)
            .build();
        let rules = LifecycleRule::builder()
            .id("abort-unfinished-uploads")
            .status(ExpirationStatus::Enabled)
            .filter(LifecycleRuleFilter::builder().prefix("").build())
            .abort_incomplete_multipart_upload(abort)
            .build()
            .and_then(|rule| BucketLifecycleConfiguration::builder().rules(rule).build())
            .map_err(|cause| Error::internal("cannot form an S3 request").caused_by(&cause))?;
        self.client
            .put_bucket_lifecycle_configuration()
            .bucket(&self.bucket)
            .lifecycle_configuration(rules)
            .send()
            .await
            .map(drop)
            .map_err(|cause| self.failure(&cause))
    }
}
