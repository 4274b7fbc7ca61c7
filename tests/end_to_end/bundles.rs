//! Making bundles: their order, their numbers, who sees them, and what is refused.

use serde_json::{Value, json};

use crate::{
    installation::*,
    samples::{self, Pdf, lines, stream},
    workbench::*,
};

const BUNDLES: &str = "/v1/cases/X/bundles";
pub const OCR: &str =
    "pdftoppm -r 200 -gray file page; for page in page*; do tesseract $page - 2>/dev/null; done";

pub async fn make(bench: &Workbench, request: Value) -> (String, Value) {
    let bundle = bench.send(201, "POST", BUNDLES, request).await;
    (route_of(&bundle), bundle)
}

pub async fn bookmarks(bench: &Workbench, route: &str) -> Value {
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
