//! Page images and their words.

use serde_json::{Value, json};

use crate::{
    installation::*,
    samples::{self, Pdf, converted, lines},
    workbench::*,
};

/// A page's image, as its width and height and what OCR reads in it.
async fn seen(bench: &Workbench, route: &str) -> ((usize, usize), String) {
    let image = bench.bytes(route).await;
    let size = imagesize::blob_size(&image).unwrap();
    let words = converted(
        "in.jpg",
        &image,
        "OMP_THREAD_LIMIT=1 tesseract in.jpg out",
        "out.txt",
    );
    ((size.width, size.height), text(&words))
}

fn marked(page: &Value) -> Vec<&Value> {
    let positions = page["marked"].as_array().unwrap().iter();
    positions
        .map(|position| &page["words"][position.as_u64().unwrap() as usize])
        .collect()
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn every_kind_of_file_with_pages_is_drawn_upright_at_the_width_asked_for() {
    let bench = Workbench::new();
    let tiff = |command: &str| {
        converted(
            "in.pdf",
            &pdf_of(&["First page", "Hail damage"]),
            command,
            "out.tif",
        )
    };
    let fax =
        "pdftoppm -tiff -mono -rx 204 -ry 98 in.pdf p && tiffcp -c g3 -f lsb2msb p-*.tif out.tif";
    let sideways = Pdf {
        pages: vec![format!("0 1 -1 0 300 0 cm {}", lines("Hail damage"))],
        page: "/Rotate 90",
        ..Pdf::default()
    };
    let files = [
        (
            "a.pdf",
            pdf_of(&["First page", "Hail damage"]),
            2,
            Some(333),
        ),
        ("sideways.pdf", sideways.bytes(), 1, Some(3000)),
        (
            "a.tif",
            tiff("pdftoppm -tiff -r 150 in.pdf p && tiffcp -B -c lzw p-*.tif out.tif"),
            2,
            Some(333),
        ),
        ("fax.tif", tiff(fax), 2, Some(333)),
        ("a.jpg", samples::picture("Hail damage"), 1, Some(333)),
        ("a.heic", samples::heic("Hail damage"), 1, Some(333)),
        (
            "a.rtf",
            br"{\rtf1\fs48 First page\page Hail damage}".to_vec(),
            2,
            None,
        ),
    ];
    for (name, content, count, expected_height) in files {
        let route = bench.put(name, content).await;
        assert_eq!(
            bench.server.get(&format!("{route}/pages")).await["count"],
            count,
            "{name}"
        );
        let ((width, height), words) =
            seen(&bench, &format!("{route}/pages/{count}?width=1000")).await;
        assert!(
            width == 1000 && expected_height.is_none_or(|expected| height.abs_diff(expected) < 5),
            "{name}: {width} by {height}"
        );
        assert!(words.contains("Hail damage"), "{name}: {words}");
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_drawn_says_why_and_still_downloads() {
    let installation = Installation::new();
    installation.stand_in("soffice", "exit 0");
    let server = installation.serve_with_path(&installation.path_with_stand_ins());
    let bench = Workbench {
        server,
        installation,
    };
    let mut huge =
        b"BM\x36\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x60\xEA\0\0\x60\xEA\0\0\x01\0\x18\0".to_vec();
    huge.resize(200, 0);
    for (name, content, cause) in [
        ("locked.pdf", samples::locked_pdf(), "needs a password"),
        ("cut.pdf", b"%PDF-1.7 and no more".to_vec(), "damaged"),
        ("empty.pdf", Vec::new(), "empty"),
        (
            "a.zip",
            samples::zip(&[("a.txt", b"a")]),
            "not a kind of file that has pages",
        ),
        (
            "a.rtf",
            br"{\rtf1 a}".to_vec(),
            "LibreOffice cannot open it",
        ),
        ("huge.bmp", huge, "too large"),
    ] {
        let route = bench.put(name, content.clone()).await;
        let detail = bench
            .refusal(409, "GET", &format!("{route}/pages/1"), json!({}))
            .await;
        assert!(detail.contains(name) && detail.contains(cause), "{detail}");
        assert_eq!(bench.bytes(&format!("{route}/content")).await, content);
    }

    let route = bench.put("a.pdf", pdf_of(&["One"])).await;
    for (status, rest) in [
        (404, "0"),
        (404, "2"),
        (404, "2/words"),
        (404, "1?version=2"),
        (400, "1?width=4001"),
        (400, "one"),
    ] {
        bench
            .refusal(status, "GET", &format!("{route}/pages/{rest}"), json!({}))
            .await;
    }
}

#[tokio::test]
async fn a_drawing_that_hangs_is_ended_and_is_not_tried_again_at_once() {
    let installation = Installation::configured("[filters]\ntimeout_seconds = 3");
    installation.stand_in("pdftoppm", "sleep 600");
    let server = installation.serve_with_path(&installation.path_with_stand_ins());
    let bench = Workbench {
        server,
        installation,
    };
    let page = format!("{}/pages/1", bench.put("a.pdf", pdf_of(&["One"])).await);
    assert!(
        bench
            .refusal(409, "GET", &page, json!({}))
            .await
            .contains("timeout_seconds")
    );
    bench.installation.stand_in("pdftoppm", "exit 1");
    assert!(
        bench
            .refusal(409, "GET", &page, json!({}))
            .await
            .contains("timeout_seconds")
    );
}

#[tokio::test]
async fn a_query_finds_its_page_and_its_words_on_text_and_on_scans() {
    let bench = Workbench::new();
    let typed = bench
        .put(
            "a.pdf",
            pdf_of(&["The roof", "Broken tiles, and sky-\nlights"]),
        )
        .await;
    let scan = bench.put("proof.tif", PROOF_OF_LOSS).await;
    bench.installation.run(&["index", "wait"]);

    for (route, words) in [(typed, &["sky-", "lights"][..]), (scan, &["skylight"])] {
        assert_eq!(
            bench.server.get(&format!("{route}/pages?q=skylight")).await["matches"],
            json!([2])
        );
        let page = bench
            .server
            .get(&format!("{route}/pages/2/words?q=skylight"))
            .await;
        let found = marked(&page);
        assert_eq!(
            found.iter().map(|word| &word["text"]).collect::<Vec<_>>(),
            words
        );
        assert!(
            (0.3..0.7).contains(&found[0]["area"]["y"].as_f64().unwrap()),
            "{found:?}"
        );
    }
}

async fn pages_obey_groups_audit_and_purge(bench: &Workbench) {
    let route = bench.put("a.pdf", pdf_of(&["One", "Two"])).await;
    let thumbnail = bench.bytes(&format!("{route}/pages/1?width=300")).await;
    assert_eq!(bench.actions(&route).await, ["created"]);
    for page in ["1", "2", "2/words"] {
        bench.bytes(&format!("{route}/pages/{page}")).await;
    }
    assert_eq!(bench.actions(&route).await, ["created", "view"]);
    assert_eq!(
        bench.bytes(&format!("{route}/pages/1?width=300")).await,
        thumbnail
    );

    bench.set_groups(&route, &["legal"]).await;
    let outsider = bench.installation.token("writer", &["claims"]);
    for rest in [
        "pages",
        "pages/1?width=300",
        "pages/2/words",
        "message",
        "notes",
        "shares",
    ] {
        expect(
            404,
            bench
                .server
                .request_as(&outsider, "GET", &format!("{route}/{rest}")),
        )
        .await;
    }

    bench.installation.run(&["index", "wait"]);
    let objects = || bench.installation.json(&["gc", "--dry-run"])[0]["objects_seen"].clone();
    // The file, its text, three images and one page's words.
    eventually("the pages are kept", || objects() == 6);
    bench.purge(&route).await;
    assert_eq!(objects(), 0);
}

#[tokio::test]
async fn pages_obey_groups_and_the_audit_and_go_with_a_purge() {
    pages_obey_groups_audit_and_purge(&Workbench::new()).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn pages_behave_alike_on_the_remote_stores() {
    for bench in Workbench::on_each_remote_store() {
        pages_obey_groups_audit_and_purge(&bench).await;
    }
}

#[tokio::test]
async fn gc_keeps_the_pages_of_a_document_and_a_backup_does_without_them() {
    let bench = Workbench::new();
    let route = bench.put("a.pdf", pdf_of(&["One"])).await;
    bench.bytes(&format!("{route}/pages/1")).await;
    let is_page = |file: &std::path::PathBuf| file.ends_with("1-1200.jpg");
    eventually("the page is kept", || {
        bench.installation.content_files().iter().any(is_page)
    });
    bench.installation.run(&["index", "wait"]);
    for file in bench.installation.content_files() {
        std::fs::File::open(file)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    assert_eq!(bench.installation.json(&["gc"])[0]["unreferenced"], 0);
    bench.installation.run(&["check"]);

    let copy = Installation::new();
    let backup = copy.path("backup");
    bench
        .installation
        .run(&["backup", backup.to_str().unwrap()]);
    copy.run(&["restore", "backup"]);
    assert!(!copy.content_files().iter().any(is_page));
    Workbench::on(copy).bytes(&format!("{route}/pages/1")).await;
}
