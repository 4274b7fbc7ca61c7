//! A watched folder.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{installation::*, samples};

pub const PATTERN: &str = "case_pattern = 'CLM-\\d+'\n";

pub fn section(folder: &Path) -> String {
    format!("[[intake]]\nname = 'scans'\nfolder = {folder:?}\n{PATTERN}")
}

pub fn watching(settings: &str) -> Installation {
    let installation = Installation::new();
    fs::create_dir(installation.path("in")).unwrap();
    installation.write("config.toml", section(&installation.path("in")) + settings);
    installation.run(&["case", "create", "CLM-1"]);
    installation.run(&["case", "create", "CLM-2"]);
    installation
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
    let visible =
        entries.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    visible
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn wait_until_empty(installation: &Installation) {
    eventually("everything is taken", || {
        files_under(&installation.path("in")).is_empty()
    });
}

/// Each document of a case, with its folder.
pub fn paths(installation: &Installation, case: &str) -> Vec<String> {
    let path = |document: &Value| {
        format!(
            "{}/{}",
            document["folder"].as_str().unwrap_or(""),
            document["name"].as_str().unwrap()
        )
    };
    let mut paths: Vec<_> = installation.json(&["ls", case]).iter().map(path).collect();
    paths.sort();
    paths
}

pub fn contents(installation: &Installation, case: &str) -> Vec<String> {
    let ids = field(&installation.json(&["ls", case]), "id");
    ids.iter()
        .map(|id| installation.run(&["get", case, id, "-o", "-"]))
        .collect()
}

pub fn status(installation: &Installation) -> Value {
    installation.json(&["status"])[0]["intakes"][0].clone()
}

#[test]
fn a_file_goes_to_the_case_that_its_folder_name_or_subject_gives() {
    let installation = watching("unfiled_groups = ['mail-room']");
    for name in [
        "desk/clm-1 Roof/photos/CLM-2.txt",
        "CLM-9/scan_CLM-2_p1.txt",
        "CLM-12.txt",
        "CLM-1 and CLM-2.txt",
        "desk.tmp/scan0001.txt",
        "CLM-1/scan0001.txt",
    ] {
        installation.write(&format!("in/{name}"), name);
    }
    installation.write("in/saved.EML", samples::email("Re: CLM-2", b"an estimate"));
    let _server = installation.serve();
    wait_until_empty(&installation);
    installation.write("in/CLM-1/scan0001.txt", "CLM-1/scan0001.txt");
    wait_until_empty(&installation);

    assert_eq!(
        paths(&installation, "CLM-1"),
        ["/scan0001.txt", "/scan0001.txt", "photos/CLM-2.txt"]
    );
    assert_eq!(
        paths(&installation, "CLM-2"),
        ["/enclosed.bin", "/saved.EML", "/scan_CLM-2_p1.txt"]
    );
    assert_eq!(
        paths(&installation, "UNFILED"),
        [
            "/CLM-1 and CLM-2.txt",
            "/CLM-12.txt",
            "desk.tmp/scan0001.txt"
        ]
    );
    assert_eq!(
        field(&installation.json(&["ls"]), "case"),
        ["CLM-1", "CLM-2", "UNFILED"]
    );
    assert_eq!(
        installation.json(&["case", "show", "UNFILED"])[0]["groups"],
        json!(["mail-room"])
    );
    let named = |name: &str| {
        installation
            .json(&["ls", "CLM-2", "--query", &format!("name:{name}")])
            .remove(0)
    };
    let attachment = named("enclosed.bin");
    assert_eq!(
        attachment["sources"],
        json!([{"id": named("saved.EML")["id"], "version": 1, "attachment": 1}])
    );
    assert_eq!(attachment["created_by"], "intake scans");
    assert_eq!(files_under(&installation.path("in/.filed")).len(), 8);
}

#[test]
fn a_half_written_file_is_not_taken_and_one_that_grows_later_is_filed_again() {
    let installation = watching("");
    fs::create_dir(installation.path("in/CLM-1")).unwrap();
    let _server = installation.serve();
    installation.write("in/first.txt", "x");
    wait_until_empty(&installation);

    let mut stalled = fs::File::create(installation.path("in/CLM-1/stalled.txt")).unwrap();
    stalled.write_all(b"half").unwrap();
    let temporary = installation.write("in/CLM-1/download.txt.part", "downloaded");
    let append = |path: &Path, text: &str| {
        fs::File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap()
    };
    for second in 0..10 {
        if second == 1 {
            fs::rename(
                installation.path("in/CLM-1/stalled.txt"),
                installation.path("in/CLM-1/renamed.txt"),
            )
            .unwrap();
        }
        append(&installation.path("in/CLM-1/slow.txt"), "x");
        std::thread::sleep(Duration::from_secs(1));
    }
    assert!(paths(&installation, "CLM-1").is_empty());
    stalled.write_all(b" and half").unwrap();
    drop(stalled);
    fs::rename(&temporary, temporary.with_extension("")).unwrap();
    wait_until_empty(&installation);
    let mut stored = contents(&installation, "CLM-1");
    stored.sort();
    assert_eq!(stored, ["downloaded", "half and half", "xxxxxxxxxx"]);

    // As a writer on another machine would, which has had it open all along.
    let filed = files_under(&installation.path("in/.filed"));
    append(
        filed
            .iter()
            .find(|path| path.ends_with("first.txt"))
            .unwrap(),
        " and the rest",
    );
    eventually("the whole is filed", || {
        contents(&installation, "UNFILED") == ["x", "x and the rest"]
    });
}

#[tokio::test]
async fn a_bad_file_is_set_aside_with_its_reason_and_shows() {
    let installation = watching("max_file_mb = 1");
    installation.write("in/empty.pdf", "");
    installation.write("in/CLM-1/large.pdf", vec![1; (1 << 20) + 1]);
    installation.write("in/CLM-1/two\nlines.pdf", "x");
    std::os::unix::fs::symlink(
        installation.path("config.toml"),
        installation.path("in/CLM-1/link.txt"),
    )
    .unwrap();
    installation.write("in/CLM-1/good.txt", "x");
    installation.write("in/CLM-1/damaged.msg", [0, 1, 2]);
    let part = "--b\nContent-Disposition: attachment; filename=a.txt\n\na\n";
    installation.write("in/CLM-1/many.eml", format!("From: desk@example.com\nSubject: Many\nContent-Type: multipart/mixed; boundary=b\n\n{}--b--\n", part.repeat(501)));
    assert!(
        installation
            .run(&["status"])
            .contains("no server is watching it")
    );
    let server = installation.serve();
    eventually("they all show", || status(&installation)["failed"] == 6);
    assert_eq!(paths(&installation, "CLM-1"), ["/good.txt"]);

    let failures = status(&installation)["failures"]
        .as_array()
        .unwrap()
        .clone();
    for (name, reason) in [
        ("empty.pdf", "is empty"),
        ("large.pdf", "max_file_mb, 1"),
        ("lines.pdf", "U+000A"),
        ("link.txt", "is a link"),
        ("damaged.msg", "cannot be read as an email"),
        ("many.eml", "500 attachments"),
    ] {
        let failure = failures
            .iter()
            .find(|failure| failure["item"].as_str().unwrap().ends_with(name))
            .unwrap();
        assert!(fs::symlink_metadata(failure["item"].as_str().unwrap()).is_ok());
        assert!(
            failure["reason"].as_str().unwrap().contains(reason)
                && installation.run(&["status"]).contains(reason),
            "{failure}"
        );
    }
    let metrics = server.get("/metrics").await;
    assert!(
        metrics
            .as_str()
            .unwrap()
            .contains("casestore_intake_set_aside{intake=\"scans\"} 6"),
        "{metrics}"
    );

    // A scanner that made its file long before it scanned.
    let set_aside = files_under(&installation.path("in/.failed"));
    fs::write(
        set_aside
            .iter()
            .find(|path| path.ends_with("empty.pdf"))
            .unwrap(),
        "late",
    )
    .unwrap();
    eventually("it is filed after all", || {
        contents(&installation, "UNFILED") == ["late"]
    });

    fs::remove_dir_all(installation.path("in/.failed")).unwrap();
    eventually("they are forgotten", || {
        status(&installation)["failed"] == 0
    });
    fs::rename(installation.path("in"), installation.path("unmounted")).unwrap();
    eventually("the lost folder shows", || {
        status(&installation)["problem"]
            .to_string()
            .contains("make or mount it")
    });
    installation.write("in/CLM-1/later.txt", "x");
    wait_until_empty(&installation);
    eventually("it is well again", || {
        status(&installation)["problem"].is_null()
    });
}

#[test]
fn a_file_that_was_stored_and_not_yet_moved_is_not_stored_again_whatever_has_happened_since() {
    let installation = watching("");
    installation.write(
        "in/CLM-3.eml",
        samples::email("A new claim", b"an estimate"),
    );
    installation.write("in/CLM-1.txt", "x");
    let server = installation.serve();
    wait_until_empty(&installation);
    drop(server);

    // This is how a kill between the two steps leaves them.
    for path in files_under(&installation.path("in/.filed")) {
        fs::rename(
            &path,
            installation.path("in").join(path.file_name().unwrap()),
        )
        .unwrap();
    }
    installation.run(&["case", "create", "CLM-3"]);
    let id =
        |case, query| field(&installation.json(&["ls", case, "--query", query]), "id").remove(0);
    installation.run(&["mv", "UNFILED", &id("UNFILED", "name:CLM-3.eml"), "CLM-2"]);
    installation.run(&["rm", "CLM-1", &id("CLM-1", "*")]);
    let _server = installation.serve();
    wait_until_empty(&installation);
    assert_eq!(
        ["CLM-1", "CLM-2", "CLM-3", "UNFILED"].map(|case| paths(&installation, case).join(" ")),
        ["", "/CLM-3.eml", "", "/enclosed.bin"]
    );
    assert_eq!(status(&installation)["failed"], 0);
}

#[test]
fn a_mistake_in_an_intake_is_named() {
    let folder = format!("folder = '/srv/scans'\n{PATTERN}");
    let mailbox = format!("imap = 'imaps://127.0.0.1:9'\nusername = 'claims'\n{PATTERN}");
    for (section, cause) in [
        (PATTERN.to_owned(), "either folder or imap"),
        (folder.replace("d+", "d("), "not a regular expression"),
        (folder.replace("CLM-\\d+", ".*"), "matches an empty text"),
        (format!("{folder}password = 'x'"), "goes only with imap"),
        (format!("{folder}unfilled = 'X'"), "unknown field"),
        (format!("{folder}[[intake]]\n{folder}"), "the same place"),
        (
            folder.replace("/srv/scans", "content"),
            "a folder of its own",
        ),
        (mailbox.clone(), "one of password"),
        (mailbox.replace("imaps://", ""), "like imaps://"),
        (
            format!("{mailbox}password = 'x'\nfiled_mailbox = 'inbox'"),
            "three different",
        ),
        (
            format!("{mailbox}password_env = 'MAIL_PASSWORD'"),
            "set the variable MAIL_PASSWORD",
        ),
    ] {
        Installation::configured(&format!("[[intake]]\n{section}")).fails(
            &["serve", "--listen", "127.0.0.1:0"],
            1,
            cause,
        );
    }
}
