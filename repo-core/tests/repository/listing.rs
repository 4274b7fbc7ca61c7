//! Listing cases and their documents.

use casestore_core::*;

use crate::world::*;

fn names(documents: Vec<Document>) -> Vec<String> {
    documents
        .into_iter()
        .map(|document| document.name)
        .collect()
}

#[tokio::test]
async fn listing_a_case_reads_only_that_cases_current_documents() {
    let world = World::new().await;
    for other in ["CLM-", "CLM-10", "CLM-1/2", "CLM-0", "CLM-2"] {
        world.put(other, "other").await;
    }
    let kept = world.put("CLM-1", "kept").await;
    let edited = world.put("clm-1", "old").await;
    let deleted = world.put("CLM-1", "deleted").await;
    world
        .repository
        .edit(
            &admin(),
            Target::new(&edited.case, edited.id),
            &json(r#"{"name":"new"}"#),
        )
        .await
        .unwrap();
    world
        .repository
        .delete(&admin(), Target::new(&deleted.case, deleted.id))
        .await
        .unwrap();

    world.kv.read.lock().clear();
    assert_eq!(
        names(world.list("CLM-1", "", "", 100).await),
        ["kept", "new"]
    );
    let key = |document: &Document| {
        kv::Key::new(kv::Keyspace::Documents, "clm-1", document.id.as_bytes())
    };
    assert_eq!(*world.kv.read.lock(), [key(&kept), key(&edited)]);
    assert_eq!(edited.case.as_str(), "CLM-1");
}

#[tokio::test]
async fn cases_listings_and_crawl_groups_each_see_every_document_once() {
    let world = World::new().await;
    let record = |number: usize| {
        (
            if number < 900 {
                "huge".to_owned()
            } else {
                format!("C/{}", number % 211)
            },
            format!(r#"{{"name":"{number}"}}"#),
        )
    };
    let mut stored: Vec<_> = world
        .put_records((0..2000).map(record))
        .await
        .iter()
        .map(|document| document.id)
        .collect();

    let mut listed = Vec::new();
    let mut cases = 0;
    let mut cursor = None;
    loop {
        let page = world
            .repository
            .list_cases(&admin(), "", 50, cursor.as_deref())
            .await
            .unwrap();
        for summary in page.cases {
            cases += 1;
            listed.extend(
                world
                    .list(summary.case.as_str(), "", "", 37)
                    .await
                    .iter()
                    .map(|document| document.id),
            );
        }
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    let groups = world
        .repository
        .index_source()
        .plan_groups(200)
        .await
        .unwrap()
        .groups;
    let mut crawled = Vec::new();
    for group in &groups {
        let mut cursor = None;
        loop {
            let page = world
                .repository
                .index_source()
                .read_group(group, cursor.as_deref(), 64)
                .await
                .unwrap();
            crawled.extend(page.records.iter().map(|record| record.document.id));
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
    }
    stored.sort();
    listed.sort();
    crawled.sort();
    assert!(
        cases == 212 && groups.len() > 5,
        "{cases} cases, {} groups",
        groups.len()
    );
    assert!(listed == stored && crawled == stored);
}

#[tokio::test]
async fn a_listing_is_filtered_and_sorted_at_any_page_size() {
    let world = World::new().await;
    let amounts = [
        ("b", "100"),
        ("A", "9.5"),
        ("d", "\"N/A\""),
        ("C", "100.0"),
        ("e", "[]"),
        ("f", "-1"),
    ];
    let record = |(day, (name, amount))| {
        (
            "X".to_owned(),
            format!(
                r#"{{"name":"{name}","attributes":{{"amount":{amount}}},"created_at":"200{day}-01-01T00:00:00Z"}}"#
            ),
        )
    };
    world
        .put_records(amounts.into_iter().enumerate().rev().map(record))
        .await;
    let orders = [
        ("", "", "bAdCef"),
        ("", "name", "AbCdef"),
        ("", "-created_at", "feCdAb"),
        ("", "amount", "fAbCde"),
        ("amount:>0", "-amount", "CbA"),
        ("amount:100", "", "bC"),
    ];
    for (query, sort, expected) in orders {
        for limit in [1, 2, 6, 100] {
            assert_eq!(
                names(world.list("x", query, sort, limit).await).concat(),
                expected,
                "{query} by {sort}, {limit} a page"
            );
        }
    }
}

#[tokio::test]
async fn cases_are_listed_by_prefix_in_any_letter_case() {
    let world = World::new().await;
    for id in ["CLM-10", "clm-1", "Müller & Söhne", "CLN-1"] {
        world.put(id, "x").await;
    }
    for (prefix, expected) in [
        ("CLM", vec!["clm-1", "CLM-10"]),
        ("MU\u{308}L", vec!["Müller & Söhne"]),
        ("z", vec![]),
    ] {
        let page = world
            .repository
            .list_cases(&admin(), prefix, 10, None)
            .await
            .unwrap();
        assert_eq!(
            page.cases
                .iter()
                .map(|summary| summary.case.as_str())
                .collect::<Vec<_>>(),
            expected
        );
    }
}
