//! Large records, long lists and many changes. The benchmark has the times and the peaks of memory.

use std::{
    collections::HashSet,
    fs,
    io::{Cursor, Read},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use casestore_test_support::Proxy;
use futures::{StreamExt, future::join_all, stream};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::{browser::Browser, installation::*, overload::capped};

const PAGE_BYTES: usize = 4 << 20;

fn batch(case: &str, count: usize, attributes: impl Fn(usize) -> Value) -> String {
    let item = |number| json!({"case": case, "document": {"name": "large", "attributes": attributes(number)}});
    json!({"items": (0..count).map(item).collect::<Vec<_>>()}).to_string()
}

fn many_names(prefix: usize) -> Value {
    (0..8000)
        .map(|number| (format!("a{prefix}.{number}"), json!(1)))
        .collect::<Map<_, _>>()
        .into()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn search_goes_on_through_more_moves_than_there_can_be_pending_access_changes() {
    let installation = Installation::new();
    let server = capped(&installation);
    let reader = installation.token("reader", &[]);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let mut ids = Vec::new();
    for _ in 0..23 {
        let stored = expect(
            200,
            server
                .request("POST", "/v1/batch")
                .body(batch("A", 1000, |_| json!({}))),
        )
        .await;
        ids.extend(field(stored["results"].as_array().unwrap(), "id"));
    }
    installation.run(&["case", "edit", "B", "--group", "legal"]);
    installation.run(&["index", "wait"]);
    let is_over = AtomicBool::new(false);
    let moves = async {
        let send = |id: &String| {
            let request = client.post(format!("{}/v1/cases/A/documents/{id}/move", server.url));
            expect(
                200,
                request
                    .bearer_auth(&server.token)
                    .json(&json!({"case": "B"})),
            )
        };
        stream::iter(&ids)
            .map(send)
            .buffer_unordered(16)
            .count()
            .await;
        is_over.store(true, Ordering::SeqCst);
    };
    let searches = async {
        while !is_over.load(Ordering::SeqCst) {
            expect(200, server.request_as(&reader, "GET", "/v1/search")).await;
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        }
    };
    tokio::join!(moves, searches);
    assert_eq!(
        expect(200, server.request_as(&reader, "GET", "/v1/search")).await["total"],
        0
    );
}

#[tokio::test]
async fn every_page_of_large_records_is_bounded_in_bytes_and_none_is_lost() {
    let installation = Installation::new();
    let server = capped(&installation);
    let large = || json!({"notes": "-".repeat(120_000)});
    for _ in 0..2 {
        expect(
            200,
            server
                .request("POST", "/v1/batch")
                .body(batch("A", 50, |_| large())),
        )
        .await;
    }
    let groups: Vec<_> = (0..200).map(|number| format!("{number:0250}")).collect();
    for number in 0..100 {
        expect(
            200,
            server
                .request("PATCH", &format!("/v1/cases/G{number}"))
                .json(&json!({"groups": groups})),
        )
        .await;
        let edit = json!({"groups": groups[number % 2..]});
        expect(200, server.request("PATCH", "/v1/cases/T").json(&edit)).await;
    }
    installation.run(&["case", "edit", "A", "--retain-until", "2020-01-01"]);
    installation.run(&["index", "wait"]);
    let lists = [
        ("/v1/search?q=large", "hits"),
        ("/v1/cases/A/documents?sort=name", "documents"),
        ("/v1/disposals?", "documents"),
        ("/v1/cases?prefix=G", "cases"),
        ("/v1/cases/T/audit?", "events"),
    ];
    for (route, name) in lists {
        let mut seen = HashSet::new();
        let mut cursor = json!("");
        while let Some(next) = cursor.as_str() {
            let mut page = server
                .get(&format!("{route}&limit=1000&cursor={next}"))
                .await;
            assert!(page.to_string().len() < PAGE_BYTES + 200_000, "{route}");
            assert!(
                page[name]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|item| seen.insert(item.to_string())),
                "{route}"
            );
            cursor = page["next"].take();
        }
        assert_eq!(seen.len(), 100, "{route}");
    }
    // More than the answers that are kept in memory, and none is read until all have been sent.
    let unread =
        join_all((0..200).map(|_| server.request("GET", "/v1/cases/A/documents").send())).await;
    let mut sizes = HashSet::new();
    for answer in unread
        .into_iter()
        .map(Result::unwrap)
        .filter(|answer| answer.status() != 503)
    {
        sizes.insert(
            answer
                .error_for_status()
                .unwrap()
                .bytes()
                .await
                .unwrap()
                .len(),
        );
    }
    assert_eq!(sizes.len(), 1);
}

#[tokio::test]
async fn sixteen_of_the_largest_batches_at_once_fit_in_memory() {
    let installation = Installation::configured("[search]\nkind = 'none'");
    let server = capped(&installation);
    let largest = batch("A", 75, many_names);
    assert!(largest.len() > 7 << 20);
    let answers = join_all((0..16).map(|_| {
        server
            .request("POST", "/v1/batch")
            .body(largest.clone())
            .send()
    }))
    .await;
    let statuses: HashSet<_> = answers
        .into_iter()
        .map(|answer| answer.unwrap().status().as_u16())
        .collect();
    assert!(
        statuses.contains(&200) && statuses.is_subset(&[200, 503].into()),
        "{statuses:?}"
    );
}

#[tokio::test]
async fn a_cases_page_reads_a_bounded_part_of_very_wide_records() {
    let installation = Installation::configured("[search]\nkind = 'none'");
    let server = capped(&installation);
    for round in 0..4 {
        let wide = batch("A", 60, |number| many_names(round * 60 + number));
        expect(200, server.request("POST", "/v1/batch").body(wide)).await;
    }
    let page = Browser::signed_in(&server, &server.token)
        .await
        .page("/cases/A?counted=whole")
        .await;
    assert!(page.contains("More than 1") && page.contains("rel=\"next\""));
}

#[tokio::test]
async fn a_zip_is_whole_and_names_what_it_left_out() {
    let installation = Installation::new();
    let server = installation.serve();
    // Too large for the connection's buffers, so the ZIP waits here for its reader.
    let mut noise = vec![0_u8; 24 << 20];
    rand::fill(&mut noise[..]);
    installation.put("A", "first.bin", noise, &[]);
    let deleted = installation.put("A", "deleted.txt", "deleted", &[]);
    let lost = installation.put("A", "lost.txt", "lost", &[]);
    installation.put("A", "kept.txt", "kept", &[]);
    let answer = server
        .request("GET", "/v1/cases/A/export")
        .send()
        .await
        .unwrap();
    installation.run(&["rm", "A", &deleted]);
    for file in installation.content_files() {
        if file.to_str().unwrap().contains(&lost) {
            fs::remove_file(file).unwrap();
        }
    }

    let mut zip = zip::ZipArchive::new(Cursor::new(answer.bytes().await.unwrap())).unwrap();
    assert_eq!(zip.len(), 5);
    let [left_out, manifest, kept] =
        ["left-out.txt", "manifest.csv", "files/A/kept.txt"].map(|name| {
            let mut text = String::new();
            zip.by_name(name)
                .unwrap()
                .read_to_string(&mut text)
                .map(|_| text)
                .unwrap()
        });
    assert!(
        left_out.lines().count() == 2
            && left_out.contains("deleted.txt")
            && left_out.contains("lost.txt")
    );
    assert_eq!((manifest.lines().count(), kept.as_str()), (3, "kept"));
    installation.fails(
        &["export", "A", "a.zip", "--query", "-name:first.bin"],
        1,
        "left out lost.txt",
    );
    installation.fails(
        &["export", "A", "--query", "name:lost.txt", "-"],
        1,
        "lacks some documents",
    );
    assert!(
        installation
            .output(&["export", "A", "--query", "name:kept.txt", "-"])
            .status
            .success()
    );
}

#[tokio::test]
async fn a_sorted_listing_reads_its_case_once_and_gives_the_servers_order() {
    let installation = Installation::new();
    let amount = |number: usize| {
        if number.is_multiple_of(7) {
            String::new()
        } else {
            (number * 31 % 400).to_string()
        }
    };
    let rows: String = (0..2500)
        .map(|number| format!("A,n{},{}\n", number * 13 % 2500, amount(number)))
        .collect();
    installation.write("m.csv", format!("case,name,Amount\n{rows}"));
    installation.run(&["import", "m.csv"]);
    for (name, content) in [
        ("empty.txt", ""),
        ("done.txt", "words"),
        ("unsupported.bin", "\0\u{1}\0\u{2}"),
    ] {
        installation.put("A", name, content, &[]);
    }
    installation.run(&["index", "wait"]);
    let server = installation.serve();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let proxy = Proxy::new(&server.url, move |call| {
        seen.lock().push(call.uri.to_string());
        async move { call.forward().await }
    });
    // The case is three pages long, and each of the eight text statuses takes one more.
    for (sort, requests) in [("-amount", 3), ("name", 3), ("@text", 11), ("-@text", 11)] {
        let mut expected = Vec::new();
        let mut cursor = json!("");
        while let Some(next) = cursor.as_str() {
            let mut page = server
                .get(&format!(
                    "/v1/cases/A/documents?sort={sort}&limit=1000&cursor={next}"
                ))
                .await;
            expected.append(page["documents"].as_array_mut().unwrap());
            cursor = page["next"].take();
        }
        assert!(
            installation.json(&[
                "--url",
                &proxy.url(),
                "--token",
                &server.token,
                "ls",
                "A",
                "--sort",
                sort
            ]) == expected
        );
        let asked = std::mem::take(&mut *asked.lock());
        assert!(
            asked.len() == requests && asked.iter().all(|address| !address.contains("sort")),
            "{asked:?}"
        );
    }
    let files = installation.json(&[
        "ls",
        "A",
        "--query",
        "name:done.txt OR name:unsupported.bin",
        "--sort=-@text",
    ]);
    assert_eq!(
        files.iter().map(|file| &file["name"]).collect::<Vec<_>>(),
        ["unsupported.bin", "done.txt"]
    );
}

#[test]
fn an_audit_opens_in_a_spreadsheet_and_json_lines_may_have_a_stray_first_line() {
    let installation = Installation::new();
    for (case, first) in [("A", "Export of 3 May"), ("B", "[export] begun")] {
        installation.write(
            "m.jsonl",
            format!("{first}\n{}\n", json!({"case": case, "name": "a"})),
        );
        installation.fails(&["import", "m.jsonl"], 1, "not a JSON object");
        assert_eq!(field(&installation.json(&["ls", case]), "name"), ["a"]);
    }
    assert!(
        installation
            .run(&["audit", "A", "--csv"])
            .starts_with("\u{FEFF}at,by,")
    );
}
