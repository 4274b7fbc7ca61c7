//! What can be found inside each kind of file.

use crate::{cluster, installation::*, samples::*};

fn each_format_is_searchable(installation: &Installation) {
    let utf16: Vec<u8> = "\u{FEFF}seen in sixteen bits"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let files: [(&str, Vec<u8>, &[&str]); 14] = [
        ("a.pdf", pdf("the roof has a small leak"), &["\"roof leak\"~5", "\"small leak\""]),
        ("junk.pdf", [b"X-Gateway: junk\r\n\r\n".to_vec(), pdf("after the junk")].concat(), &["\"after the junk\""]),
        (
            "word.txt",
            docx("misnamed letter", "letterhead</w:t><w:ptab/><w:t>centred", "marginal remark"),
            &["misnamed", "\"letterhead centred\"", "\"marginal remark\""],
        ),
        (
            "a.odt",
            odt("un<text:span>broken</text:span><text:s/>R&amp;D", "page foot"),
            &["\"unbroken R&D\"", "\"page foot\""],
        ),
        (
            "a.rtf",
            br"{\rtf1\ansi\headery720{\header top line\par}na\'efve body\par}".to_vec(),
            &["\"top line\"", "\"naive body\""],
        ),
        (
            "page",
            b"<html><title>Tab &amp; name</title><script>hidden()</script><p>bold<b>ly</b> caf\xE9 cr\xE8me".to_vec(),
            &["\"tab name\"", "\"boldly cafe\""],
        ),
        (
            "a.xml",
            b"<?xml version='1.0'?><a payee='Acme'><b>one</b><b>two &#252;ber</b></a>".to_vec(),
            &["acme", "\"one two uber\""],
        ),
        ("a.json", br#"{"insured":"M\u00fcller"}"#.to_vec(), &["muller"]),
        (
            "a.csv",
            "claim;note\nCLM-2024-0001;S72.0 - fracture 自動車保険金請求書".into(),
            &["0001", "2024-0001", "CLM-2024-00*", "S72.0 - fracture", "保険", "fractur*"],
        ),
        ("wide.txt", utf16, &["\"sixteen bits\""]),
        (
            "a.eml",
            email("Hail report", &pdf("attached words")),
            &[
                "\"grusse aus koln\"",
                "\"attached words\"",
                "@from:claims@example.com @to:audit* @subject:\"hail report\" @date:2024-03-08",
            ],
        ),
        (
            "a.zip",
            zip(&[("bad.pdf", b"%PDF-1.4 torn"), ("inner.zip", &zip(&[("deep.txt", b"buried treasure")]))]),
            &["\"buried treasure\" @text:truncated"],
        ),
        ("photo.jpg", picture("Photographed invoice number"), &["\"photographed invoice\""]),
        ("scan.pdf", scanned_pdf("Scanned settlement agreement"), &["\"scanned settlement\" @text:done"]),
    ];
    for (name, bytes, _) in &files {
        installation.write(&format!("in/X/{name}"), bytes);
    }
    installation.run(&["import", "in"]);
    installation.run(&["index", "wait"]);
    for (name, _, queries) in files {
        for query in queries {
            assert_eq!(
                field(&installation.json(&["search", query]), "name"),
                [name],
                "{query}"
            );
        }
    }
    assert!(installation.search("hidden OR headery OR 720").is_empty());
    assert_eq!(
        installation.json(&["search", "leak"])[0]["snippet"],
        "the roof has a small <mark>leak</mark>"
    );

    for (name, text) in [
        (
            "once.txt",
            "storm and a great many other words about other things",
        ),
        ("often.txt", "storm storm storm"),
    ] {
        installation.put("Y", name, text, &[]);
    }
    installation.run(&["index", "wait"]);
    assert_eq!(
        installation.json(&["search", "storm"])[0]["name"],
        "often.txt"
    );
}

#[test]
fn each_format_is_searchable_on_tantivy() {
    let installation = Installation::new();
    let _server = installation.serve();
    each_format_is_searchable(&installation);
}

#[test]
#[ignore = "needs infra/servers"]
fn each_format_is_searchable_on_opensearch() {
    let installation = cluster::initialised(&cluster::search_only(
        "elasticsearch",
        &casestore_test_support::opensearch(),
    ));
    let _server = installation.serve();
    each_format_is_searchable(&installation);
}

#[test]
fn a_file_with_no_text_says_why_and_comes_back_unchanged() {
    let installation = Installation::configured(
        "[filters]\nocr = false\nmax_text_mb = 1\nmax_file_mb = 4\nmax_nesting = 3",
    );
    let mut nested = b"core".to_vec();
    for _ in 0..5 {
        nested = zip(&[("layer", &nested)]);
    }
    let files = [
        ("locked.pdf", locked_pdf(), "encrypted", "password"),
        ("empty.pdf", vec![], "empty", "empty"),
        ("blank.txt", b" \n - \n".to_vec(), "empty", "no words"),
        ("program.bin", vec![0, 1, 2, 3], "unsupported", "no filter"),
        ("torn.pdf", b"%PDF-1.4 torn".to_vec(), "failed", "damaged"),
        ("huge.txt", vec![b'x'; 5 << 20], "failed", "max_file_mb"),
        (
            "long.txt",
            "word ".repeat(300_000).into(),
            "truncated",
            "max_text_mb",
        ),
        (
            "bomb.zip",
            zip(&[("zeros", &vec![0; 5 << 20])]),
            "truncated",
            "expands",
        ),
        ("nested.zip", nested, "truncated", "max_nesting"),
        (
            "scan.pdf",
            scanned_pdf("Read at last"),
            "needs_ocr",
            "Tesseract",
        ),
    ];
    for (name, bytes, status, reason) in &files {
        let id = installation.put("X", name, bytes, &[]);
        let text = &installation.json(&["text", "get", "X", &id])[0];
        assert!(
            text["status"] == *status && text["reason"].as_str().unwrap().contains(reason),
            "{name}: {} {}",
            text["status"],
            text["reason"]
        );
        assert!(installation.output(&["get", "X", &id]).stdout == *bytes);
    }
    assert_eq!(
        installation.search("@text:empty OR @text:needs_ocr"),
        ["blank.txt", "empty.pdf", "scan.pdf"]
    );
    let counts = installation
        .json(&["search", "", "--facet", "@text"])
        .pop()
        .unwrap();
    assert_eq!(
        counts["facets"]["@text"][0],
        serde_json::json!({"value": "truncated", "count": 3})
    );

    installation.write("config.toml", "");
    assert_eq!(installation.json(&["text", "retry"])[0]["queued"], 3);
    assert_eq!(installation.search("\"read at last\""), ["scan.pdf"]);
}

#[test]
fn a_pdf_is_read_without_poppler() {
    let installation = Installation::new();
    let id = installation.put("X", "a.pdf", pdf("built in reader"), &[]);
    assert!(
        text(
            &installation
                .command(&["text", "get", "X", &id])
                .env("PATH", "")
                .output()
                .unwrap()
                .stdout
        )
        .contains("built in reader")
    );
}
