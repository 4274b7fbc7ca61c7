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
    /// Names a wrong endpoint, a refused credential or a missing bucket.
    pub async fn check(&self) -> Result<()> {
        self.client
            .head_bucket()
            .bucket(&self.bucket)
            .send()
            .await
            .map(drop)
            .map_err(|cause| self.failure(&cause))
    }

    /// False if the bucket was already there, in which case nothing about it is changed.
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
        let place = region.map(|region| {
            CreateBucketConfiguration::builder()
                .location_constraint(region.into())
                .build()
        });
        match self
            .client
            .create_bucket()
            .bucket(&self.bucket)
            .set_create_bucket_configuration(place)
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
        let rule = LifecycleRule::builder()
            .id("abort-unfinished-uploads")
            .status(ExpirationStatus::Enabled)
            .filter(LifecycleRuleFilter::builder().prefix("").build());
        let rule = rule.abort_incomplete_multipart_upload(
            AbortIncompleteMultipartUpload::builder()
                .days_after_initiation(DAYS_TO_ABORT)
                .build(),
        );
        let rules = rule
            .build()
            .and_then(|rule| BucketLifecycleConfiguration::builder().rules(rule).build());
        let rules = rules
            .map_err(|cause| Error::internal("cannot form an S3 request").caused_by(&cause))?;
        let request = self
            .client
            .put_bucket_lifecycle_configuration()
            .bucket(&self.bucket)
            .lifecycle_configuration(rules);
        request
            .send()
            .await
            .map(drop)
            .map_err(|cause| self.failure(&cause))
    }
}
