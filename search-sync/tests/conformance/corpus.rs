//! Entries and queries, written out or generated from a seed.

use casestore_core::{
    CaseIds, Document, DocumentId,
    query::{Dialect, Filter, Languages, Searchable},
};
use casestore_search::engine::{Entry, Order, Request, SearchIndex};
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

const WORDS: &[&str] = &[
    "roof",
    "Roofing",
    "hail",
    "water",
    "damage",
    "Müller",
    "estimate",
    "CLM-2024-0001",
    "CLM-2024-00010",
    "保険金",
    "a",
    "S72.0",
    "estimates",
    "Mueller",
    "12,480.50",
    "12480.5",
    "*ing",
];
const VALUES: &[&str] = &[
    "0",
    "10",
    "10.00",
    "-3.5",
    "1250.5",
    "9007199254740993001",
    "true",
    "\"000123\"",
    "\"N/A\"",
    "\"Estimate\"",
    "\"estimate\"",
    "\"2024-01-01\"",
    "\"2024-06-30T23:00:00Z\"",
    "\"HO-3 special\"",
    "\"\"",
    "\"😀\"",
    "\"\u{FF5E}\"",
    "[1, \"b\", 20]",
    "[]",
];
const CONDITIONS: &[&str] = &[
    "10",
    "0",
    "*",
    ">0",
    "<=10",
    "-5..20",
    "estimate",
    "est*",
    "HO-3*",
    "000123",
    "2024-06-30",
    ">=2024-01-01",
    "true",
    "\"N/A\"",
    ">a",
    ">1,000",
    "2024",
];
pub const FIELDS: &[&str] = &[
    "amount",
    "type",
    "note",
    "name",
    "case",
    "size",
    "created_at",
];

pub fn id(number: usize) -> DocumentId {
    DocumentId::from_u128((number as u128).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835))
}

pub fn entry(number: usize, sequence: u64, name: &str, attributes: &str) -> Entry {
    let id = id(number);
    let case = number % 7;
    let size = number % 13;
    let day = number % 28 + 1;
    let json = format!(
        r#"{{"case":"Case/{case}","id":"{id}","name":{name:?},"attributes":{attributes},"version":1,"revision":1,
        "content":{{"size":{size},"media_type":"text/plain","sha256":"ab"}},"created_at":"2024-06-{day:02}T09:30:00Z",
        "created_by":"intake","modified_at":"2024-07-01T00:00:00Z","modified_by":"intake"}}"#
    );
    let document: Document = serde_json::from_str(&json).unwrap();
    let mut body = Searchable::of(&document, CaseIds::IgnoreCase);
    body.add_word_forms(Languages::default());
    Entry {
        id,
        case: CaseIds::IgnoreCase.key(&document.case),
        sequence,
        body: Some(body),
    }
}

pub fn tombstone(number: usize, sequence: u64) -> Entry {
    Entry {
        body: None,
        ..entry(number, sequence, "x", "{}")
    }
}

fn words(random: &mut StdRng, max: usize) -> String {
    (0..random.random_range(1..=max))
        .map(|_| *WORDS.choose(random).unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn random_entry(random: &mut StdRng, number: usize, sequence: u64) -> Entry {
    let mut attributes = vec![format!(
        "\"note\":[{:?},{:?}]",
        words(random, 6),
        words(random, 2)
    )];
    for name in ["amount", "Type"] {
        if random.random_bool(0.8) {
            attributes.push(format!("\"{name}\":{}", VALUES.choose(random).unwrap()));
        }
    }
    entry(
        number,
        sequence,
        &words(random, 3),
        &format!("{{{}}}", attributes.join(",")),
    )
}

pub fn random_query(random: &mut StdRng, depth: u32) -> String {
    match random.random_range(0..if depth == 0 { 7 } else { 11 }) {
        0 => words(random, 1),
        1 => format!("\"{}\"", words(random, 3)),
        2 => format!("\"{}\"~{}", words(random, 3), random.random_range(1..4)),
        3 => format!(
            "{}*",
            words(random, 1)
                .chars()
                .take(random.random_range(1..12))
                .collect::<String>()
        ),
        4..=6 => format!(
            "{}:{}",
            FIELDS.choose(random).unwrap(),
            CONDITIONS.choose(random).unwrap()
        ),
        7 => format!("-({})", random_query(random, depth - 1)),
        8 => format!(
            "{} {}",
            random_query(random, depth - 1),
            random_query(random, depth - 1)
        ),
        _ => format!(
            "({} OR {})",
            random_query(random, depth - 1),
            random_query(random, depth - 1)
        ),
    }
}

pub fn request(query: &str, order: Order, limit: usize) -> Request {
    let dialect = Dialect::documents(CaseIds::IgnoreCase, jiff::Timestamp::now());
    Request::new(
        Filter::parse_in(query, &dialect.in_languages(Languages::default())).unwrap(),
        order,
        limit,
    )
}

/// Every hit, page by page.
pub async fn all_hits(index: &dyn SearchIndex, mut request: Request) -> Vec<DocumentId> {
    let mut ids = Vec::new();
    loop {
        let found = index.search(&request).await.unwrap();
        ids.extend(found.hits.iter().map(|(position, _)| position.id));
        if found.hits.len() < request.limit {
            assert_eq!(found.total, ids.len() as u64, "{request:?}");
            return ids;
        }
        request.after = found.hits.last().map(|(position, _)| position.clone());
    }
}

pub async fn find(index: &dyn SearchIndex, query: &str) -> Vec<DocumentId> {
    all_hits(index, request(query, Order::Newest, 1000)).await
}
