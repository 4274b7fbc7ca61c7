//! Reading part of a file, which is checked as the whole is.

use std::{ops::Range, os::unix::fs::FileExt, path::PathBuf};

use casestore_core::{content::stream_of, *};
use futures::{StreamExt, TryStreamExt};

use crate::world::*;

const MIB: u64 = 1024 * 1024;
const LARGE: u64 = 5 * MIB + 3;

fn bytes_in(range: Range<u64>) -> Vec<u8> {
    range.map(|position| (position % 251) as u8).collect()
}

async fn stored(world: &World, size: u64) -> Download {
    let repository = &world.repository;
    let content = Some(stream_of(bytes_in(0..size)));
    let new = NewDocument::named("film.mp4");
    let stored = repository.store(&admin(), &case("A"), new, content).await;
    let id = stored.unwrap().document.id;
    repository
        .download(&admin(), &case("A"), id, None)
        .await
        .unwrap()
}

/// The bytes that were handed out, and how that ended.
async fn read(world: &World, download: &Download, range: Range<u64>) -> (Vec<u8>, Result<()>) {
    let body = world.repository.read_content(download, Some(range)).await;
    let mut bytes = Vec::new();
    let taken = body.unwrap().map_ok(|chunk| bytes.extend(chunk));
    let end = taken.boxed().try_collect().await;
    (bytes, end)
}

/// The content's file, and then that of its block hashes if it has any.
async fn files(world: &World) -> Vec<PathBuf> {
    let mut names = world.objects().await;
    names.sort();
    let folder = world.folder.path().join("content");
    names.iter().map(|name| folder.join(name)).collect()
}

fn damage(file: &PathBuf, position: u64) {
    let file = std::fs::File::options().write(true).open(file).unwrap();
    file.write_all_at(&[255, 255], position).unwrap();
}

#[tokio::test]
async fn a_range_is_exactly_the_bytes_that_were_asked_for() {
    for size in [2 * MIB + 1, LARGE] {
        let world = World::new().await;
        let download = stored(&world, size).await;
        for range in [
            0..1,
            5..MIB,
            MIB - 1..MIB + 1,
            MIB..2 * MIB,
            7..size,
            size - 1..size,
        ] {
            let (bytes, end) = read(&world, &download, range.clone()).await;
            assert!(
                end.is_ok() && bytes == bytes_in(range.clone()),
                "{range:?} of {size}"
            );
        }
        let beyond = world.repository.read_content(&download, Some(1..size + 1));
        fails(beyond.await.map(drop), ErrorKind::Invalid, "inside them");
    }
}

#[tokio::test]
async fn a_damaged_range_fails_before_its_last_bytes() {
    for size in [1000, 2 * MIB + 1, LARGE] {
        let world = World::new().await;
        let download = stored(&world, size).await;
        let place = size / 2;
        damage(&files(&world).await[0], place);
        for range in [place..place + 1, 1..place + 1, place - 9..size] {
            let (bytes, end) = read(&world, &download, range.clone()).await;
            fails(end, ErrorKind::Damaged, "is not what was stored");
            assert!((bytes.len() as u64) < range.end - range.start);
        }
        // Of a large file, only the blocks around the range are read.
        assert_eq!(
            read(&world, &download, 0..10).await.1.is_ok(),
            size == LARGE
        );
    }
}

#[tokio::test]
async fn a_large_file_is_served_with_damaged_block_hashes_or_none() {
    let world = World::new().await;
    let download = stored(&world, LARGE).await;
    let hashes = &files(&world).await[1];
    damage(hashes, 0);
    assert_eq!(read(&world, &download, 3..9).await.0, bytes_in(3..9));
    std::fs::remove_file(hashes).unwrap();
    assert_eq!(read(&world, &download, 3..9).await.0, bytes_in(3..9));
}

#[tokio::test]
async fn block_hashes_come_back_with_a_restore_and_go_with_a_purge() {
    let world = World::new().await;
    let download = stored(&world, LARGE).await;
    let hashes = std::fs::read(&files(&world).await[1]).unwrap();

    let restored = World::new().await;
    let backup = restored.repository.backup();
    backup
        .begin_restore(&admin(), "b", CaseIds::default())
        .await
        .unwrap();
    let object = format!("00/{}.0123456789abcdef", download.document.id);
    let content = stream_of(bytes_in(0..LARGE));
    backup
        .restore_object(&admin(), &object, content)
        .await
        .unwrap();
    assert_eq!(std::fs::read(&files(&restored).await[1]).unwrap(), hashes);

    let target = target(&download.document);
    world.repository.delete(&admin(), target).await.unwrap();
    world.repository.purge(&admin(), target).await.unwrap();
    world.repository.erasure().catch_up().await.unwrap();
    assert_eq!(world.objects().await, Vec::<String>::new());
}
