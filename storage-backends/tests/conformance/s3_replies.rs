//! Replies that S3 documents, and that the local server gives rarely or never.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use aws_sdk_s3::types::{
    BucketVersioningStatus, ObjectLockLegalHold, ObjectLockLegalHoldStatus, VersioningConfiguration,
};
use casestore_core::{
    content::{ContentStore, stream_of},
    *,
};
use casestore_storage::*;
use casestore_test_support::{self as support, Proxy, Reply};
use serde_json::{Value, from_value};

use crate::aws::s3;

fn s3_error(status: u16, code: &str, more: &str) -> Reply {
    let body = format!("<Error><Code>{code}</Code><Message>injected</Message>{more}</Error>");
    Reply {
        status,
        headers: Default::default(),
        body: body.into(),
    }
}

async fn repository_on(content: S3Store) -> Repository {
    Repository::open(
        Arc::new(MemoryKv::default()),
        Arc::new(content),
        Options::default(),
    )
    .await
    .unwrap()
}

/// A document with two versions, and text for the second.
async fn stored(repository: &Repository) -> (Document, Record) {
    let admin = Actor::admin("admin");
    let case = "A".parse().unwrap();
    let first = repository
        .store(&admin, &case, NewDocument::named("a"), Some(stream_of("a")))
        .await
        .unwrap()
        .document;
    let target = Target::new(&case, first.id);
    let document = repository
        .add_version(&admin, target, &NewVersion::default(), stream_of("b"))
        .await
        .unwrap();
    let record = async || {
        repository
            .index_source()
            .records(&[(repository.case_key(&case), first.id)])
            .await
            .unwrap()
            .remove(0)
            .unwrap()
    };
    repository
        .texts()
        .save(
            &record().await,
            TextStatus::Done,
            None,
            &Text::new(1, vec![], "b".into()),
            &Queue::Live,
        )
        .await
        .unwrap();
    (document, record().await)
}

async fn purge(repository: &Repository, document: &Document) -> Result<()> {
    let admin = Actor::admin("admin");
    let target = Target::new(&document.case, document.id);
    repository.delete(&admin, target).await.unwrap();
    repository.purge(&admin, target).await
}

/// A bucket as its owner sees it.
struct Bucket {
    client: aws_sdk_s3::Client,
    name: String,
    settings: Value,
}

impl Bucket {
    async fn versioned(endpoint: &str, has_lock: bool) -> Self {
        let config = aws_config::from_env()
            .region("us-east-1")
            .endpoint_url(support::s3())
            .load()
            .await;
        let client = aws_sdk_s3::Client::from_conf(
            aws_sdk_s3::config::Builder::from(&config)
                .force_path_style(true)
                .build(),
        );
        let settings = support::s3_settings(endpoint);
        let name = settings["bucket"].as_str().unwrap().to_owned();
        client
            .create_bucket()
            .bucket(&name)
            .object_lock_enabled_for_bucket(has_lock)
            .send()
            .await
            .unwrap();
        let versioning = VersioningConfiguration::builder()
            .status(BucketVersioningStatus::Enabled)
            .build();
        client
            .put_bucket_versioning()
            .bucket(&name)
            .versioning_configuration(versioning)
            .send()
            .await
            .unwrap();
        Self {
            client,
            name,
            settings,
        }
    }

    async fn repository(&self) -> Repository {
        repository_on(
            S3Store::new(&from_value(self.settings.clone()).unwrap())
                .await
                .unwrap(),
        )
        .await
    }

    /// The key and ID of each version that holds any bytes.
    async fn versions(&self) -> Vec<(String, String)> {
        let listed = self
            .client
            .list_object_versions()
            .bucket(&self.name)
            .send()
            .await
            .unwrap();
        listed
            .versions
            .into_iter()
            .flatten()
            .map(|it| (it.key.unwrap(), it.version_id.unwrap()))
            .collect()
    }

    async fn set_hold(&self, (key, version): &(String, String), status: ObjectLockLegalHoldStatus) {
        let request = self
            .client
            .put_object_legal_hold()
            .bucket(&self.name)
            .key(key)
            .version_id(version);
        request
            .legal_hold(ObjectLockLegalHold::builder().status(status).build())
            .send()
            .await
            .unwrap();
    }
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn an_archived_object_is_an_error_of_its_own_that_names_its_class() {
    let proxy = Proxy::new(&support::s3(), |call| async move {
        if call.method == "GET"
            && call
                .uri
                .query()
                .is_some_and(|query| query.contains("GetObject"))
        {
            return s3_error(
                403,
                "InvalidObjectState",
                "<StorageClass>DEEP_ARCHIVE</StorageClass>",
            );
        }
        call.forward().await
    });
    let repository = repository_on(s3(support::s3_settings(&proxy.url())).await).await;
    let admin = Actor::admin("admin");
    let (document, record) = stored(&repository).await;
    let download = repository
        .read_content(&record.download().unwrap(), None)
        .await
        .map(drop);
    for error in [
        download.unwrap_err(),
        repository
            .text(&admin, &document.case, document.id)
            .await
            .unwrap_err(),
    ] {
        assert!(
            error.kind() == ErrorKind::Conflict && error.to_string().contains("DEEP_ARCHIVE"),
            "{error}"
        );
    }
    // What an index reads, which must go on without it.
    assert_eq!(repository.texts().read(&record).await.unwrap(), None);
    let faults = repository.check(&admin, false, None).await.unwrap().faults;
    assert!(faults.len() == 2 && faults[0].problem.contains("DEEP_ARCHIVE"));
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_purge_removes_every_version_or_says_that_it_could_not() {
    let bucket = Bucket::versioned(&support::s3(), true).await;
    let admin = Actor::admin("admin");
    let repository = bucket.repository().await;
    let (locked, _) = stored(&repository).await;
    let lock = bucket.versions().await.remove(0);
    bucket.set_hold(&lock, ObjectLockLegalHoldStatus::On).await;
    let (free, _) = stored(&repository).await;

    let refusal = purge(&repository, &locked).await.unwrap_err().to_string();
    assert!(
        refusal.contains("is purged, but its content could not be erased")
            && refusal.contains("Object Lock"),
        "{refusal}"
    );
    purge(&repository, &free).await.unwrap();
    assert!(
        repository
            .collect_garbage(&admin, false)
            .await
            .unwrap()
            .warnings[0]
            .contains("could not be erased")
    );
    assert_eq!(bucket.versions().await, std::slice::from_ref(&lock));

    bucket.set_hold(&lock, ObjectLockLegalHoldStatus::Off).await;
    assert_eq!(
        repository
            .collect_garbage(&admin, false)
            .await
            .unwrap()
            .warnings,
        [""; 0]
    );
    assert_eq!(bucket.versions().await, []);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn gc_removes_the_versions_that_an_earlier_releases_purge_only_hid() {
    let is_earlier = Arc::new(AtomicBool::new(true));
    let flag = is_earlier.clone();
    let proxy = Proxy::new(&support::s3(), move |call| {
        let is_earlier = flag.load(SeqCst);
        async move {
            let mut reply = call.forward().await;
            if is_earlier {
                reply.headers.remove("x-amz-delete-marker");
                reply.headers.remove("x-amz-version-id");
            }
            reply
        }
    });
    let bucket = Bucket::versioned(&proxy.url(), false).await;
    let repository = bucket.repository().await;
    stored(&repository).await;
    let kept = bucket.versions().await;
    // Deleted by mistake, and still wanted.
    bucket
        .client
        .delete_object()
        .bucket(&bucket.name)
        .key(&kept[0].0)
        .send()
        .await
        .unwrap();
    purge(&repository, &stored(&repository).await.0)
        .await
        .unwrap();
    assert_eq!(bucket.versions().await.len(), 6);
    is_earlier.store(false, SeqCst);
    repository
        .collect_garbage(&Actor::admin("admin"), false)
        .await
        .unwrap();
    assert_eq!(bucket.versions().await, kept);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn uploads_carry_the_checksum_that_object_lock_needs() {
    let proxy = Proxy::new(&support::s3(), |call| async move {
        let has_content = call.method == "PUT" && call.uri.path().contains("/r/");
        if has_content && call.header("content-md5").is_empty() {
            return s3_error(400, "InvalidRequest", "");
        }
        call.forward().await
    });
    let store = s3(support::s3_settings(&proxy.url())).await;
    for size in [1, 9_000_000] {
        store.put("r/a", stream_of(vec![0; size])).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_range_that_was_ignored_is_not_passed_off_as_that_range() {
    let proxy = Proxy::new(&support::s3(), |call| async move {
        match call.header("range") {
            "" => call.forward().await,
            _ => Reply {
                status: 200,
                headers: Default::default(),
                body: "content".into(),
            },
        }
    });
    let store = s3(support::s3_settings(&proxy.url())).await;
    assert!(store.get("r/a", Some(2..4)).await.is_err());
}
