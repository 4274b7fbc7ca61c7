//! Notes on documents.

use futures::future::join_all;
use serde_json::json;

use crate::{installation::*, workbench::*};

async fn notes_from_first_to_last(bench: &Workbench) {
    let installation = &bench.installation;
    let content = pdf_of(&["One", "Two"]);
    let route = bench.put("a.pdf", content.clone()).await;
    let notes = format!("{route}/notes");
    let area = json!({"x": 0.25, "y": 0.5, "width": 0.5, "height": 0.25});
    let note = bench
        .send(
            201,
            "POST",
            &notes,
            json!({"text": "Ask about subrogation", "page": 2, "area": area}),
        )
        .await;
    assert_eq!(
        json!([note["created_by"], note["version"], note["area"]]),
        json!(["admin", 1, area])
    );
    let at_once = (0..4).map(|number| {
        bench.send(
            201,
            "POST",
            &notes,
            json!({"text": format!("Remark {number}")}),
        )
    });
    join_all(at_once).await;
    assert_eq!(
        bench.server.get(&notes).await["notes"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    assert_eq!(bench.server.get(&route).await["revision"], 1);
    assert_eq!(bench.bytes(&format!("{route}/content")).await, content);

    assert_eq!(installation.search("subrogation two"), ["a.pdf"]);
    assert_eq!(installation.search("note"), [""; 0]);
    let hit = installation.json(&["search", "subrogation"]).remove(0);
    assert!(
        hit["snippet"]
            .as_str()
            .unwrap()
            .contains("✎ Ask about <mark>subrogation</mark>"),
        "{hit}"
    );
    installation.run(&["index", "rebuild", "default"]);
    assert_eq!(installation.search("subrogation"), ["a.pdf"]);

    let copy = Installation::new();
    installation.run(&["backup", copy.path("backup").to_str().unwrap()]);
    copy.run(&["restore", "backup"]);
    assert_eq!(copy.search("subrogation"), ["a.pdf"]);
    copy.run(&["events", "verify"]);

    bench
        .send(
            204,
            "DELETE",
            &format!("{notes}/{}", note["id"].as_str().unwrap()),
            json!({}),
        )
        .await;
    assert_eq!(installation.search("subrogation"), [""; 0]);
    let actions = bench.actions(&route).await;
    let count = |action: &str| actions.iter().filter(|it| *it == action).count();
    assert_eq!([count("note_added"), count("note_removed")], [5, 1]);
    // Programs from before notes would fail on those actions.
    for trail in [format!("{route}/audit"), "/v1/cases/X/audit".to_owned()] {
        assert!(!bench.server.get(&trail).await.to_string().contains("note_"));
    }

    let backed_up = async || text(&bench.bytes("/v1/backup/records").await);
    assert!(backed_up().await.contains("Remark"));
    bench.purge(&route).await;
    assert!(!backed_up().await.contains("Remark"));
    installation.run(&["events", "verify"]);
    installation.run(&["check"]);
}

#[tokio::test]
async fn notes_are_searched_audited_backed_up_and_purged_and_change_no_file() {
    notes_from_first_to_last(&Workbench::new()).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn notes_behave_alike_on_the_remote_stores() {
    for bench in Workbench::on_each_remote_store() {
        notes_from_first_to_last(&bench).await;
    }
}

#[tokio::test]
async fn a_note_stays_through_a_move_and_a_new_version_and_a_bulk_hold_finds_it() {
    let bench = Workbench::new();
    let installation = &bench.installation;
    let route = bench.put("a.txt", "One").await;
    bench
        .send(
            201,
            "POST",
            &format!("{route}/notes"),
            json!({"text": "Suspected fraud"}),
        )
        .await;
    bench.add_version(&route, "Two").await;
    installation.run(&["case", "create", "Y"]);
    installation.run(&["mv", "X", id_in(&route), "Y"]);
    assert_eq!(installation.search("fraud case:Y two"), ["a.txt"]);
    assert_eq!(
        installation
            .run(&["text", "get", "Y", id_in(&route)])
            .trim(),
        "Two"
    );

    installation.run(&["bulk", "hold", "--query", "fraud", "--reason", "Inquiry"]);
    let note = bench.server.get(&format!("{route}/notes")).await["notes"][0].clone();
    assert_eq!(note["version"], 1);
    let removal = format!("{route}/notes/{}", note["id"].as_str().unwrap());
    assert!(
        bench
            .refusal(409, "DELETE", &removal, json!({}))
            .await
            .contains("legal hold")
    );
}

#[tokio::test]
async fn a_note_needs_a_writer_words_and_a_place_that_exists_and_is_its_authors() {
    let bench = Workbench::new();
    let notes = format!("{}/notes", bench.put("a.pdf", pdf_of(&["One"])).await);
    let area = json!({"x": 0.5, "y": 0.5, "width": 0.25, "height": 0.25});
    for (body, cause) in [
        (json!({"text": " \n"}), "empty"),
        (json!({"text": "a".repeat(20_000)}), "limit"),
        (json!({"text": "a", "page": 2}), "no page 2"),
        (json!({"text": "a", "version": 2}), "no version 2"),
        (json!({"text": "a", "area": area}), "no page"),
    ] {
        let detail = bench.refusal(400, "POST", &notes, body).await;
        assert!(detail.contains(cause), "{detail}");
    }
    let note = bench.send(201, "POST", &notes, json!({"text": "a"})).await;
    let [reader, writer] = ["reader", "writer"].map(|role| bench.installation.token(role, &[]));
    expect(
        403,
        bench
            .server
            .request_as(&reader, "POST", &notes)
            .json(&json!({"text": "a"})),
    )
    .await;
    expect(
        403,
        bench.server.request_as(
            &writer,
            "DELETE",
            &format!("{notes}/{}", note["id"].as_str().unwrap()),
        ),
    )
    .await;
}
