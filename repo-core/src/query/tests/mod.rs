mod as_typed;

use proptest::prelude::*;

use super::*;
use crate::{CaseIds, Document};

pub(super) fn record(attributes: &str) -> Document {
    let json = format!(
        r#"{{"case":"CLM-2024-0001","id":"018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21","name":"Roof estimate.pdf","folder":"repairs/roof",
        "attributes":{attributes},"content":{{"size":48213,"media_type":"application/pdf","sha256":"ab12"}},"version":1,"revision":1,
        "created_at":"2024-03-11T09:30:00.25Z","created_by":"intake","modified_at":"2024-03-11T09:30:00Z","modified_by":"intake"}}"#
    );
    serde_json::from_str(&json).unwrap()
}

fn document(attributes: &str) -> Searchable {
    Searchable::of(&record(attributes), CaseIds::IgnoreCase)
}

#[track_caller]
fn check(attributes: &str, found_by: &[&str], missed_by: &[&str]) {
    let document = document(attributes);
    for (queries, expected) in [(found_by, true), (missed_by, false)] {
        for query in queries {
            let filter = Filter::parse(query, CaseIds::IgnoreCase).unwrap();
            assert_eq!(filter.matches(&document), expected, "{query} as {filter:?}");
        }
    }
}

#[test]
fn words_combine() {
    check(
        r#"{"cause":"water damage after hail","tags":["wind","storm"]}"#,
        &[
            "",
            "*",
            "roof hail",
            "\"water damage\"",
            "“water damage”",
            "-draft",
            "fire OR hail",
            "roof (fire OR hail)",
            "roof AND NOT fire",
            "estim*",
            "ROOF",
        ],
        &[
            "roof fire",
            "\"damage water\"",
            "\"wind storm\"",
            "-hail",
            "fire wind OR hail",
            "estim",
            "-(fire OR hail)",
            "?!",
        ],
    );
}

#[test]
fn proximity_counts_the_words_between() {
    check(
        r#"{"note":"the roof has a small leak"}"#,
        &["\"roof leak\"~3", "\"leak roof\"~5"],
        &["\"roof leak\"~2", "\"leak roof\"~4"],
    );
}

#[test]
fn attributes_match_whole_by_prefix_or_by_presence() {
    check(
        r#"{"Type":"Estimate","insured":"Acme Ltd","policy":"HO-3 special","size":"large","Date of Loss":"2024-03-01","paid":true,"claim":"CLM-2024-00010"}"#,
        &[
            "type:estimate",
            "insured:\"acme ltd\"",
            "insured:\"Acme L\"*",
            "policy:HO-3*",
            "policy:*",
            "attr.size:large",
            "attr.\"date of loss\":2024-03-01",
            "paid:true",
            "type:(invoice OR estimate)",
        ],
        &[
            "insured:acme",
            "adjuster:*",
            "size:large",
            "paid:false",
            "-type:estimate",
            "claim:CLM-2024-0001",
        ],
    );
}

#[test]
fn numbers_compare_by_value_and_padded_digits_stay_text() {
    check(
        r#"{"amount":10.00,"zero":0,"ref":"000123","loss":-5,"policy":123456}"#,
        &[
            "amount:10",
            "amount:>9.99",
            "amount:>=10",
            "amount:<=10",
            "amount:10..20",
            "amount:..10",
            "zero:0",
            "ref:000123",
            "loss:-5",
            "loss:<0",
            "policy:123*",
        ],
        &[
            "amount:>10",
            "amount:<10",
            "amount:2..9",
            "amount:20..10",
            "ref:123",
            "ref:>1",
            "loss:>-5",
        ],
    );
}

#[test]
fn a_date_covers_its_whole_utc_day() {
    check(
        r#"{"seen":"2024-06-30T23:59:59Z","local":"2024-07-01T01:00:00+02:00","due":"N/A"}"#,
        &[
            "seen:2024-06-30",
            "seen:2024-01-01..2024-06-30",
            "seen:<=2024-06-30",
            "seen:2024-06",
            "local:2024-06-30",
            "local:2024-07-01",
            "due:n/a",
        ],
        &[
            "seen:>2024-06-30",
            "seen:<2024-06-30",
            "local:2024-07-02",
            "due:>2000-01-01",
        ],
    );
}

#[test]
fn built_in_fields_match() {
    check(
        "{}",
        &[
            "case:clm-2024-0001",
            "name:\"roof estimate.pdf\"",
            "folder:repairs*",
            "size:48213",
            "size:>10kb",
            "media_type:application/pdf",
            "media_type:application/*",
            "sha256:AB12",
            "created_at:2024",
            "created_at:2024-03-11T09:30:00Z",
            "@created_by:intake",
        ],
        &[
            "case:CLM-2024-000",
            "size:>1MB",
            "modified_at:>2024-03-11",
            "@external_id:*",
        ],
    );
}

#[test]
fn pasted_punctuation_is_text() {
    check(
        r#"{"note":"Re: S72.0 fracture, 1:24-cv-00123, unclosed C++ draft at https://example.com/a under 401(k)"}"#,
        &[
            "S72.0 - fracture",
            "1:24-cv-00123",
            "\"unclosed",
            "C++ (draft",
            "draft)",
            "Re: fracture",
            "https://example.com/a",
            "401(k)",
            "(401(k))",
            "--draft",
        ],
        &["S72.1 - fracture", "OR", "@nobody:draft"],
    );
}

#[test]
fn identifiers_and_unspaced_text_are_found_by_their_parts() {
    check(
        r#"{"note":"see CLM-2024-0001 for 1250","title":"自動車保険金請求書 2024年度","who":"Müller"}"#,
        &[
            "0001",
            "2024-0001",
            "CLM-2024-00*",
            "保険",
            "請求書",
            "書",
            "険",
            "2024年",
            "muller",
        ],
        &["CLM-2024-1*", "2024-000", "保金", "2023年"],
    );
}

#[test]
fn a_long_value_is_matched_whole() {
    let value = "x".repeat(2000);
    check(
        &format!(r#"{{"a":"{value}1"}}"#),
        &[&format!("a:{value}1"), "a:xxx*"],
        &[&format!("a:{value}2")],
    );
}

#[test]
fn limits_are_named() {
    for (query, limit) in [
        ("(".repeat(21), "20"),
        ("a ".repeat(401), "400"),
        ("a".repeat(8193), "8192"),
        ("\"a b\"~51".to_owned(), "50"),
    ] {
        assert!(
            Filter::parse(&query, CaseIds::IgnoreCase)
                .unwrap_err()
                .to_string()
                .contains(limit)
        );
    }
}

#[test]
fn sorting_puts_numbers_then_dates_then_text_and_the_missing_last() {
    let values = [
        r#"{"a":-2}"#,
        r#"{"a":[9,500]}"#,
        r#"{"a":10}"#,
        r#"{"a":"2024-01-01"}"#,
        r#"{"a":"apple"}"#,
        r#"{"a":"Apple pie"}"#,
        "{}",
    ];
    let sort = Sort::parse("A").unwrap().unwrap();
    let position = |attributes: &&str| Position {
        key: document(attributes)
            .sort_key(&sort.column)
            .map(str::to_owned),
        id: crate::DocumentId::from_u128(0),
    };
    assert!(
        values
            .iter()
            .map(position)
            .is_sorted_by(|a, b| sort.compare(a, b).is_lt())
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_short_text_is_a_query(query in r#"([-()"“:*.<>=@\\ aé保1]|OR |NOT |AND |attr\.|size:|a:){0,18}"#) {
        prop_assert!(Filter::parse(&query, CaseIds::IgnoreCase).is_ok());
    }
}
