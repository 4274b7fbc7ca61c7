//! Mutated stored values, queries, keys and cursors: each may bring an error, and none a panic or a
//! hang. `CASESTORE_MUTATIONS` asks for more of them.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use casestore_core::{
    kv::{Item, Key, Keyspace, Write, flat},
    query::{Filter, Searchable},
    *,
};
use casestore_search::SearchRequest;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tokio::time::{sleep, timeout};

use crate::support::{model::*, world::*};

const NUMBERS: [&str; 6] = [
    "0",
    "-1",
    "65535",
    "4294967296",
    "18446744073709551615",
    "1e999",
];
const PIECES: [&str; 24] = [
    "\"",
    "\\",
    "(",
    ")",
    ":",
    "*",
    "..",
    "-",
    "~",
    "\n",
    "\0",
    "\u{1}",
    "\u{1F}",
    "é",
    "İ",
    "保",
    "\u{10FFFF}",
    " OR ",
    "attr.",
    "@",
    "null",
    "[]",
    "|",
    "9999-12-31",
];

/// One generator for each trial. A costly test runs only one trial in `divisor`.
fn seeds(divisor: u64) -> impl Iterator<Item = StdRng> {
    let count = std::env::var("CASESTORE_MUTATIONS").map_or(20_000, |count| count.parse().unwrap());
    (0..count / divisor).map(StdRng::seed_from_u64)
}

fn mutated(bytes: &[u8], random: &mut StdRng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.random_range(1..3) {
        let start = random.random_range(0..=bytes.len());
        let end = (start + random.random_range(0..4)).min(bytes.len());
        let number = (start.max(1)..bytes.len())
            .find(|at| bytes[*at].is_ascii_digit() && bytes[at - 1] == b':');
        let (range, new) = match (random.random_range(0..8), number) {
            (0, _) => (start..bytes.len(), Vec::new()),
            (1, _) => (start..end, vec![random.random()]),
            (2, _) => (start..start, bytes[start..end].repeat(3)),
            (3..6, Some(at)) => {
                let digits = bytes[at..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count();
                (
                    at..at + digits,
                    NUMBERS.choose(random).unwrap().as_bytes().to_vec(),
                )
            }
            _ => (
                start..end,
                PIECES.choose(random).unwrap().as_bytes().to_vec(),
            ),
        };
        bytes.splice(range, new);
    }
    bytes
}

#[tokio::test]
async fn a_mutated_query_is_answered_or_refused() {
    let text = "Water damage to the roof, CLM-2024-0001, 自動車保険金 Müller";
    let document = World::new(0)
        .observer()
        .await
        .put(text, r#"{"a":[1.5,"2024-03-01",true]}"#)
        .await;
    let document = Searchable::of(&document, CaseIds::Exact);
    let queries = [
        r#"roof -(a OR "water damage"~3) estim* CLM-2024-00* 保険"#,
        r#"a:-1.5..20 attr."Date of Loss":>=2024-03-01T09:30:00+02:00 a:2024-03 size:>1.5MB"#,
        r#"created_at:2024* @text:(done OR NOT failed) name:“a b”* a:9999-12-31T23:59:59.9Z"#,
    ];
    for mut random in seeds(1) {
        let query = mutated(queries.choose(&mut random).unwrap().as_bytes(), &mut random);
        let query = String::from_utf8_lossy(&query);
        match Filter::parse(&query, CaseIds::Exact) {
            Ok(filter) => {
                let _ = filter.matches(&document);
                let _ = filter.snippet(text);
            }
            Err(error) => assert!(error.to_string().contains("too far"), "{query}: {error}"),
        }
    }
}

#[test]
fn a_mutated_key_is_refused_or_read_as_what_it_says() {
    for mut random in seeds(1) {
        let key = mutated(&flat::join(b"a\0b\x01", b"\0\x01s"), &mut random);
        assert!(
            flat::split(&key).is_none_or(|(partition, sort)| flat::join(&partition, &sort) == key)
        );
    }
}

async fn filled() -> (World, Node, Document) {
    let world = World::new(0);
    let node = world.node().await;
    let mut known = None;
    for case in CASES {
        node.repository
            .edit_case(
                &admin(),
                &case.parse().unwrap(),
                None,
                &json(r#"{"retain_until":"2001-01-01"}"#),
            )
            .await
            .unwrap();
    }
    let changes = [
        Change::Store("B"),
        Change::Delete,
        Change::Store("A"),
        Change::AddVersion,
        Change::Move("A1"),
        Change::Restrict(true),
    ];
    for (number, change) in changes.iter().enumerate() {
        let label = if number < 2 { "old" } else { "new" };
        perform(
            &node.repository,
            &Queue::Live,
            change,
            label,
            known.as_ref(),
        )
        .await
        .unwrap();
        let (_, records) = Model::observe(&node.repository).await;
        known = records.into_values().next();
    }
    node.put("second", "{}").await;
    node.rebuild().await;
    (world, node, known.unwrap())
}

/// Everything that takes a cursor, with this one. It gives the cursors that come back.
async fn read_all(
    node: &Node,
    document: &Document,
    cursor: Option<&str>,
) -> Vec<Result<Option<String>>> {
    let repository = &node.repository;
    let actor = &admin();
    let case = &document.case;
    let id = document.id;

    let mut list = ListRequest::default();
    list.limit = 1;
    list.sort = "name".to_owned();
    list.cursor = cursor.map(str::to_owned);
    let mut search = SearchRequest::new("odd OR second");
    search.limit = 1;
    search.cursor = cursor.map(str::to_owned);
    let mut newest = search.clone();
    newest.query.clear();

    vec![
        repository
            .list(actor, case, &list)
            .await
            .map(|page| page.next),
        repository
            .list_cases(actor, "", 1, cursor)
            .await
            .map(|page| page.next),
        repository
            .case_audit(actor, case, 1, cursor)
            .await
            .map(|page| page.next),
        repository
            .document_audit(actor, case, id, 1, cursor)
            .await
            .map(|page| page.next),
        repository
            .versions(actor, case, id, 1, cursor)
            .await
            .map(|page| page.next),
        repository
            .disposals(actor, 1, cursor)
            .await
            .map(|page| page.next),
        repository
            .check(actor, false, cursor)
            .await
            .map(|page| page.next),
        node.indexes
            .search(actor, &search)
            .await
            .map(|page| page.next),
        node.indexes
            .search(actor, &newest)
            .await
            .map(|page| page.next),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_forged_cursor_is_answered_or_refused() {
    let (_world, node, document) = filled().await;
    node.catch_up().await;
    let versions = format!("versions {}", document.id);
    let audit = format!("audit {}", document.id);
    let position = format!(r#"{{"key":"x","id":"{}"}}"#, document.id);
    let ranked_and_id = "sixsix".repeat(500) + "sixteen bytes ID";
    // Anyone can work a cursor's check out, so these carry good ones.
    let shapes = [
        ("documents false name\na1", position.as_str()),
        ("search by relevance, ranked", &ranked_and_id),
        ("search by age", &position),
        ("cases ", r#""a""#),
        ("audit false a1", "[97,1,2]"),
        (&audit, "[1,[100,1]]"),
        (&versions, "18446744073709551615"),
        ("disposals", r#"["case a","Trash",null]"#),
        ("check", "[[[0,0,0,0]],[1,0,1,114]]"),
    ];
    for (number, (scope, shape)) in shapes.iter().enumerate() {
        let cursor = cursor::encode_bytes(scope, shape.as_bytes());
        let answers = read_all(&node, &document, Some(&cursor)).await;
        assert_eq!(
            answers.iter().filter(|answer| answer.is_ok()).count(),
            1,
            "shape {number} is out of date"
        );
        for mut random in seeds(40) {
            let cursor = cursor::encode_bytes(scope, &mutated(shape.as_bytes(), &mut random));
            let answers = read_all(&node, &document, Some(&cursor)).await;
            for error in answers.into_iter().filter_map(Result::err) {
                assert!(
                    matches!(error.kind(), ErrorKind::Invalid),
                    "{scope} {cursor}: {error}"
                );
            }
        }
    }
}

#[test]
fn a_damaged_record_brings_errors_and_nothing_worse() {
    // A loop that never waits stops the paused clock too, so only another thread can name its
    // cause.
    let (sender, receiver) = mpsc::channel();
    let trials = std::thread::spawn(move || damage_records(&sender));
    let mut last = String::new();
    loop {
        match receiver.recv_timeout(Duration::from_secs(120)) {
            Ok(damage) => last = damage,
            Err(RecvTimeoutError::Timeout) => panic!("it spins on {last}"),
            Err(RecvTimeoutError::Disconnected) => return trials.join().unwrap(),
        }
    }
}

/// Any stored item, with its value or else its key mutated.
async fn damaged_item(world: &World, random: &mut StdRng) -> (Key, Vec<u8>) {
    let keyspace = *Keyspace::ALL.choose(random).unwrap();
    let split = world.kv.split(keyspace, 1000).await.unwrap();
    let page = world
        .kv
        .scan_group(keyspace, &split.groups[0], None, 1000)
        .await
        .unwrap();
    let Item { mut key, value } = page.items.choose(random).unwrap().clone();
    if random.random_range(0..5) == 0 {
        key.sort = mutated(&key.sort, random);
        (key, value.to_vec())
    } else {
        (key, mutated(&value, random))
    }
}

fn damage_records(current_damage: &mpsc::Sender<String>) {
    // Tokio would keep a panic in a background task to itself.
    thread_local!(static HAS_PANICKED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        HAS_PANICKED.set(true);
        report(panic);
    }));
    for mut random in seeds(100) {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        let damage = runtime.block_on(async {
            let (world, node, document) = filled().await;
            let (key, value) = damaged_item(&world, &mut random).await;
            let damage = format!("{key:?} {}", value.escape_ascii());
            current_damage.send(damage.clone()).unwrap();
            let _ = world.kv.commit(vec![Write::put(key, value)]).await;
            let work = async {
                read_all(&node, &document, None).await;
                for change in [
                    Change::AddVersion,
                    Change::ToggleHold("B"),
                    Change::Move("A"),
                    Change::Delete,
                    Change::Purge,
                ] {
                    let _ = perform(
                        &node.repository,
                        &Queue::Live,
                        &change,
                        "new",
                        Some(&document),
                    )
                    .await;
                }
                let _ = node.runtime.status(&admin()).await;
                sleep(Duration::from_secs(4)).await;
            };
            assert!(
                timeout(Duration::from_secs(600), work).await.is_ok(),
                "it hangs on {damage}"
            );
            damage
        });
        assert!(!HAS_PANICKED.get(), "it panics on {damage}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_crawl_that_names_the_wrong_generation_is_given_up() {
    let world = World::new(0);
    let mut node = world.node().await;
    node.stop().await;
    let id = node.rebuild().await;
    let key = Key::new(Keyspace::Control, "crawls", id.as_str());
    let stored = String::from_utf8(world.kv.get(&key).await.unwrap().unwrap().to_vec()).unwrap();
    let damaged = stored.replace(r#""generation":""#, r#""generation":"x"#);
    let outcome = world.kv.commit(vec![Write::put(key, damaged)]).await;
    assert!(outcome.unwrap().is_committed());
    node.start();
    assert_eq!(
        node.finish(&id).await.state,
        casestore_crawler::CrawlState::Cancelled
    );
    eventually("its generation goes", async || {
        node.indexes.generations().await.unwrap().len() == 1
    })
    .await;
}
