//! What the disk is asked to do and in what order, and what happens when it is full or has rotted.

use std::{fs, path::PathBuf};

use serde_json::json;

use crate::installation::*;

/// A system call, and the lines of the trace at which it began and returned.
struct Call {
    text: String,
    began: usize,
    returned: usize,
}

fn calls(trace: &str) -> Vec<Call> {
    let lines: Vec<_> = trace
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let call = |(began, (thread, text)): (usize, &(&str, &str))| {
        let is_end =
            |at: &usize| lines[*at].0 == *thread && !lines[*at].1.ends_with("<unfinished ...>");
        Some(Call {
            text: text.trim().to_owned(),
            began,
            returned: (began..lines.len()).find(is_end)?,
        })
    };
    lines.iter().enumerate().filter_map(call).collect()
}

/// Each step is a call that holds all of its parts, and that began after the step before had returned.
/// The last is the first such call in the whole trace.
#[track_caller]
fn assert_order(calls: &[Call], steps: &[&[&str]]) {
    let find = |parts: &[&str], after: usize| {
        let found = calls
            .iter()
            .find(|call| call.began >= after && parts.iter().all(|part| call.text.contains(part)));
        found.unwrap_or_else(|| panic!("no call with {parts:?} follows line {after}"))
    };
    let (last, earlier) = steps.split_last().unwrap();
    let mut returned = 0;
    for parts in earlier {
        returned = find(parts, returned).returned + 1;
    }
    assert!(
        returned <= find(last, 0).began,
        "{last:?} came before {earlier:?}"
    );
}

#[test]
#[ignore = "needs strace"]
fn content_is_synced_before_its_record_and_the_record_before_the_reply() {
    let installation = Installation::new();
    installation.run(&["init"]);
    installation.run(&["index", "wait"]);
    installation.write("m.csv", "case,file\nX,imported.txt\n");
    installation.write("imported.txt", "IMPORTED");
    installation.write("put.txt", "UPLOADED");
    let traced =
        "trace=write,writev,pwrite64,sendto,fsync,fdatasync,syncfs,rename,renameat,renameat2";
    let trace = |arguments: &[&str]| {
        let strace = [
            "strace", "-f", "-y", "-s", "4000", "-e", traced, "-o", "trace",
        ];
        assert!(
            installation
                .command_under(&strace, arguments)
                .output()
                .unwrap()
                .status
                .success()
        );
        calls(&text(&fs::read(installation.path("trace")).unwrap()))
    };
    for (arguments, content, name, reply) in [
        (
            &["put", "X", "put.txt"][..],
            "UPLOADED",
            "put.txt",
            "201 Created",
        ),
        (
            &["import", "m.csv"],
            "IMPORTED",
            "imported.txt",
            r#"\"created\",\"id\""#,
        ),
    ] {
        let calls = trace(arguments);
        let object = installation
            .content_files()
            .into_iter()
            .find(|file| fs::read(file).unwrap() == content.as_bytes())
            .unwrap();
        let folder = format!("{}>", object.parent().unwrap().display());
        let record = ["write", ".log>", name];
        let written = ["write", "unfinished-", content];
        let synced = ["fdatasync(", "unfinished-"];
        assert_order(
            &calls,
            &[
                &written,
                &synced,
                &["rename", object.to_str().unwrap()],
                &["fsync(", &folder],
                &record,
            ],
        );
        assert_order(&calls, &[&record, &["sync(", ".log>"], &["socket:", reply]]);
    }

    // Many files share one sync of their file system, where it is one that can be trusted with that.
    for number in 0..20 {
        installation.write(
            &format!("many/Y/batched{number}.mp4"),
            format!("BATCHED {number}."),
        );
    }
    let calls = trace(&["import", "many"]);
    for number in 0..20 {
        let content = format!("BATCHED {number}.");
        let written = calls
            .iter()
            .find(|call| call.text.contains(&content) && call.text.contains("/content/"))
            .unwrap();
        let file = written.text.split(['<', '>']).nth(1).unwrap();
        let sync = if file.contains("unfinished-") {
            ["fdatasync(", file]
        } else {
            ["syncfs(", "/content>"]
        };
        assert_order(
            &calls,
            &[
                &["write", "/content/", &content],
                &sync,
                &["write", ".log>", "batched"],
            ],
        );
    }

    // An outbox entry's key is in the store's log once more when it is deleted, and only then without its value.
    let calls = trace(&["index", "wait"]);
    let generation = format!(
        "{}>",
        installation.json(&["status"])[0]["indexes"][0]["generation"]
            .as_str()
            .unwrap()
    );
    let renamed = ["rename", "/meta.json"];
    assert_order(
        &calls,
        &[
            &["sync(", ".idx>"],
            &renamed,
            &["sync(", "/index/", &generation],
            &["write", ".log>", "live/", DELETE],
        ],
    );
}

/// How strace shows RocksDB's mark for a delete in the queues' column family, and the length of an outbox entry's key.
const DELETE: &str = r"\4\4\30live/";

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn a_full_disk_refuses_writes_loses_nothing_and_recovers() {
    let installation = Installation::new();
    fs::create_dir(installation.path("casestore-data")).unwrap();
    let mount = "mount -t tmpfs -o size=400m none casestore-data && \"$0\" token create a --role admin >token && exec \"$0\" \"$@\"";
    let serve = ["serve", "--listen", "127.0.0.1:0"];
    let mut server = installation
        .launch(&mut installation.command_under(&["unshare", "-Urm", "sh", "-c", mount], &serve));
    server.token = fs::read_to_string(installation.path("token"))
        .unwrap()
        .trim()
        .to_owned();
    let ballast = PathBuf::from(format!(
        "/proc/{}/cwd/casestore-data/ballast",
        server.child.id()
    ));
    let mut answered = vec![expect(201, server.upload("X", "{}", "before")).await];
    installation.run(&server.remotely(&["index", "wait"]));

    assert!(fs::write(&ballast, vec![1; 400 << 20]).is_err());
    let refusal = expect(507, server.upload("X", "{}", vec![b'x'; 100_000])).await;
    assert!(refusal["detail"].as_str().unwrap().contains("disk is full"));
    // The store's log has some room reserved, which must be used up too.
    let record = json!({"name": "r", "attributes": {"a": "x".repeat(120_000)}});
    let store = || {
        server
            .request("POST", "/v1/cases/X/documents")
            .json(&record)
            .send()
    };
    loop {
        match store().await.unwrap() {
            response if response.status() == 201 => answered.push(response.json().await.unwrap()),
            response => break assert_eq!(response.status(), 507),
        }
    }
    assert_eq!(
        field(&installation.json(&server.remotely(&["ls", "X"])), "id"),
        field(&answered, "id")
    );
    assert_eq!(
        server
            .get(&format!(
                "/v1/cases/X/documents/{}",
                answered[0]["id"].as_str().unwrap()
            ))
            .await,
        answered[0]
    );

    fs::remove_file(ballast).unwrap();
    installation.write("after.txt", "after");
    eventually("writes work again", || {
        installation
            .output(&server.remotely(&["put", "Y", "after.txt"]))
            .status
            .success()
    });
    for command in [
        &["index", "wait"][..],
        &["index", "verify"],
        &["check", "--hashes"],
    ] {
        installation.run(&server.remotely(command));
    }
    let listed = field(&installation.json(&server.remotely(&["ls", "X"])), "id");
    assert!(field(&answered, "id").iter().all(|id| listed.contains(id)));
}

#[tokio::test]
async fn damaged_content_is_never_passed_off_as_whole() {
    for size in [100, 5 << 20] {
        let installation = Installation::new();
        let server = installation.serve();
        let whole = vec![7; size];
        let id = installation.put("X", "film.mp4", &whole, &[]);
        let mut files = installation.content_files().into_iter();
        let file = files.find(|file| fs::read(file).is_ok_and(|bytes| bytes == whole));
        let file = file.unwrap();
        let route = format!("/v1/cases/X/documents/{id}/content");
        let fetch = async |route: &str| {
            server
                .request("GET", route)
                .send()
                .await?
                .error_for_status()?
                .bytes()
                .await
        };
        assert_eq!(fetch(&route).await.unwrap(), whole);
        fs::write(&file, [&[8], &whole[1..]].concat()).unwrap();
        let range = server.request("GET", &route).header("range", "bytes=0-9");
        expect(500, range).await;
        for damaged in [
            [&[8], &whole[1..]].concat(),
            whole[1..].to_vec(),
            [&whole[..], &[7]].concat(),
            Vec::new(),
        ] {
            fs::write(&file, damaged).unwrap();
            assert!(fetch(&route).await.is_err());
            let zip = zip::ZipArchive::new(std::io::Cursor::new(
                fetch("/v1/cases/X/export").await.unwrap(),
            ))
            .unwrap();
            assert_eq!(
                zip.len(),
                3,
                "only the manifest, the cases, and the list of what was left out"
            );
            installation.fails(&["get", "X", &id, "-o", "copy"], 1, "error");
            assert!(!installation.path("copy").exists());
            installation.fails(&["check", "--hashes"], 1, "damaged");
        }
    }
}

#[tokio::test]
async fn a_server_whose_index_is_ruined_serves_cases_and_rebuilds_it() {
    let installation = Installation::new();
    installation.put("X", "a.txt", "hail", &[]);
    let index = installation.path("casestore-data/index");
    for ruin in [Some(&b""[..]), Some(&[0xFF; 300]), None] {
        assert_eq!(installation.search("hail"), ["a.txt"]);
        let files = walkdir::WalkDir::new(&index).into_iter().flatten();
        match ruin {
            Some(bytes) => {
                for file in files {
                    let extension = file.path().extension().unwrap_or_default();
                    if extension == "term" || extension == "fast" {
                        fs::write(file.path(), bytes).unwrap();
                    }
                }
            }
            None => fs::remove_dir_all(&index).unwrap(),
        }
        let mut server = installation.serve();
        assert_eq!(
            server.get("/v1/cases/X/documents").await["documents"][0]["name"],
            "a.txt"
        );
        eventually("it is searchable", || {
            text(&installation.output(&["search", "hail"]).stdout).contains("a.txt")
        });
        server.terminate();
    }
}
