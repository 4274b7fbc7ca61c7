//! The query language, and the splitting of a text into the words and numbers that a query finds.
//!
//! An input's first byte chooses the dialect. The query follows, and then `FF` and a document's text.

#![no_main]

use std::sync::LazyLock;

use casestore_core::{
    CaseIds, Document, ErrorKind, Scalar, Text, moment,
    query::{ColumnValue, Dialect, Field, Highlighter, Languages, Query, Searchable, Sort},
};

static LANGUAGES: LazyLock<Languages> =
    LazyLock::new(|| vec!["en".to_owned(), "de".to_owned()].try_into().unwrap());

static DIALECTS: LazyLock<[Dialect; 6]> = LazyLock::new(|| {
    let now = "2024-03-31T01:30:00Z".parse().unwrap();
    let documents = Dialect::documents(CaseIds::IgnoreCase, now);
    let zone = moment::time_zone("Europe/Berlin").unwrap();
    [
        documents.clone(),
        documents
            .clone()
            .in_time_zone(zone)
            .in_languages(*LANGUAGES),
        documents.clone().for_cases(),
        documents.clone().literal(),
        documents.of_format_1(),
        Dialect::stored(CaseIds::Exact),
    ]
});

static DOCUMENT: LazyLock<Document> = LazyLock::new(|| {
    let json = r#"{"case":"CLM-1","id":"018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21","name":"Roof estimate.pdf",
        "attributes":{"amount":1200.5,"due":"2024-03-11"},"version":1,"revision":1,
        "created_at":"2024-03-11T09:30:00Z","created_by":"a","modified_at":"2024-03-11T09:30:00Z","modified_by":"a"}"#;
    serde_json::from_str(json).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, rest)) = input.split_first() else {
        return;
    };
    let dialect = &DIALECTS[usize::from(*choice) % DIALECTS.len()];
    let mut parts = rest
        .splitn(2, |byte| *byte == 0xFF)
        .map(String::from_utf8_lossy);
    let typed = parts.next().unwrap_or_default();
    let _ = Sort::parse_in(&typed, dialect);
    let _ = Field::parse(&typed);

    match Query::parse(&typed, dialect) {
        Ok(query) => {
            query.warnings(false);
            for word in query.words() {
                assert!(typed.get(word.clone()).is_some(), "{word:?}");
            }
            if let Some(text) = parts.next() {
                answer(&query, &text);
            }
        }
        Err(error) => assert_eq!(error.kind(), ErrorKind::Invalid, "{error}"),
    }
});

fn answer(query: &Query, text: &str) {
    let mut document = DOCUMENT.clone();
    let first_line = text.lines().next().unwrap_or_default();
    let value = Scalar::typed(first_line).into();
    document.attributes.insert("x".to_owned(), value);
    let fields = ["from", "subject", "date"].map(|name| (name.to_owned(), first_line.to_owned()));
    let text = Text::new(1, fields.into(), text.to_owned());

    let case_ids = CaseIds::IgnoreCase;
    let mut searchable = Searchable::of(&document, case_ids).with_text(&text, case_ids);
    query.matches(&mut searchable);
    for stored in searchable.values(&Field::attribute("x").column().unwrap()) {
        assert!(ColumnValue::parse(stored).is_some(), "{stored:?}");
    }

    let highlighter = Highlighter::new(&query.filter, query.languages.unwrap_or(Languages::NONE));
    if let Some(snippet) = highlighter.snippet(&document, Some(&text)) {
        let plain = snippet.html.replace("<mark>", "").replace("</mark>", "");
        assert!(!plain.contains(['<', '>']), "{}", snippet.html);
    }
}
