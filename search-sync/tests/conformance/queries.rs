//! Checks of matching, sorting, facets and paging, mostly against the in-memory engine.

use std::{collections::BTreeMap, sync::Arc};

use casestore_core::query::{Field, Sort};
use casestore_search::{
    MemoryEngine,
    engine::{Order, Request},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{Subject, corpus::*};

/// Fills the subject and an oracle alike, in several commits that replace and delete.
async fn fill(subject: &Subject, random: &mut StdRng) -> Subject {
    let oracle = Subject::new(Arc::new(MemoryEngine::default())).await;
    for sequence in 1..=3 {
        let numbers: Vec<usize> = (0..150).filter(|_| random.random_bool(0.5)).collect();
        let make = |number| {
            if random.random_bool(0.1) {
                tombstone(number, sequence)
            } else {
                random_entry(random, number, sequence)
            }
        };
        let entries: Vec<_> = numbers.into_iter().map(make).collect();
        oracle.put(entries.clone()).await;
        subject.put(entries).await;
    }
    oracle
}

pub async fn generated_queries_match_the_evaluator(subject: &Subject) {
    let mut random = StdRng::seed_from_u64(1);
    let oracle = fill(subject, &mut random).await;
    let mut with_hits = 0;
    for round in 0..500 {
        let query = random_query(&mut random, 3);
        let expected = find(&*oracle.index, &query).await;
        assert_eq!(find(&*subject.index, &query).await, expected, "{query}");
        with_hits += usize::from(!expected.is_empty());
        if round % 10 == 0 {
            let mut ranked = all_hits(&*subject.index, request(&query, Order::Relevance, 17)).await;
            ranked.sort_by(|a, b| b.cmp(a));
            assert_eq!(ranked, expected, "{query} by relevance");
        }
    }
    assert!(with_hits > 200, "only {with_hits} queries had hits");
}

pub async fn sorts_and_facets_match_the_evaluator(subject: &Subject) {
    let oracle = fill(subject, &mut StdRng::seed_from_u64(2)).await;
    for (field, query) in FIELDS
        .iter()
        .chain(&["absent"])
        .zip(["", "-hail"].into_iter().cycle())
    {
        for sort in [field.to_string(), format!("-{field}")] {
            let request = request(
                query,
                Order::Field(Sort::parse(&sort).unwrap().unwrap()),
                11,
            );
            assert_eq!(
                all_hits(&*subject.index, request.clone()).await,
                all_hits(&*oracle.index, request).await,
                "by {sort}"
            );
        }
        let mut request = request(query, Order::Newest, 1);
        request.facets = vec![
            Field::parse(field).unwrap().column().unwrap(),
            Field::parse("case").unwrap().column().unwrap(),
        ];
        let mut tallies = [BTreeMap::new(), BTreeMap::new()];
        for (tally, side) in tallies.iter_mut().zip([subject, &oracle]) {
            let found = side.index.search(&request).await.unwrap();
            for (facet, counts) in found.facets.into_iter().enumerate() {
                for (value, count) in counts {
                    *tally.entry((facet, value)).or_insert(0) += count;
                }
            }
        }
        assert_eq!(tallies[0], tallies[1], "facet {field}");
    }
}

pub async fn pages_run_past_ten_thousand_hits(subject: &Subject) {
    subject
        .put(
            (0..10_500)
                .map(|number| entry(number, 1, "x", &format!("{{\"n\":{number}}}")))
                .collect(),
        )
        .await;
    let hits = all_hits(
        &*subject.index,
        request("x", Order::Field(Sort::parse("-n").unwrap().unwrap()), 1000),
    )
    .await;
    assert!(hits == (0..10_500).rev().map(id).collect::<Vec<_>>());
    subject
        .put((0..10_001).map(|number| tombstone(number, 2)).collect())
        .await;
    assert_eq!(find(&*subject.index, "x").await.len(), 499);
}

pub async fn pasted_text_is_found_as_text(subject: &Subject) {
    let documents = [
        r#"{"claim":"CLM-2024-0001","amount":10.00,"ref":"000123","note":"S72.0 - fracture, 1:24-cv-00123"}"#,
        r#"{"claim":"CLM-2024-00010","amount":0,"ref":123,"note":"unclosed C++ (draft) 自動車保険金請求書 Müller"}"#,
        r#"{"note":"{!lucene}a\\b \"x\" $q ${y} *:*","we\"ird}":"$v"}"#,
    ];
    subject
        .put(
            documents
                .iter()
                .enumerate()
                .map(|(number, attributes)| entry(number, 1, "n", attributes))
                .collect(),
        )
        .await;
    let expected: [&[&str]; 3] = [
        &[
            "0001",
            "2024-0001",
            "claim:CLM-2024-0001",
            "S72.0 - fracture",
            "1:24-cv-00123",
            "amount:10",
            "ref:000123",
        ],
        &[
            "\"unclosed",
            "C++ (draft",
            "保険",
            "書",
            "muller",
            "amount:0",
            "ref:123",
        ],
        &["{!lucene}a\\b", "note:{!lucene}a\\b*", "${y}"],
    ];
    for (number, queries) in expected.iter().enumerate() {
        for query in *queries {
            assert_eq!(find(&*subject.index, query).await, [id(number)], "{query}");
        }
    }
}

/// Pending access changes make long lists of terms, and an attribute's name reaches sorts and facets.
pub async fn thousands_of_terms_and_odd_names_are_taken(subject: &Subject) {
    let name = "${q} {!x v=$y},\\ 😀";
    let entries: Vec<_> = (0..3)
        .map(|number| {
            entry(
                number,
                1,
                "n",
                &serde_json::json!({name: format!("{name}{}", 9 - number)}).to_string(),
            )
        })
        .collect();
    let mut terms: Vec<String> = (0..5000).map(|number| format!("%c{number}")).collect();
    terms.extend(
        entries[1]
            .body
            .as_ref()
            .unwrap()
            .terms()
            .filter(|term| term.ends_with("😀8") && term.starts_with('.'))
            .map(str::to_owned),
    );
    subject.put(entries).await;
    let listed = Request::new(
        casestore_core::query::Filter::Terms(terms),
        Order::Newest,
        10,
    );
    assert_eq!(all_hits(&*subject.index, listed).await, [id(1)]);

    let mut sorted = request(
        "",
        Order::Field(Sort::parse(&format!("attr.{name}")).unwrap().unwrap()),
        1,
    );
    assert_eq!(
        all_hits(&*subject.index, sorted.clone()).await,
        [id(2), id(1), id(0)]
    );
    sorted.facets = vec![Field::attribute(name).column().unwrap()];
    let first = subject.index.search(&sorted).await.unwrap();
    sorted.after = Some(first.hits[0].0.clone());
    let second = subject.index.search(&sorted).await.unwrap();
    assert_eq!(
        [
            (first.total, first.facets[0].len()),
            (second.total, second.facets[0].len())
        ],
        [(3, 3); 2]
    );
}

pub async fn ids_match_the_evaluator(subject: &Subject) {
    let oracle = fill(subject, &mut StdRng::seed_from_u64(5)).await;
    let mut conditions = [
        "*",
        "9*",
        "3c6e*",
        ">g",
        "<0",
        "1..8",
        "x",
        "10",
        "2024-01-01",
    ]
    .map(str::to_owned)
    .to_vec();
    for id in (0..20).map(id) {
        conditions.extend(["", ">", ">=", "<", "<="].map(|sign| format!("{sign}{id}")));
    }
    for query in conditions
        .iter()
        .map(|condition| format!("@id:{condition}"))
    {
        assert_eq!(
            find(&*subject.index, &query).await,
            find(&*oracle.index, &query).await,
            "{query}"
        );
    }
}
