//! `text upgrade`: which texts are read again, and that none is lost by it.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::{installation::*, samples::*, unread::text_of};

/// A `PATH` with only these programs.
fn path_with(installation: &Installation, programs: &[&str]) -> String {
    let folder = installation.path("only");
    fs::create_dir(&folder).unwrap();
    let path = std::env::var("PATH").unwrap();
    for program in programs {
        let mut places = std::env::split_paths(&path).map(|folder| folder.join(program));
        symlink(
            places.find(|place| place.exists()).unwrap(),
            folder.join(program),
        )
        .unwrap();
    }
    folder.display().to_string()
}

#[test]
fn an_upgrade_redoes_only_what_a_new_program_would_read_better() {
    let installation = Installation::new();
    let path = path_with(&installation, &["tesseract"]);
    let server = installation.serve_with_path(&path);
    let scan = installation.put("X", "scan.pdf", scanned_pdf("Read at last"), &[]);
    let mailbox = installation.put("X", "old.pst", b"!BDN\0\0\0\0", &[]);
    installation.put("X", "photo.jpg", picture("Read at once"), &[]);
    installation.put("X", "typed.pdf", pdf("typed"), &[]);

    let before = text_of(&installation, &scan);
    assert_eq!(
        before["reason"],
        "page 1: it needs pdftoppm, from Poppler, which is not installed"
    );
    assert_eq!(
        before["made_by"],
        json!({"filters": ["pdf 2"], "missing_programs": ["pdftoppm"]})
    );
    let before = text_of(&installation, &mailbox);
    assert_eq!(before["status"], "unsupported");
    assert_eq!(
        before["reason"],
        "it needs readpst, from libpst, which is not installed"
    );
    assert!(
        installation
            .run(&["status"])
            .contains("pdftoppm, heif-convert, readpst")
    );
    assert_eq!(
        installation.run(&["text", "upgrade"]).trim(),
        "0 documents read again; 4 up to date."
    );
    drop(server);

    let counted = installation.run(&["text", "upgrade", "--dry-run"]);
    assert_eq!(
        counted.trim(),
        "2 documents would be read again; 2 up to date."
    );
    assert!(installation.search("\"at last\"").is_empty());
    assert_eq!(
        installation.json(&["text", "upgrade", "--rate", "50"])[0]["done"],
        2
    );
    assert_eq!(installation.search("\"at last\" @text:done"), ["scan.pdf"]);
    assert_eq!(
        text_of(&installation, &scan)["made_by"],
        json!({"filters": ["pdf 2"], "programs": ["pdftoppm", "tesseract eng"]})
    );
    assert_eq!(text_of(&installation, &mailbox)["status"], "failed");
    assert_eq!(installation.json(&["text", "upgrade"])[0]["done"], 0);
}

#[tokio::test]
async fn an_upgrade_under_way_is_joined_and_can_be_cancelled() {
    let installation = Installation::configured("[filters]\nocr = false");
    let photo = picture("Waiting");
    for number in 0..60 {
        installation.write(&format!("in/X/{number}.jpg"), &photo);
    }
    installation.run(&["import", "in"]);
    assert_eq!(installation.search("@text:needs_ocr").len(), 60);

    installation.write("config.toml", "");
    let server = installation.serve();
    let job = expect(202, server.request("POST", "/v1/text/upgrade?rate=1")).await;
    let id = job["id"].as_str().unwrap();
    assert_eq!(
        expect(202, server.request("POST", "/v1/text/upgrade")).await["id"],
        id
    );
    installation.fails(&["text", "upgrade", "--rate", "9"], 1, "another rate");
    expect(400, server.request("POST", "/v1/text/upgrade?rate=0")).await;
    expect(400, server.request("POST", "/v1/text/upgrade?rate=100001")).await;

    eventually("the first page is queued", || {
        installation.json(&["job", "list"])[0]["done"] != 0
    });
    let cancelled = installation.json(&["job", "cancel", id]).remove(0);
    assert_eq!(cancelled["state"], "cancelled");
    assert!(cancelled["done"].as_u64().unwrap() < 60);
}

#[test]
fn an_upgrade_whose_ocr_fails_keeps_the_old_words() {
    let installation = Installation::new();
    let id = installation.put("X", "a.jpg", picture("Found before"), &[]);
    assert_eq!(text_of(&installation, &id)["status"], "done");
    installation.write("config.toml", "[filters]\nocr_languages = ['absent']");
    assert_eq!(installation.json(&["text", "upgrade"])[0]["done"], 1);
    assert_eq!(
        installation.search("\"found before\" @text:failed"),
        ["a.jpg"]
    );
}

#[test]
fn a_new_reading_that_lacks_ocr_adds_to_the_old_words() {
    let installation = Installation::new();
    let photo = picture("Found before and for a long time");
    let id = installation.put(
        "X",
        "a.zip",
        zip(&[("a.jpg", &photo), ("b.pst", b"!BDN\0")]),
        &[],
    );
    let path = path_with(&installation, &["tesseract"]);
    let waited = installation
        .command(&["index", "wait"])
        .env("PATH", path)
        .status();
    assert!(waited.unwrap().success());

    installation.write("config.toml", "[filters]\nocr = false");
    assert_eq!(installation.json(&["text", "upgrade"])[0]["done"], 1);
    let text = text_of(&installation, &id);
    assert_eq!(text["made_by"]["programs"], json!(["readpst"]));
    assert_eq!(
        installation.search("\"found before\" @text:needs_ocr"),
        ["a.zip"]
    );
}
