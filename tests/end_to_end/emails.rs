//! Emails taken apart, and their attachments.

use serde_json::json;

use crate::{samples, workbench::*};

#[tokio::test]
async fn an_email_is_taken_apart_and_its_body_is_made_safe() {
    let bench = Workbench::new();
    let html = r#"<p onclick="a()" style="color:red;background:url(http://127.0.0.1:9/a)">Dear <b>desk</b><script>b()</script>
        <img src="http://127.0.0.1:9/b"><a href="javascript:c()">x</a><a href="data:text/html,d">y</a><form><input></form><a href="https://example.com/">z</a>"#;
    let route = bench
        .put(
            "a.eml",
            samples::message(
                "From: a@example.com\nSubject: Hi",
                "text/html",
                html.as_bytes(),
            ),
        )
        .await;
    let body = bench.server.get(&format!("{route}/message")).await["html"].to_string();
    for kept in ["<b>desk</b>", "color:red", "https://example.com/"] {
        assert!(body.contains(kept), "{kept}: {body}");
    }
    for gone in ["onclick", "script", "127.0.0.1", "data:", "<form", "<input"] {
        assert!(!body.contains(gone), "{gone}: {body}");
    }

    let route = bench
        .put(
            "a.msg",
            samples::msg(0x3FFD, 1252, b"Gr\xFC\xDFe", b"The roof"),
        )
        .await;
    let message = bench.server.get(&format!("{route}/message")).await;
    assert_eq!(
        [&message["subject"], &message["text"]],
        ["Grüße", "The roof"]
    );
}

#[tokio::test]
async fn an_attachment_opens_and_is_filed_once_with_the_groups_of_its_email() {
    let bench = Workbench::new();
    let attached = pdf_of(&["One", "Two"]);
    let route = bench
        .put("a.eml", samples::email("The estimate", &attached))
        .await;
    bench.set_groups(&route, &["legal"]).await;
    let message = bench.server.get(&format!("{route}/message")).await;
    assert_eq!(message["from"], json!(["Claims Desk <claims@example.com>"]));
    assert_eq!(message["cc"], json!(["audit@example.org"]));
    assert_eq!(message["text"].as_str().unwrap().trim(), "Grüße aus Köln");
    assert_eq!(
        message["attachments"],
        json!([{"name": "enclosed.bin", "size": attached.len()}])
    );

    let attachment = format!("{route}/attachments/1");
    assert_eq!(bench.bytes(&attachment).await, attached);
    assert_eq!(
        bench
            .server
            .get(&format!("{route}/pages?attachment=1"))
            .await["count"],
        2
    );
    bench
        .refusal(404, "GET", &format!("{route}/attachments/2"), json!({}))
        .await;

    let filed = bench.send(201, "POST", &attachment, json!({})).await;
    assert_eq!(filed["groups"], json!(["legal"]));
    assert_eq!(
        filed["sources"],
        json!([{"id": id_in(&route), "version": 1, "attachment": 1}])
    );
    assert_eq!(
        bench.bytes(&format!("{}/content", route_of(&filed))).await,
        attached
    );
    assert_eq!(
        bench.send(200, "POST", &attachment, json!({})).await["id"],
        filed["id"]
    );
    bench.purge(&route_of(&filed)).await;
    let again = bench.send(201, "POST", &attachment, json!({})).await;
    assert_ne!(again["id"], filed["id"]);
    bench.installation.run(&["case", "create", "Y"]);
    bench
        .installation
        .run(&["mv", "X", id_in(&route_of(&again)), "Y"]);
    assert_eq!(
        bench.send(201, "POST", &attachment, json!({})).await["case"],
        "X"
    );
}
