//! Bundles, and that what is redacted from them is gone.

use serde_json::{Value, json};

use crate::{
    installation::*,
    samples::{self, Pdf, lines, stream},
    workbench::*,
};

const BUNDLES: &str = "/v1/cases/X/bundles";
const OCR: &str =
    "pdftoppm -r 200 -gray file page; for page in page*; do tesseract $page - 2>/dev/null; done";
/// Every object and stream of the file, and the text as a reader gets it.
const ALL_TEXT: &str = "qpdf --check file; qpdf --qdf --object-streams=disable --decode-level=generalized file -; qpdf --json file; pdfinfo -meta file; pdftotext file -";

async fn make(bench: &Workbench, request: Value) -> (String, Value) {
    let bundle = bench.send(201, "POST", BUNDLES, request).await;
    (route_of(&bundle), bundle)
}

async fn bookmarks(bench: &Workbench, route: &str) -> Value {
    let json: Value = serde_json::from_str(
        &bench
            .inspect(route, "qpdf --json --json-key=outlines file")
            .await,
    )
    .unwrap();
    let outlines = json["outlines"].as_array().unwrap().iter();
    outlines
        .map(|item| json!([item["title"], item["destpageposfrom1"]]))
        .collect()
}

#[tokio::test]
#[ignore = "needs LibreOffice and qpdf"]
async fn a_bundle_is_one_searchable_pdf_in_order_with_bookmarks_and_numbers() {
    let bench = Workbench::new();
    let letter = bench
        .put(
            "Brief für Köln.pdf",
            pdf_of(&["Claim one", "Claim two", "Claim three"]),
        )
        .await;
    let photo = bench
        .put("photo.jpg", samples::picture("Cracked skylight"))
        .await;
    let note = bench.put("note.txt", "Grüße <b> Привет").await;
    let email = bench
        .put("a.eml", samples::email("The estimate", b"x"))
        .await;
    let items = json!([
        {"id": id_in(&letter), "pages": "3, 1"},
        {"id": id_in(&photo), "bookmark": "Exhibit B"},
        {"id": id_in(&note)},
        {"id": id_in(&email)},
    ]);
    let (route, bundle) = make(
        &bench,
        json!({"name": "For counsel", "items": items, "stamp": "A(B", "first_number": 9}),
    )
    .await;

    assert_eq!(bundle["name"], "For counsel.pdf");
    assert_eq!(
        bundle["sources"][0],
        json!({"id": id_in(&letter), "version": 1, "pages": "3,1"})
    );
    let pages = bench.page_texts(&route).await;
    let expected = [
        "Claim three A(B000009",
        "Claim one A(B000010",
        "Cracked skylight A(B000011",
        "Grüße <b> Привет A(B000012",
    ];
    assert_eq!(pages[..4], expected);
    assert!(
        pages[4].contains("Subject: The estimate") && pages[4].contains("Grüße aus Köln"),
        "{pages:?}"
    );
    let expected = json!([
        ["Brief für Köln.pdf", 1],
        ["Exhibit B", 3],
        ["note.txt", 4],
        ["a.eml", 5]
    ]);
    assert_eq!(bookmarks(&bench, &route).await, expected);
    bench.inspect(&route, "qpdf --check file").await;
    assert_eq!(
        bench.installation.search("\"claim three\""),
        ["Brief für Köln.pdf", "For counsel.pdf"]
    );
}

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

#[tokio::test]
async fn a_bundle_says_that_it_has_only_the_pages_of_an_xfa_form_and_no_version_loses_the_form() {
    let bench = Workbench::new();
    let form = Pdf {
        catalogue: "/AcroForm<</Fields[]/XFA[]>>",
        ..samples::pdf_drawing(&lines("Please wait"))
    };
    let source = bench.put("form.pdf", form.bytes()).await;
    let (_, bundle) = make(
        &bench,
        json!({"name": "Form", "items": [{"id": id_in(&source)}]}),
    )
    .await;
    let warning = bundle["warnings"][0].as_str().unwrap();
    assert!(warning.starts_with("form.pdf holds attached files or an XFA form"));

    let turned = json!({"items": [{"pages": "1", "rotate": 90}]});
    let detail = bench
        .refusal(409, "PUT", &format!("{source}/pages"), turned)
        .await;
    assert!(detail.contains("a new version would lose"), "{detail}");
}

#[tokio::test]
async fn a_forms_fields_show_in_a_bundle_and_any_script_is_searchable() {
    let bench = Workbench::new();
    let font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>";
    let form = Pdf {
        objects: vec![stream(
            &format!("/Subtype/Form/BBox[0 0 600 200]/Resources<</Font<</F {font}>>>>"),
            lines(r"Gr\374\337e aus K\366ln").as_bytes(),
        )],
        page: "/Annots[<</Subtype/FreeText/F 4/DA()/Rect[0 0 600 200]/AP<</N 3 0 R>>>>]",
        ..samples::pdf_drawing("")
    };
    let source = bench.put("form.pdf", form.bytes()).await;
    let (route, _) = make(
        &bench,
        json!({"name": "Filled", "items": [{"id": id_in(&source)}]}),
    )
    .await;
    assert_eq!(bench.page_texts(&route).await, ["Grüße aus Köln"]);
    assert!(bench.inspect(&route, OCR).await.contains("aus"));
}

#[tokio::test]
async fn without_ocr_words_are_not_redacted_from_a_scan_and_the_bundle_says_what_is_unsearchable() {
    let bench = Workbench::on(Installation::configured("[filters]\nocr = false"));
    let source = bench
        .put("scan.pdf", samples::scanned_pdf("Marigold"))
        .await;
    let items = json!([{"id": id_in(&source)}]);
    let detail = bench
        .refusal(
            409,
            "POST",
            BUNDLES,
            json!({"name": "a", "items": items, "redact": ["Marigold"]}),
        )
        .await;
    assert!(detail.contains("scan.pdf: page 1 is a scan"), "{detail}");
    let (_, bundle) = make(&bench, json!({"name": "a", "items": items})).await;
    assert!(bundle["warnings"][0].as_str().unwrap().contains("no OCR"));
}

#[tokio::test]
async fn a_bundle_is_no_more_visible_than_any_source_and_outlives_them() {
    let bench = Workbench::new();
    let mut ids = Vec::new();
    for groups in [
        &[][..],
        &["claims", "legal"],
        &["legal", "fraud"],
        &["medical"],
    ] {
        let route = bench.put("a.pdf", pdf_of(&["One"])).await;
        bench.set_groups(&route, groups).await;
        ids.push(id_in(&route).to_owned());
    }
    let elsewhere = bench.installation.put("Y", "a.pdf", pdf_of(&["One"]), &[]);
    let of = |ids: &[&String]| json!({"name": "a", "items": ids.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()});

    let (route, bundle) = make(&bench, of(&[&ids[0], &ids[1], &ids[2]])).await;
    assert_eq!(bundle["groups"], json!(["legal"]));
    assert!(
        bench
            .refusal(409, "POST", BUNDLES, of(&[&ids[1], &ids[3]]))
            .await
            .contains("in common")
    );
    bench.refusal(404, "POST", BUNDLES, of(&[&elsewhere])).await;
    for (role, status) in [("writer", 404), ("reader", 403)] {
        let token = bench.installation.token(role, &["claims"]);
        expect(
            status,
            bench
                .server
                .request_as(&token, "POST", BUNDLES)
                .json(&of(&[&ids[2]])),
        )
        .await;
    }

    bench
        .purge(&format!("/v1/cases/X/documents/{}", ids[0]))
        .await;
    assert_eq!(bench.page_texts(&route).await, ["One"; 3]);
    bench.installation.run(&["events", "verify"]);
}

#[tokio::test]
async fn a_request_that_cannot_be_met_is_refused_by_name_and_stores_nothing() {
    let bench = Workbench::new();
    let source = bench.put("a.pdf", pdf_of(&["One", "Two"])).await;
    let locked = bench.put("locked.pdf", samples::locked_pdf()).await;
    let id = id_in(&source);
    let area = |x: f32| json!({"x": x, "y": 0, "width": 0.5, "height": 0.5});
    for (status, request, cause) in [
        (400, json!({"name": "a", "items": []}), "0 documents"),
        (
            400,
            json!({"name": " ", "items": [{"id": id}]}),
            "name is empty",
        ),
        (
            400,
            json!({"name": "a", "items": [{"id": id, "pages": "1-3"}]}),
            "no page 3",
        ),
        (
            400,
            json!({"name": "a", "items": [{"id": id, "redcat": ["One"]}]}),
            "redcat",
        ),
        (
            400,
            json!({"name": "a", "items": [{"id": id, "redact": ["--"]}]}),
            "cannot be redacted",
        ),
        (
            400,
            json!({"name": "About one", "items": [{"id": id, "redact": ["One"]}]}),
            "name holds words",
        ),
        (
            400,
            json!({"name": "a", "items": [{"id": id}], "stamp": "Ü"}),
            "stamp",
        ),
        (
            400,
            json!({"name": "a", "items": [{"id": id, "boxes": [{"page": 1, "area": area(0.9)}]}]}),
            "leaves the page",
        ),
        (
            400,
            json!({"name": "a", "items": [{"id": id, "pages": "1", "boxes": [{"page": 2, "area": area(0.0)}]}]}),
            "not in the bundle",
        ),
        (
            413,
            json!({"name": "a", "items": [{"id": id, "pages": "1-2,".repeat(1000) + "1"}], "redact": ["One"]}),
            "2001 pages",
        ),
        (
            409,
            json!({"name": "a", "items": [{"id": id_in(&locked)}]}),
            "locked.pdf",
        ),
    ] {
        let detail = bench.refusal(status, "POST", BUNDLES, request).await;
        assert!(detail.contains(cause), "{detail}");
    }
    assert_eq!(bench.installation.json(&["ls", "X"]).len(), 2);
}

#[test]
fn the_command_makes_a_bundle_with_no_server_and_names_what_it_did_not_find() {
    let installation = Installation::new();
    let id = installation.put("X", "a.pdf", pdf_of(&["One", "Two secret"]), &[]);
    let output = installation.output(&[
        "bundle",
        "X",
        &format!("{id}:2"),
        "--name",
        "b",
        "--redact",
        "secret",
        "--redact",
        "zebra",
    ]);
    let notes = text(&output.stderr);
    assert!(
        output.status.success() && notes.contains("zebra") && !notes.contains("secret"),
        "{output:?}"
    );
    assert_eq!(installation.search("two -secret"), ["b.pdf"]);
}
