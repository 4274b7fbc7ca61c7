//! Finding cases, and documents by their cases, alike on every engine and with none.

use casestore_test_support as support;
use serde_json::Value;

use crate::{browser::*, cluster, installation::*};

const CASES: &str = "case,title,status,created_at,groups,policy,adjuster,reserve,Loss date
CLM-2024-0001,Hail damage at Müller GmbH,open,2024-03-01,,P-123,lee,1200,2024-02-27
CLM-2024-0002,Burst pipe,closed,2024-01-05,,P-123,kim,90,2024-01-02
MAT-2023-017,Smith v Acme,open,2023-06-01,legal,P-777,lee,50000,
VEN-00418,Roofing services,open,2022-09-09,,,,,
2024/CV/17,Appeal,closed,2024-08-08,,,kim,7,
";

fn fill(installation: &Installation) {
    installation.write("cases.csv", CASES);
    installation.run(&["import", "--cases", "cases.csv"]);
    installation.write(
        "documents.csv",
        "case,name\nCLM-2024-0001,roof\nCLM-2024-0002,pipe\nMAT-2023-017,brief\nVEN-00418,terms\n",
    );
    installation.run(&["import", "documents.csv"]);
}

fn in_order(rows: &[Value]) -> Vec<&str> {
    rows.iter()
        .map(|row| row["case"].as_str().unwrap())
        .collect()
}

async fn cases_are_found(installation: &Installation, has_index: bool) {
    let server = installation.serve();
    fill(installation);
    let outsider = installation.token("reader", &["claims"]);
    if has_index {
        installation.run(&["index", "wait"]);
    }
    for (query, expected) in [
        ("2023-017", &["MAT-2023-017"][..]),
        ("MAT 2023 017", &["MAT-2023-017"]),
        ("mat2023", &["MAT-2023-017"]),
        ("00418", &["VEN-00418"]),
        ("418", &["VEN-00418"]),
        ("CV/17", &["2024/CV/17"]),
        ("cv-17", &["2024/CV/17"]),
        ("müller", &["CLM-2024-0001"]),
        ("title:hail", &["CLM-2024-0001"]),
        (
            "status:open adjuster:lee",
            &["CLM-2024-0001", "MAT-2023-017"],
        ),
        ("@case.policy:P-123 -status:open", &["CLM-2024-0002"]),
        ("reserve:>100 created_at:2024", &["CLM-2024-0001"]),
        ("attr.\"Loss date\":2024-01", &["CLM-2024-0002"]),
        ("@groups:legal", &["MAT-2023-017"]),
        ("brief", &[]),
    ] {
        assert_eq!(
            field(&installation.json(&["ls", "--query", query]), "case"),
            expected,
            "{query}"
        );
    }
    let sorted = installation.json(&["ls", "--sort=-reserve", "--prefix", "clm"]);
    assert_eq!(in_order(&sorted), ["CLM-2024-0001", "CLM-2024-0002"]);
    assert_eq!(sorted[0]["attributes"]["policy"], "P-123");

    for (parameters, expected) in [
        (
            "q=*",
            ["2024/CV/17", "CLM-2024-0001", "CLM-2024-0002", "VEN-00418"],
        ),
        (
            "sort=title",
            ["2024/CV/17", "CLM-2024-0002", "CLM-2024-0001", "VEN-00418"],
        ),
        (
            "sort=-created_at",
            ["2024/CV/17", "CLM-2024-0001", "CLM-2024-0002", "VEN-00418"],
        ),
    ] {
        let mut cases = Vec::new();
        let mut cursor = String::new();
        loop {
            let path = format!("/v1/cases?{parameters}&limit=3&cursor={cursor}");
            let page = expect(200, server.request_as(&outsider, "GET", &path)).await;
            assert_eq!(page["total"].as_u64(), has_index.then_some(4), "{page}");
            assert!(page["warnings"].is_null(), "{page}");
            cases.extend(page["cases"].as_array().unwrap().clone());
            match page["next"].as_str() {
                Some(next) => cursor = next.to_owned(),
                None => break,
            }
        }
        assert_eq!(in_order(&cases), expected, "{parameters}");
    }
    if has_index {
        documents_are_found_by_their_cases(installation, &server, &outsider).await;
    }
}

async fn documents_are_found_by_their_cases(
    installation: &Installation,
    server: &Server,
    outsider: &str,
) {
    assert_eq!(installation.search("*").len(), 4);
    assert_eq!(installation.search("@case.policy:P-123"), ["pipe", "roof"]);
    assert_eq!(
        installation.search("@case.title:hail @case.status:open"),
        ["roof"]
    );
    assert_eq!(installation.search("@case.\"loss date\":2024-01"), ["pipe"]);
    let found = expect(
        200,
        server.request_as(
            outsider,
            "GET",
            "/v1/search?facet=@case.policy&sort=-@case.reserve",
        ),
    )
    .await;
    assert_eq!(
        found["facets"]["@case.policy"],
        serde_json::json!([{"value": "P-123", "count": 2}])
    );
    assert_eq!(found["hits"][0]["name"], "roof");

    installation.run(&[
        "case",
        "edit",
        "VEN-00418",
        "--attr",
        "policy=P-123",
        "--retain-until",
        "2099-01-01",
    ]);
    installation.run(&[
        "hold",
        "place",
        "CLM-2024-0002",
        "--reason",
        "subpoena",
        "--name",
        "Smith",
    ]);
    let id = installation.put("CLM-2024-0001", "scan.txt", "x", &["--group", "medical"]);
    installation.run(&["version", "checkout", "CLM-2024-0001", &id]);
    assert_eq!(
        installation.search("@case.policy:P-123 -@groups:*"),
        ["pipe", "roof", "terms"]
    );
    assert_eq!(
        installation.search("@groups:(legal OR medical)"),
        ["brief", "scan.txt"]
    );
    assert_eq!(installation.search("@hold:smith @hold:subpoena"), ["pipe"]);
    assert_eq!(installation.search("@retain_until:>2098"), ["terms"]);
    assert_eq!(installation.search("@checked_out_by:*"), ["scan.txt"]);
    assert_eq!(
        field(
            &installation.json(&["ls", "CLM-2024-0002", "--query", "@hold:*"]),
            "name"
        ),
        ["pipe"]
    );

    installation.run(&["export", "--query", "@case.adjuster:kim", "out"]);
    let manifest = std::fs::read_to_string(installation.path("out/manifest.csv")).unwrap();
    assert!(
        manifest.lines().count() == 2 && manifest.contains("pipe"),
        "{manifest}"
    );
    installation.run(&["index", "rebuild"]);
    assert_eq!(
        field(
            &installation.json(&["ls", "--query", "@hold:smith"]),
            "case"
        ),
        ["CLM-2024-0002"]
    );
    installation.run(&["index", "verify"]);
}

#[tokio::test]
async fn cases_are_found_on_tantivy() {
    cases_are_found(&Installation::new(), true).await;
}

#[tokio::test]
async fn cases_are_found_with_search_turned_off() {
    cases_are_found(&Installation::configured("[search]\nkind = 'none'"), false).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn cases_are_found_on_dynamodb_and_opensearch() {
    cases_are_found(&cluster::initialised(&cluster::direct()), true).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn cases_are_found_on_solr() {
    let config = cluster::search_only("solr", &support::solr());
    cases_are_found(
        &cluster::initialised(&(config + "username = 'testtest'\npassword = 'testtest'\n")),
        true,
    )
    .await;
}

#[tokio::test]
async fn cases_are_found_while_the_engine_is_down() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let installation = Installation::configured(&cluster::search_only(
        "solr",
        &format!("http://{closed}/solr"),
    ));
    let server = installation.serve();
    installation.write("cases.csv", CASES);
    installation.run(&["import", "--cases", "cases.csv"]);

    let output = installation.output(&["ls", "--query", "smith"]);
    assert!(
        text(&output.stdout).contains("MAT-2023-017")
            && text(&output.stderr).contains("read one by one"),
        "{output:?}"
    );
    let mut browser = Browser::signed_in(&server, &server.token).await;
    assert!(
        browser
            .page("/case-search?q=2023-017")
            .await
            .contains("Smith v Acme")
    );
}

#[tokio::test]
async fn the_box_shows_cases_above_documents_and_the_home_page_filters_them() {
    let installation = Installation::new();
    let server = installation.serve();
    fill(&installation);
    installation.put("VEN-00418", "hailstorm.txt", "hail", &[]);
    installation.run(&["index", "wait"]);
    let mut browser = Browser::signed_in(&server, &installation.token("reader", &[])).await;

    let page = browser.page("/search?q=hail").await;
    assert!(page.find("Hail damage").unwrap() < page.find("hailstorm.txt").unwrap());
    assert!(browser.page("/search?q=CV+17").await.contains("Appeal"));
    assert!(
        browser
            .page("/suggestions?q=burst+pi")
            .await
            .contains("CLM-2024-0002")
    );
    for path in [
        "/search?q=2023-017",
        "/suggestions?q=smith",
        "/case-search?q=smith",
        "/",
    ] {
        assert!(!browser.page(path).await.contains("Acme"), "{path}");
    }
    let page = browser
        .page("/case-search?q=adjuster:kim&status=closed&sort=-title")
        .await;
    assert!(
        page.contains("2 cases") && page.find("Burst pipe").unwrap() < page.find("Appeal").unwrap()
    );
}
