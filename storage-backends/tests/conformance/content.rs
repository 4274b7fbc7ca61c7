//! What every [`ContentStore`] must do.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use casestore_core::{
    Error, ErrorKind,
    content::{ContentStore, stream_of},
};
use futures::{StreamExt, TryStreamExt, future::join_all, stream};

type Store = Arc<dyn ContentStore>;

/// Enough to need several parts or blocks on every back end.
const LARGE: usize = 18_000_000;

async fn read(store: &Store, name: &str, range: Option<Range<u64>>) -> Option<Vec<u8>> {
    let body = store.get(name, range).await.unwrap()?;
    let chunks: Vec<Bytes> = body.try_collect().await.unwrap();
    Some(chunks.concat())
}

async fn names(store: &Store, folder: &str) -> Vec<(String, u64)> {
    let mut names: Vec<_> = store
        .list(folder)
        .map_ok(|object| (object.name, object.size))
        .try_collect()
        .await
        .unwrap();
    names.sort();
    names
}

pub async fn returns_the_bytes_and_their_ranges(store: Store) {
    let large = (0..=250).collect::<Vec<u8>>().repeat(LARGE / 251);
    for size in [0, 1, 70_000, large.len()] {
        let chunks: Vec<_> = large[..size]
            .chunks(33_333)
            .map(|chunk| Ok(Bytes::copy_from_slice(chunk)))
            .collect();
        store
            .put(&format!("r/00/{size}"), stream::iter(chunks).boxed())
            .await
            .unwrap();
        assert!(
            read(&store, &format!("r/00/{size}"), None).await.unwrap() == large[..size],
            "{size} bytes"
        );
    }
    for range in [0..1, 5..700_000, large.len() - 3..large.len()] {
        let found = read(
            &store,
            &format!("r/00/{}", large.len()),
            Some(range.start as u64..range.end as u64),
        )
        .await;
        assert!(found.unwrap() == large[range]);
    }
    assert_eq!(read(&store, "r/00/missing", None).await, None);
    assert_eq!(read(&store, "r/01/missing", Some(0..1)).await, None);
}

pub async fn a_failed_upload_leaves_nothing(store: Store) {
    for size in [10, LARGE] {
        let body = stream::iter([
            Ok(Bytes::from(vec![7; size])),
            Err(Error::invalid("cut off")),
        ]);
        assert_eq!(
            store
                .put("r/00/cut", body.boxed())
                .await
                .unwrap_err()
                .kind(),
            ErrorKind::Invalid
        );
        assert_eq!(read(&store, "r/00/cut", None).await, None);
    }
    assert_eq!(names(&store, "r").await, []);
}

pub async fn lists_only_its_folder_and_deletes(store: Store) {
    for name in ["r/00/a", "r/00/a.text", "r/01/b", "r2/00/c"] {
        store.put(name, stream_of(name)).await.unwrap();
    }
    for _ in 0..2 {
        store.delete("r/00/a").await.unwrap();
    }
    assert_eq!(
        names(&store, "r").await,
        [("r/00/a.text".to_owned(), 11), ("r/01/b".to_owned(), 6)]
    );
    assert_eq!(names(&store, "none").await, []);
}

pub async fn racing_writers_leave_one_whole_object(store: Store) {
    let write = |n: u8| {
        store.put(
            "r/00/same",
            stream::iter(vec![Ok(Bytes::from(vec![n; 300_000])); 4]).boxed(),
        )
    };
    for result in join_all((0..8).map(write)).await {
        result.unwrap();
    }
    let bytes = read(&store, "r/00/same", None).await.unwrap();
    assert!(bytes == vec![bytes[0]; 1_200_000]);
}

pub async fn many_objects_are_stored_together(store: Store) {
    for count in [0, 2, 40] {
        let name = |number: u8| format!("many{count}/{}/{number}", number % 3);
        let objects = (0..count).map(|number| {
            (
                name(number),
                Bytes::from(vec![number; 2 * usize::from(number)]),
            )
        });
        store.put_new(objects.collect()).await.unwrap();
        assert_eq!(
            names(&store, &format!("many{count}")).await.len(),
            usize::from(count)
        );
        for number in 0..count {
            assert_eq!(
                read(&store, &name(number), None).await.unwrap(),
                vec![number; 2 * usize::from(number)]
            );
        }
    }
}
