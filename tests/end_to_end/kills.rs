//! `kill -9` at any moment of writes, an import and a rebuild. `CASESTORE_KILLS` asks for more of them.

use std::{collections::BTreeMap, process::Stdio, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::installation::*;

const WRITERS: usize = 3;
const ROWS: usize = 300;

/// What the server last acknowledged about a document.
struct Acknowledged {
    record: Value,
    content: String,
    /// `None` if a delete went unanswered.
    is_deleted: Option<bool>,
}

/// `None` once the server is gone.
async fn answer(request: RequestBuilder) -> Option<Value> {
    let response = request.send().await.ok()?;
    assert!(response.status().is_success(), "{response:?}");
    Some(serde_json::from_slice(&response.bytes().await.ok()?).unwrap_or_default())
}

fn route(record: &Value) -> String {
    format!(
        "/v1/cases/{}/documents/{}",
        record["case"].as_str().unwrap(),
        record["id"].as_str().unwrap()
    )
}

async fn write_until_killed(
    server: &Server,
    name: String,
    acknowledged: &mut Vec<Acknowledged>,
) -> Option<()> {
    for number in 0.. {
        let content = format!("{name} {number}");
        let record =
            answer(server.upload(&format!("W{}", number % 5), "{}", content.clone())).await?;
        let route = route(&record);
        let document = acknowledged.push_mut(Acknowledged {
            record,
            content,
            is_deleted: Some(false),
        });
        document.record = answer(
            server
                .request("PATCH", &route)
                .json(&json!({"attributes": {"by": name}})),
        )
        .await?;
        if number % 3 == 1 {
            let content = format!("{} revised", document.content);
            document.record = answer(
                server
                    .request("PUT", &format!("{route}/content"))
                    .body(content.clone()),
            )
            .await?;
            document.content = content;
        } else if number % 3 == 2 {
            document.is_deleted = None;
            answer(server.request("DELETE", &route)).await?;
            document.is_deleted = Some(true);
        }
    }
    Some(())
}

fn by_id(records: Vec<Value>) -> BTreeMap<String, Value> {
    records
        .into_iter()
        .map(|record| (record["id"].as_str().unwrap().to_owned(), record))
        .collect()
}

#[tokio::test]
async fn no_answered_write_is_lost_and_the_index_ends_equal_to_the_store() {
    let kills = std::env::var("CASESTORE_KILLS").map_or(8, |count| count.parse().unwrap());
    let installation = Installation::configured("[crawler]\ngroup_size = 500\n");
    let mut random = StdRng::seed_from_u64(1);
    let mut acknowledged = Vec::new();
    let mut manifest = String::new();
    let mut finished_imports = Vec::new();
    let mut cut_rebuilds = 0;
    installation.write("file.txt", "imported");
    for round in 0..kills {
        let row = |number| {
            format!(
                "I{},{round}-{number},{}\n",
                number % 7,
                if number % 50 == 0 { "file.txt" } else { "" }
            )
        };
        let rows: String = (0..ROWS).map(row).collect();
        installation.write("round.csv", format!("case,external_id,file\n{rows}"));
        manifest += &rows;
        let server = installation.serve();
        expect(202, server.request("POST", "/v1/indexes/default/rebuild")).await;
        let mut import = installation.command(&server.remotely(&["import", "round.csv"]));
        let mut import = import
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut by_writer: [Vec<Acknowledged>; WRITERS] = Default::default();
        let writers = by_writer.iter_mut().zip(0..).map(|(acknowledged, writer)| {
            write_until_killed(&server, format!("{round}.{writer}"), acknowledged)
        });

        let kill = async {
            tokio::time::sleep(Duration::from_secs_f64(random.random::<f64>().powi(3))).await;
            // Half of the rounds let their import finish, so that its answers are put to the test too.
            while round % 2 == 1 && import.try_wait().unwrap().is_none() {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            let exit = import.try_wait().unwrap();
            if exit.is_some_and(|status| status.success()) {
                finished_imports.push(round);
            }
            server.signal(rustix::process::Signal::KILL);
        };
        tokio::join!(futures::future::join_all(writers), kill);
        import.kill().unwrap();
        import.wait().unwrap();
        acknowledged.extend(by_writer.into_iter().flatten());
        // Asked while no server runs, since the next one would carry on with the rebuild.
        drop(server);
        cut_rebuilds +=
            usize::from(installation.json(&["status"])[0]["crawls"][0]["state"] == "running");
    }

    let server = installation.serve();
    let imported = |name: &str| installation.json(&["ls", name]);
    let present = field(
        &(0..7)
            .flat_map(|case| imported(&format!("I{case}")))
            .collect::<Vec<_>>(),
        "external_id",
    );
    for round in &finished_imports {
        assert_eq!(
            present
                .iter()
                .filter(|id| id.starts_with(&format!("{round}-")))
                .count(),
            ROWS
        );
    }
    installation.write("all.csv", format!("case,external_id,file\n{manifest}"));
    installation.run(&["import", "all.csv"]);
    let cases = field(&installation.json(&["ls"]), "case");
    let stored = by_id(
        cases
            .iter()
            .flat_map(|case| installation.json(&["ls", case]))
            .collect(),
    );
    assert_eq!(
        stored
            .values()
            .filter(|record| record["external_id"].is_string())
            .count(),
        kills * ROWS
    );
    for Acknowledged {
        record,
        content,
        is_deleted,
    } in &acknowledged
    {
        let now = stored.get(record["id"].as_str().unwrap());
        assert!(
            is_deleted.is_none_or(|is_deleted| is_deleted == now.is_none()),
            "{record}"
        );
        let Some(now) = now else { continue };
        assert!(
            now == record || now["revision"].as_u64() > record["revision"].as_u64(),
            "{record} is now {now}"
        );
        assert_eq!(
            server
                .get(&format!(
                    "{}/content?version={}",
                    route(record),
                    record["version"]
                ))
                .await,
            *content
        );
    }
    installation.run(&["check", "--hashes"]);
    eventually("the last rebuild ends", || {
        installation.json(&["status"])[0]["crawls"][0]["state"] == "done"
    });
    installation.run(&["index", "wait"]);
    installation.run(&["index", "verify"]);
    assert!(
        by_id(installation.json(&["search", "", "--limit", "1000000"]))
            .keys()
            .eq(stored.keys())
    );
    let answered: u64 = acknowledged
        .iter()
        .map(|document| {
            document.record["revision"].as_u64().unwrap()
                + u64::from(document.is_deleted == Some(true))
        })
        .sum();
    let cut_imports = kills - finished_imports.len();
    println!(
        "{kills} kills cut {cut_imports} imports and {cut_rebuilds} rebuilds; {answered} writes were answered"
    );
    assert!(answered > 0 && cut_rebuilds > 0 && !finished_imports.is_empty());
}
