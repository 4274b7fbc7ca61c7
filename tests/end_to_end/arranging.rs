//! Pages arranged anew, and documents split.

use serde_json::json;

use crate::{installation::*, workbench::*};

#[tokio::test]
async fn pages_are_turned_reordered_and_dropped_as_a_new_version() {
    let bench = Workbench::new();
    let original = pdf_of(&["One", "Two", "Three"]);
    let route = bench.put("a.pdf", original.clone()).await;
    let pages = format!("{route}/pages");
    let arrangement = json!({"items": [{"pages": "3", "rotate": 90}, {"pages": "1"}]});
    for (status, body) in [
        (400, json!({"items": []})),
        (400, json!({"items": [{"pages": "4"}]})),
        (400, json!({"items": [{"pages": "1", "rotate": 45}]})),
    ] {
        bench.refusal(status, "PUT", &pages, body).await;
    }
    expect(
        412,
        bench
            .server
            .request("PUT", &pages)
            .header("if-match", "\"7\"")
            .json(&arrangement),
    )
    .await;

    assert_eq!(
        bench.send(200, "PUT", &pages, arrangement).await["version"],
        2
    );
    assert_eq!(bench.page_texts(&route).await, ["Three", "One"]);
    let sizes = json!([{"width": 200.0, "height": 600.0}, {"width": 600.0, "height": 200.0}]);
    assert_eq!(bench.server.get(&pages).await["sizes"], sizes);
    // From the middle of the left edge to the middle of the top.
    let area = &bench.server.get(&format!("{pages}/1/words")).await["words"][0]["area"];
    assert!(
        area["y"].as_f64() < Some(0.1) && area["x"].as_f64() > Some(0.4),
        "{area}"
    );
    assert_eq!(
        bench.bytes(&format!("{route}/content?version=1")).await,
        original
    );
}

#[tokio::test]
async fn a_scan_is_split_into_documents_that_keep_its_groups_and_are_found_by_their_own_words() {
    let bench = Workbench::new();
    let route = bench.put("proof.tif", PROOF_OF_LOSS).await;
    bench
        .send(
            200,
            "PATCH",
            &route,
            json!({"groups": ["legal"], "folder": "scans", "attributes": {"type": "scan"}}),
        )
        .await;
    let part = |name: &str, pages: &str| json!({"name": name, "items": [{"pages": pages}]});
    let split = format!("{route}/split");
    bench
        .refusal(
            400,
            "POST",
            &split,
            json!({"parts": [part("Good", "1"), part("Bad", "9")]}),
        )
        .await;
    assert_eq!(bench.installation.json(&["ls", "X"]).len(), 1);

    let made = bench
        .send(
            201,
            "POST",
            &split,
            json!({"parts": [part("Proof", "1-2"), part("Receipt", "3")]}),
        )
        .await;
    for (document, count) in made["documents"].as_array().unwrap().iter().zip([2, 1]) {
        assert_eq!(
            json!([
                document["groups"],
                document["folder"],
                document["attributes"]
            ]),
            json!([["legal"], "scans", {"type": "scan"}])
        );
        assert_eq!(
            bench
                .server
                .get(&format!("{}/pages", route_of(document)))
                .await["count"],
            count
        );
    }
    assert_eq!(
        bench.installation.search("bucket"),
        ["Receipt.pdf", "proof.tif"]
    );
}
