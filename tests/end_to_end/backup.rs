use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use serde_json::Value;

use crate::{cluster, installation::*};

/// A repository with every kind of record.
pub fn fill(installation: &Installation) {
    let id = installation.put(
        "A",
        "kept.txt",
        "first",
        &[
            "--external-id",
            "X-1",
            "--attr",
            "amount=10.50",
            "--group",
            "legal",
        ],
    );
    installation.write("second.txt", "second hailstorm");
    installation.run(&[
        "version",
        "add",
        "A",
        &id,
        "second.txt",
        "--comment",
        "revised",
    ]);
    installation.run(&["get", "A", &id]);
    installation.run(&["version", "checkout", "A", &id]);
    let [trashed, purged, moved] = ["trashed", "purged", "moved"]
        .map(|name| installation.put("B", &format!("{name}.txt"), name, &[]));
    installation.run(&["rm", "B", &trashed]);
    installation.run(&["rm", "B", &purged]);
    installation.run(&["trash", "purge", "B", &purged]);
    installation.run(&["mv", "B", &moved, "Müller & Söhne"]);
    installation.write("m.csv", "case,name,created_at\nOLD,record,2009-03-14\n");
    installation.run(&["import", "m.csv"]);
    installation.run(&["case", "merge", "OLD", "A"]);
    installation.run(&[
        "case",
        "edit",
        "A",
        "--title",
        "Roof",
        "--retain-until",
        "2099-01-01",
    ]);
    installation.run(&["hold", "place", "A", "--reason", "litigation"]);
    installation.run(&["index", "add", "estimates", "--filter", "type:estimate"]);
    installation.run(&["index", "wait"]);
}

/// How the rows of the event log's tables begin.
const OF_THE_LOG: &str = r#"{"record":{"keyspace":"control","partition":"6c6f67"#;

/// Every record and every object's hash, except pending access changes, which clear by themselves, and
/// the event log, which each backup and restore adds to.
pub fn contents(backup: &Path) -> Vec<String> {
    let description: Value =
        serde_json::from_slice(&fs::read(backup.join("backup.json")).unwrap()).unwrap();
    let text = ["records", "objects"]
        .map(|part| {
            fs::read_to_string(backup.join(description[part]["file"].as_str().unwrap())).unwrap()
        })
        .concat();
    let mut lines: Vec<_> = text
        .lines()
        .skip(1)
        .filter(|line| !line.contains("is_queued") && !line.starts_with(OF_THE_LOG))
        .map(str::to_owned)
        .collect();
    lines.sort();
    lines
}

fn moved(from: &Installation, to: &Installation) -> Vec<String> {
    from.run(&["backup", "backup"]);
    let checkpoint = from.run(&["events", "checkpoint"]);
    to.run(&["restore", from.path("backup").to_str().unwrap()]);
    to.run(&["check", "--hashes"]);
    to.write("checkpoint", checkpoint);
    to.run(&["events", "verify", "--checkpoint", "checkpoint"]);
    assert_eq!(to.search("hailstorm"), ["kept.txt"]);
    contents(&from.path("backup"))
}

#[test]
#[ignore = "needs infra/servers"]
fn a_repository_moved_through_every_store_is_equal() {
    let on_hbase =
        || cluster::initialised(&crate::hbase::on_hbase(&[casestore_test_support::hbase()]));
    let first = Installation::new();
    let hbase = on_hbase();
    let dynamodb = cluster::initialised(&cluster::direct());
    let hbase_again = on_hbase();
    let last = Installation::new();
    fill(&first);
    first.token("reader", &[]);
    let original = moved(&first, &hbase);
    assert!(original.len() > 40);
    assert_eq!(moved(&hbase, &dynamodb), original);
    assert_eq!(moved(&dynamodb, &hbase_again), original);
    assert_eq!(moved(&hbase_again, &last), original);
    assert_eq!(moved(&last, &Installation::new()), original);
}

#[test]
fn a_backup_of_a_running_server_copies_only_what_is_new_and_restores_whole() {
    let installation = Installation::configured("[store]\ncase_ids = 'exact'\n");
    let other = Installation::new();
    let server = installation.serve();
    fill(&installation);
    let backup = || installation.json(&["backup", "backup"]).remove(0);
    assert!(backup()["objects_copied"].as_u64() >= Some(4) && backup()["objects_copied"] == 0);
    moved(&installation, &other);
    for arguments in [
        &["ls", "A"][..],
        &["case", "show", "A"],
        &["audit", "A"],
        &["trash", "list", "B"],
        &["token", "list"],
    ] {
        assert_eq!(other.json(arguments), installation.json(arguments));
    }
    assert_eq!(
        field(&other.json(&["index", "list"]), "name"),
        ["default", "estimates"]
    );
    let restored = other.serve();
    other.run(&["--url", &restored.url, "--token", &server.token, "ls"]);

    let folder = installation.path("backup").display().to_string();
    other.fails(&["restore", &folder], 1, "not empty");
    other.fails(&["backup", &folder], 1, "another repository");
    let trashed = field(&installation.json(&["trash", "list", "B"]), "id").remove(0);
    let holds_it = || {
        walkdir::WalkDir::new(&folder).into_iter().any(|entry| {
            entry
                .unwrap()
                .file_name()
                .to_string_lossy()
                .contains(&trashed)
        })
    };
    assert!(holds_it());
    installation.run(&["trash", "purge", "B", &trashed]);
    backup();
    assert!(!holds_it());
}

#[tokio::test]
async fn a_range_of_a_linked_files_old_version_is_still_checked_after_a_restore() {
    let config = "[roots.san]\npath = '../san'\n";
    let [from, to] = [config; 2].map(Installation::configured);
    let mut film = vec![7; 5 << 20];
    from.write("san/A/film.bin", &film);
    from.run(&["import", "san", "--link", "san"]);
    let id = field(&from.json(&["ls", "A"]), "id").remove(0);
    from.write("cut.bin", "shorter");
    from.run(&["version", "add", "A", &id, "cut.bin"]);
    from.run(&["backup", "backup"]);

    film[3 << 20] = 8;
    to.write("san/A/film.bin", &film);
    to.run(&["restore", from.path("backup").to_str().unwrap()]);
    let server = to.serve();
    let is_served = async |first: usize| {
        let path = format!("/v1/cases/A/documents/{id}/content?version=1");
        let range = format!("bytes={first}-{}", first + 9);
        match server
            .request("GET", &path)
            .header("range", range)
            .send()
            .await
        {
            Ok(response) => response.status() == 206 && response.bytes().await.is_ok(),
            Err(_) => false,
        }
    };
    assert!(is_served(0).await);
    assert!(!is_served(3 << 20).await);
}

#[test]
fn damage_to_any_file_of_a_backup_is_named_before_anything_is_restored() {
    let installation = Installation::new();
    let other = Installation::new();
    installation.put("A", "a.txt", "content", &[]);
    installation.run(&["backup", "backup"]);
    let folder = installation.path("backup").display().to_string();
    let files = walkdir::WalkDir::new(&folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file() && entry.file_name() != "repository");
    let files: Vec<_> = files.map(walkdir::DirEntry::into_path).collect();
    assert_eq!(files.len(), 4);
    for path in files {
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[..whole.len() - 2]).unwrap();
        other.fails(&["restore", &folder], 1, "backup is damaged");
        fs::remove_file(&path).unwrap();
        other.fails(&["restore", &folder], 1, "damaged");
        fs::write(&path, whole).unwrap();
    }
    assert!(!other.path("casestore-data").exists());
}

#[test]
fn check_finds_lost_content_and_gc_removes_only_old_strays() {
    let installation = Installation::new();
    let id = installation.put("A", "a.txt", "content", &[]);
    let file = installation.content_files().remove(0);
    let [old, young] =
        ["0000000000000000", "1111111111111111"].map(|random| file.with_extension(random));
    for stray in [&old, &young] {
        fs::write(stray, "stray").unwrap();
    }
    for path in [&file, &old] {
        fs::File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(25 * 3600))
            .unwrap();
    }
    installation.run(&["check", "--hashes"]);
    assert!(installation.json(&["gc", "--dry-run"])[0]["unreferenced"] == 1 && old.exists());
    installation.run(&["gc"]);
    assert_eq!(
        [file.exists(), young.exists(), old.exists()],
        [true, true, false]
    );

    fs::write(&file, "CONTENT").unwrap();
    installation.run(&["check"]);
    assert!(text(&installation.output(&["check", "--hashes"]).stdout).contains(&id));
    installation.fails(&["backup", "backup"], 1, "lacks some content");
    for damage in [Some("content+"), Some("conten"), None] {
        damage
            .map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes))
            .unwrap();
        installation.fails(&["check"], 1, "missing or damaged");
    }
}
