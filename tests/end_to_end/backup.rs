use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use serde_json::Value;

use crate::{cluster, office::*};

/// A repository with every kind of record.
pub fn fill(office: &Office) {
    let id = office.put(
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
    office.write("second.txt", "second hailstorm");
    office.run(&[
        "version",
        "add",
        "A",
        &id,
        "second.txt",
        "--comment",
        "revised",
    ]);
    office.run(&["get", "A", &id]);
    office.run(&["version", "checkout", "A", &id]);
    let [trashed, purged, moved] = ["trashed", "purged", "moved"]
        .map(|name| office.put("B", &format!("{name}.txt"), name, &[]));
    office.run(&["rm", "B", &trashed]);
    office.run(&["rm", "B", &purged]);
    office.run(&["trash", "purge", "B", &purged]);
    office.run(&["mv", "B", &moved, "Müller & Söhne"]);
    office.write("m.csv", "case,name,created_at\nOLD,record,2009-03-14\n");
    office.run(&["import", "m.csv"]);
    office.run(&["case", "merge", "OLD", "A"]);
    office.run(&[
        "case",
        "edit",
        "A",
        "--title",
        "Roof",
        "--retain-until",
        "2099-01-01",
    ]);
    office.run(&["hold", "place", "A", "--reason", "litigation"]);
    office.run(&["index", "add", "estimates", "--filter", "type:estimate"]);
    office.run(&["index", "wait"]);
}

/// Every record and every object's hash, but for fences, which come down by themselves.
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
        .filter(|line| !line.contains("is_queued"))
        .map(str::to_owned)
        .collect();
    lines.sort();
    lines
}

fn moved(from: &Office, to: &Office) -> Vec<String> {
    from.run(&["backup", "backup"]);
    to.run(&["restore", from.path("backup").to_str().unwrap()]);
    to.run(&["check", "--hashes"]);
    assert_eq!(to.search("hailstorm"), ["kept.txt"]);
    contents(&from.path("backup"))
}

#[test]
#[ignore = "needs infra/servers"]
fn a_repository_moved_to_dynamodb_and_back_is_equal() {
    let first = Office::new();
    let remote = cluster::initialised(&cluster::direct());
    let last = Office::new();
    fill(&first);
    first.token("reader", &[]);
    let original = moved(&first, &remote);
    assert!(original.len() > 40);
    assert_eq!(moved(&remote, &last), original);
    assert_eq!(moved(&last, &Office::new()), original);
}

#[test]
fn a_backup_of_a_running_server_copies_only_what_is_new_and_restores_whole() {
    let office = Office::configured("[store]\ncase_ids = 'exact'\n");
    let other = Office::new();
    let server = office.serve();
    fill(&office);
    let backup = || office.json(&["backup", "backup"]).remove(0);
    assert!(backup()["objects_copied"].as_u64() >= Some(4) && backup()["objects_copied"] == 0);
    moved(&office, &other);
    for arguments in [
        &["ls", "A"][..],
        &["case", "show", "A"],
        &["audit", "A"],
        &["trash", "list", "B"],
        &["token", "list"],
    ] {
        assert_eq!(other.json(arguments), office.json(arguments));
    }
    assert_eq!(
        field(&other.json(&["index", "list"]), "name"),
        ["default", "estimates"]
    );
    let restored = other.serve();
    other.run(&["--url", &restored.url, "--token", &server.token, "ls"]);

    let folder = office.path("backup").display().to_string();
    other.fails(&["restore", &folder], 1, "not empty");
    other.fails(&["backup", &folder], 1, "another repository");
    let trashed = field(&office.json(&["trash", "list", "B"]), "id").remove(0);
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
    office.run(&["trash", "purge", "B", &trashed]);
    backup();
    assert!(!holds_it());
}

#[test]
fn damage_to_any_file_of_a_backup_is_named_before_anything_is_restored() {
    let office = Office::new();
    let other = Office::new();
    office.put("A", "a.txt", "content", &[]);
    office.run(&["backup", "backup"]);
    let folder = office.path("backup").display().to_string();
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
    let office = Office::new();
    let id = office.put("A", "a.txt", "content", &[]);
    let file = office.content_files().remove(0);
    let [old, young] =
        ["0000000000000000", "1111111111111111"].map(|random| file.with_extension(random));
    [&old, &young]
        .iter()
        .for_each(|stray| fs::write(stray, "stray").unwrap());
    for path in [&file, &old] {
        fs::File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(25 * 3600))
            .unwrap();
    }
    office.run(&["check", "--hashes"]);
    assert!(office.json(&["gc", "--dry-run"])[0]["unreferenced"] == 1 && old.exists());
    office.run(&["gc"]);
    assert_eq!(
        [file.exists(), young.exists(), old.exists()],
        [true, true, false]
    );

    fs::write(&file, "CONTENT").unwrap();
    office.run(&["check"]);
    assert!(text(&office.output(&["check", "--hashes"]).stdout).contains(&id));
    office.fails(&["backup", "backup"], 1, "lacks some content");
    for damage in [Some("content+"), Some("conten"), None] {
        damage
            .map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes))
            .unwrap();
        office.fails(&["check"], 1, "missing or damaged");
    }
}
