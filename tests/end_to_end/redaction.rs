//! What is redacted from a bundle, or left out of it, is gone.

use serde_json::json;

use crate::{
    bundles::{OCR, bookmarks, make},
    installation::*,
    samples::{self, Pdf, lines, stream},
    workbench::*,
};

/// Every object and stream of the file, and the text as a reader gets it.
const ALL_TEXT: &str = "qpdf --check file; qpdf --qdf --object-streams=disable --decode-level=generalized file -; qpdf --json file; pdfinfo -meta file; pdftotext file -";

#[tokio::test]
#[ignore = "needs qpdf"]
async fn redacted_words_leave_no_trace_wherever_the_source_had_them() {
    let bench = Workbench::new();
    let typed = Pdf {
        pages: vec![
            lines("Witness MARIGOLD saw the roof\nand wrote to jmarigold@example.com"),
            lines("Later Mari-\ngold left") + "BT 3 Tr /F 9 Tf 30 20 Td (Marigold) Tj ET",
        ],
        objects: vec![
            stream("/Type/Metadata/Subtype/XML", b"<title>Marigold</title>"),
            b"<</Title(Marigold)>>".to_vec(),
        ],
        catalogue: "/Metadata 3 0 R",
        trailer: "/Info 4 0 R",
        page: "/Annots[<</Subtype/Text/Rect[500 10 520 30]/Contents(Ask Marigold)>>]",
        ..Pdf::default()
    };
    let sources = [
        ("Marigold statement.pdf", typed.bytes()),
        ("scan.pdf", samples::scanned_pdf("Signed by Marigold today")),
        (
            "outlines.pdf",
            samples::outlined_pdf("Printed for Marigold again"),
        ),
        ("photo.jpg", samples::picture("Door of Marigold house")),
    ];
    let mut items = Vec::new();
    for (name, content) in sources {
        items.push(json!({"id": id_in(&bench.put(name, content).await), "redact": ["Marigold"]}));
    }
    items.push(json!({"id": id_in(&bench.put("proof.tif", PROOF_OF_LOSS).await), "pages": "1", "redact": ["4417 2290 8853", "Zebra"]}));
    let (route, bundle) = make(&bench, json!({"name": "Redacted", "items": items})).await;
    assert_eq!(bundle["not_found"], json!(["Zebra"]));

    let texts = [
        bench.inspect(&route, OCR).await,
        bench.inspect(&route, ALL_TEXT).await,
        bench.page_texts(&route).await.concat(),
    ];
    assert!(texts[0].contains("Bank account") && texts[0].contains("Witness"));
    for kept in [
        "Witness",
        "Later",
        "left",
        "Signed by",
        "Printed for",
        "house",
        "Bank account",
    ] {
        assert!(texts[2].contains(kept), "{kept}: {}", texts[2]);
    }
    assert_eq!(
        bench.installation.search("witness"),
        ["Marigold statement.pdf", "Redacted.pdf"]
    );
    assert_eq!(
        bench
            .installation
            .search("name:Redacted.pdf (marigold OR mari OR 2290)"),
        [""; 0]
    );
    let records = [
        bench.server.get(&route).await,
        bench.server.get("/v1/events").await,
    ]
    .map(|it| it.to_string());
    for text in texts.iter().chain(&records) {
        for gone in ["marigold", "mari-", "gold left", "-2290-", "zebra"] {
            assert!(!text.to_lowercase().contains(gone), "{gone}");
        }
    }
    assert_eq!(
        bookmarks(&bench, &route).await[0],
        json!(["… statement.pdf", 1])
    );
}

#[tokio::test]
#[ignore = "needs qpdf"]
async fn a_box_takes_the_words_under_it_and_a_page_that_is_left_out_takes_its_picture() {
    let bench = Workbench::new();
    let mut file = samples::scan("Secret picture\nOpen picture", "");
    file.pages
        .extend([lines("Secret line\nOpen line"), lines("Plain page")]);
    let source = bench.put("a.pdf", file.bytes()).await;
    let id = id_in(&source);

    let over_first_line = |page: u32| json!({"page": page, "area": {"x": 0.0, "y": 0.35, "width": 0.5, "height": 0.18}});
    let item = json!({"id": id, "boxes": [over_first_line(1), over_first_line(2)]});
    let (route, bundle) = make(&bench, json!({"name": "Boxed", "items": [item]})).await;
    assert_eq!(bundle["sources"][0]["redacted"], true);
    assert_eq!(
        bench.page_texts(&route).await,
        ["Open picture", "Open line", "Plain page"]
    );
    let pictures =
        "pdfimages -png file image; for image in image*; do tesseract $image - 2>/dev/null; done";
    for command in [OCR, ALL_TEXT, pictures] {
        let found = bench.inspect(&route, command).await;
        assert!(
            !found.contains("Secret") && found.contains("Open"),
            "{command}"
        );
    }
    assert_eq!(
        bench
            .inspect(&route, ALL_TEXT)
            .await
            .matches("/Subtype /Image")
            .count(),
        3
    );

    let items =
        json!([{"id": id, "pages": "2", "boxes": [over_first_line(2)]}, {"id": id, "pages": "3"}]);
    let (route, _) = make(&bench, json!({"name": "Twice", "items": items})).await;
    assert_eq!(bench.page_texts(&route).await, ["Open line", "Plain page"]);
    let all = bench.inspect(&route, ALL_TEXT).await;
    assert_eq!(
        all.matches("/Subtype /Image").count(),
        2,
        "neither page is a copy"
    );

    // All three pages list that picture among their resources.
    let (route, _) = make(
        &bench,
        json!({"name": "Last", "items": [{"id": id, "pages": "3"}]}),
    )
    .await;
    let all = bench.inspect(&route, ALL_TEXT).await;
    assert!(
        all.contains("(Plain page)") && !all.contains("/Image") && !all.contains("Secret"),
        "{all}"
    );
}

#[tokio::test]
#[ignore = "needs qpdf"]
async fn what_was_cropped_off_a_page_stays_out_of_a_bundle() {
    let bench = Workbench::new();
    let cropped = Pdf {
        page: "/CropBox[0 0 600 92]",
        ..samples::pdf_drawing(&lines("Secret line\nOpen line").replace("30 TL", "60 TL"))
    };
    let source = bench.put("a.pdf", cropped.bytes()).await;
    let (route, _) = make(
        &bench,
        json!({"name": "Half", "items": [{"id": id_in(&source)}]}),
    )
    .await;
    assert_eq!(bench.page_texts(&route).await, ["Open line"]);
    assert!(!bench.inspect(&route, ALL_TEXT).await.contains("Secret"));
}

#[tokio::test]
async fn a_redacted_page_that_lies_on_its_side_is_still_read_in_order() {
    let bench = Workbench::new();
    for page in ["/Rotate 90", "/Rotate 180", "/Rotate 270"] {
        let turned = Pdf {
            page,
            ..samples::pdf_drawing(&lines("The roof was open"))
        };
        let source = bench.put("a.pdf", turned.bytes()).await;
        let corner =
            json!({"page": 1, "area": {"x": 0.0, "y": 0.0, "width": 0.01, "height": 0.01}});
        let item = json!({"id": id_in(&source), "boxes": [corner]});
        let (route, _) = make(&bench, json!({"name": "Turned", "items": [item]})).await;
        assert_eq!(
            bench.inspect(&route, "pdftotext file -").await.trim(),
            "The roof was open",
            "{page}"
        );
    }
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_phrase_is_found_in_a_line_that_is_read_from_the_right() {
    let bench = Workbench::on(Installation::configured("[filters]\nocr = false"));
    let source = bench
        .put("a.txt", "שלום בית גדול היום\n\nسلام على البيت الكبير")
        .await;
    let phrases = ["בית גדול", "سَلام على"];
    let item = json!({"id": id_in(&source), "redact": phrases});
    let (route, bundle) = make(&bench, json!({"name": "Right", "items": [item]})).await;
    assert_eq!(bundle["not_found"], json!([]));
    let text = bench.inspect(&route, "pdftotext file -").await;
    assert!(
        text.contains("שלום") && !text.contains("גדול") && !text.contains("على"),
        "{text}"
    );
}
