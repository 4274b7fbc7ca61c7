//! What a text says of itself: what was not read, and on which page a word lies.

use serde_json::{Value, json};

use crate::{browser::Browser, installation::*, samples::*};

pub fn text_of(installation: &Installation, id: &str) -> Value {
    installation.run(&["index", "wait"]);
    installation.json(&["text", "get", "X", id]).remove(0)
}

fn mixed_archive() -> Vec<u8> {
    let two_pages = Pdf {
        pages: vec![lines("typed page"), "600 0 0 200 0 0 cm /I Do".to_owned()],
        ..scan("Scanned page", "")
    };
    zip(&[
        ("notes.txt", b"plain notes"),
        ("<b>locked.pdf", &locked_pdf()),
        ("mail.eml", &email("Plans", &[0, 1, 2, 3])),
        ("report.pdf", &two_pages.bytes()),
        ("__MACOSX/._notes.txt", &[0, 5, 22, 7]),
    ])
}

#[tokio::test]
async fn the_status_and_the_documents_page_name_each_part_that_was_not_read() {
    let installation = Installation::configured("[filters]\nocr = false");
    let server = installation.serve();
    let id = installation.put("X", "a.zip", mixed_archive(), &[]);
    let whole = installation.put("X", "b.pdf", pdf("all of it"), &[]);
    let scan = installation.put("X", "c.pdf", scanned_pdf("None of it"), &[]);

    let text = text_of(&installation, &id);
    assert_eq!(text["status"], "needs_ocr");
    assert_eq!(
        text["unread"],
        json!([
            {"part": "<b>locked.pdf", "reason": "it needs a password"},
            {"part": "mail.eml > enclosed.bin", "reason": "no filter reads its format"},
            {"part": "report.pdf > page 2", "reason": "it is a picture, which needs OCR by Tesseract"},
        ])
    );
    assert!(
        text["reason"]
            .as_str()
            .unwrap()
            .starts_with("<b>locked.pdf: it needs a password; mail.eml")
    );
    assert_eq!(
        installation.search("\"plain notes\" \"typed page\" @subject:plans"),
        ["a.zip"]
    );

    let mut browser = Browser::signed_in(&server, &server.token).await;
    let mut page = async |id| browser.page(&format!("/cases/X/documents/{id}")).await;
    let listed = page(&id).await;
    assert!(
        listed.contains("<b>report.pdf &#62; page 2</b>: it is a picture")
            && !listed.contains("<b>locked")
    );
    assert!(page(&scan).await.contains("<b>page 1</b>: it is a picture"));
    assert!(!page(&whole).await.contains("was not read"));
}

#[test]
fn what_comes_before_damage_or_a_limit_is_kept_and_the_rest_is_named() {
    let installation =
        Installation::configured("[filters]\nmax_text_mb = 1\nmax_file_mb = 8\nmax_nesting = 3");
    let long = message(
        "Subject: Long",
        "text/plain",
        "word ".repeat(150_000).as_bytes(),
    );
    let first = message("Subject: First", "text/plain", b"kept");
    let torn = tar(&[("first.txt", b"kept"), ("second.txt", &[b'x'; 5000])]);
    let zeros = vec![0; 9 << 20];
    let many: Vec<_> = (0..250).map(|number| format!("{number}.bin")).collect();
    let many: Vec<(&str, &[u8])> = many
        .iter()
        .map(|name| (name.as_str(), &[0_u8, 1][..]))
        .collect();
    let deep = |wrap: fn(&[u8]) -> Vec<u8>| {
        let nested = (0..5).fold(b"core".to_vec(), |inner, _| wrap(&inner));
        zip(&[("first.txt", b"kept"), ("deep", &nested)])
    };
    let files = [
        (
            "long.mbox",
            mbox(&[&first, &long, &long, &long]),
            "message 3, and all after it: the text is longer than filters.max_text_mb",
        ),
        (
            "torn.tar",
            torn[..3000].to_vec(),
            "second.txt: it is cut short",
        ),
        (
            "torn.pdf",
            pdf_drawing("BT /F 24 Tf 30 100 Td (kept) Tj T* (and").bytes(),
            "page 1: it is damaged",
        ),
        ("torn.rtf", br"{\rtf1 kept {\b and".to_vec(), "cut short"),
        (
            "bomb.7z",
            seven_zip(&[("first.txt", b"kept"), ("zeros", &zeros)]),
            "expands to more than filters.max_file_mb",
        ),
        (
            "bomb.zip",
            zip(&[("first.txt", b"kept"), ("zeros.gz", &gzip(&zeros))]),
            "zeros.gz, and all after it: the file expands",
        ),
        ("gzips.zip", deep(gzip), "max_nesting"),
        (
            "tars.zip",
            deep(|inner| tar(&[("layer", inner)])),
            "max_nesting",
        ),
        ("signed.zip", deep(|inner| pkcs7(2, inner)), "max_nesting"),
        (
            "objects.zip",
            deep(|inner| ole_object("layer", inner)),
            "max_nesting",
        ),
        (
            "many.zip",
            zip(&[&[("first.txt", &b"kept"[..])], &many[..]].concat()),
            " more",
        ),
    ];
    let _server = installation.serve();
    for (name, bytes, reason) in files {
        let text = text_of(&installation, &installation.put("X", name, bytes, &[]));
        assert_eq!(text["status"], "truncated", "{name}: {}", text["reason"]);
        assert!(
            text["reason"].as_str().unwrap().contains(reason),
            "{name}: {}",
            text["reason"]
        );
        assert!(text["text"].as_str().unwrap().contains("kept"), "{name}");
        if name == "many.zip" {
            assert_eq!(text["unread"][200]["part"], "50 more parts");
        }
    }
}

#[test]
fn an_encrypted_message_says_so_and_is_found_by_its_headers() {
    let installation = Installation::new();
    let sealed = message(
        "Subject: Sealed offer",
        "application/pkcs7-mime",
        &pkcs7(3, b"cipher"),
    );
    installation.put("X", "a.eml", sealed, &[]);
    assert_eq!(
        installation.search("@text:encrypted @subject:\"sealed offer\" -cipher"),
        ["a.eml"]
    );
}

#[tokio::test]
async fn a_hit_says_on_which_page_it_is() {
    let installation = Installation::new();
    let server = installation.serve();
    let pages = Pdf {
        pages: vec![
            lines("first \\256ne words"),
            String::new(),
            lines("a broken gut-\nter here"),
            "600 0 0 200 0 0 cm /I Do".to_owned(),
        ],
        catalogue: "/Names<</EmbeddedFiles<</Names[(a)<</F(a.pdf)/EF<</F 4 0 R>>>>]>>>>",
        objects: [
            scan("Scanned signature", "").objects,
            vec![stream("", &pdf("attached invoice"))],
        ]
        .concat(),
        ..Pdf::default()
    };
    let id = installation.put("X", "a.pdf", pages.bytes(), &[]);
    let supplied = installation.put("X", "b.bin", [0, 1], &[]);
    let path = format!("/v1/cases/X/documents/{supplied}/text");
    expect(204, server.request("PUT", &path).body("cover\u{C}exhibit")).await;

    assert_eq!(
        text_of(&installation, &id)["page_ends"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    for (query, page) in [
        ("fine", json!(1)),
        ("broken", json!(3)),
        ("gutter", json!(3)),
        ("signature", json!(4)),
        ("invoice", Value::Null),
        ("exhibit", json!(2)),
    ] {
        let hit = installation.json(&["search", query]).remove(0);
        assert_eq!(hit["page"], page, "{query}");
        assert!(
            hit["snippet"].as_str().unwrap().contains("<mark>"),
            "{query}"
        );
    }
    assert!(installation.run(&["search", "gutter"]).contains("page 3: "));
    let mut browser = Browser::signed_in(&server, &server.token).await;
    assert!(
        browser
            .page("/search?q=signature")
            .await
            .contains("· page 4")
    );
}

#[test]
fn ocr_that_runs_out_of_time_keeps_what_it_has_and_the_rest_is_still_read() {
    let installation = Installation::configured("[filters]\nocr_timeout_seconds = 60");
    installation.stand_in("tesseract", "sleep 42; echo slow");
    let _server = installation.serve_with_path(&installation.path_with_stand_ins());
    let photo = picture("Any");
    let archive = zip(&[("a.jpg", &photo), ("b.jpg", &photo), ("c.txt", b"last")]);
    let id = installation.put("X", "a.zip", archive, &[]);

    let text = text_of(&installation, &id);
    assert_eq!(text["text"], "a.jpg\nslow\nb.jpg\nc.txt\nlast\n");
    assert_eq!(
        text["reason"],
        "b.jpg: the filter needs longer than the 60 s that filters.ocr_timeout_seconds allows"
    );
}
