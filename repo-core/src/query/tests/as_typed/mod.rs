//! Words, numbers and dates as people type them.

mod values;
mod words;

use proptest::prelude::*;

use super::{document, record};
use crate::{CaseIds, Text, moment, query::*};

fn dialect(zone: &str, languages: &[&str]) -> Dialect {
    let languages = Vec::from_iter(languages.iter().map(|name| name.to_string()));
    Dialect::documents(CaseIds::IgnoreCase, "2024-03-26T02:00:00Z".parse().unwrap())
        .in_time_zone(moment::time_zone(zone).unwrap())
        .in_languages(languages.try_into().unwrap())
}

fn english() -> Dialect {
    dialect("UTC", &["english"])
}

fn with_text(text: &str, fields: &[(&str, &str)]) -> Searchable {
    let fields = fields
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()));
    let text = Text::new(1, fields.collect(), text.to_owned());
    document("{}").with_text(&text, CaseIds::IgnoreCase)
}

/// None of the queries may draw a warning.
#[track_caller]
fn check(dialect: &Dialect, document: &Searchable, found_by: &[&str], missed_by: &[&str]) {
    for (queries, expected) in [(found_by, true), (missed_by, false)] {
        for text in queries {
            let query = Query::parse(text, dialect).unwrap();
            assert_eq!(query.warnings(true), [""; 0], "{text}");
            assert_eq!(
                query.matches(&mut document.clone()),
                expected,
                "{text} as {:?}",
                query.filter
            );
        }
    }
}

#[test]
fn what_cannot_be_understood_draws_a_warning_that_names_it() {
    for (text, expected) in [
        ("loss_date:2024-04-31", "no such date as 2024-04-31"),
        ("loss_date:>31 April 2024", "no such date as 31 April 2024"),
        ("loss_date:>03/01/2024", "2024-01-03 or 2024-03-01"),
        ("created_at:soon", "\"soon\" is not a date"),
        ("size:big", "\"big\" is not a number"),
        ("amount:>1,0000", "neither a number nor a date"),
        ("amount:>lots", "by the alphabet"),
        ("amount:>", "neither a number nor a date"),
        ("amount:>1.000", "could be 1000"),
        ("amount:20..10", "write 10..20"),
        ("amount:5..2024-01-01", "different kinds"),
        ("@holds:*", "there is no field @holds"),
        ("@text:faild", "use one of pending"),
        ("name:*.pdf", "only a value's end"),
        ("hail or wind", "write OR"),
        ("type:memo >1000", "follows no field"),
    ] {
        let warnings = Query::parse(text, &english()).unwrap().warnings(true);
        assert!(
            warnings.len() == 1 && warnings[0].contains(expected),
            "{text}: {warnings:?}"
        );
        assert!(Query::parse_strictly(text, &english()).is_err(), "{text}");
    }
    let document = document(r#"{"loss_date":"2024-03-01","amount":5,"odd":"03/01/2024"}"#);
    for text in [
        "loss_date:>03/01/2023",
        "loss_date:<2024-04-31",
        "amount:>1,0000",
    ] {
        assert!(
            !Query::parse(text, &english())
                .unwrap()
                .filter
                .matches(&document),
            "{text}"
        );
    }
    check(
        &english(),
        &document,
        &["odd:\"03/01/2024\"", "odd:<\"a\""],
        &[],
    );
    assert!(
        Query::parse("folder:a", &english())
            .unwrap()
            .warnings(false)[0]
            .contains("folder:a/")
    );
}

#[test]
fn a_word_that_leaves_out_its_own_other_form_is_explained() {
    let hints = |text| Query::parse(text, &english()).unwrap().warnings(false);
    assert!(hints("invoice -invoices")[0].contains("write -\"invoices\""));
    assert_eq!(hints("invoice -draft"), [""; 0]);
}

#[test]
fn a_stored_query_keeps_its_meaning() {
    let stored = Dialect::stored(CaseIds::IgnoreCase);
    let document = document(r#"{"amount":500,"type":"invoice","loss_date":"2024-03-01"}"#);
    let (then, now) = (
        ["amount:>1,000"],
        [
            "type: invoice",
            "loss_date:2024",
            "folder:repairs/",
            "@kind:pdf",
            "*mate",
        ],
    );
    check(&stored.clone().literal(), &document, &then, &now);
    check(&stored, &document, &now, &then);
    check(&stored, &document, &[], &["invoices"]);
    assert!(Query::parse_strictly("loss_date:today", &stored).is_err());
}

#[test]
fn a_query_too_long_for_word_forms_is_still_answered() {
    let query = Query::parse_strictly(&"invoices ".repeat(400), &english()).unwrap();
    assert!(query.warnings(true)[0].contains("only as they are written"));
    assert!(query.matches(&mut with_text("invoices", &[])));
}

#[test]
fn names_sort_naturally_when_asked_to() {
    let names = [
        "1",
        "doc-2",
        "Doc-010",
        "doc-10b",
        "doc-999999999",
        "doc-1000000000",
        "doc-a",
    ];
    let sort = Sort::parse(Sort::NATURAL_NAME).unwrap().unwrap();
    let position = |name: &str| {
        let mut document = record("{}");
        document.name = name.to_owned();
        sort.position(&document)
    };
    assert!(
        names
            .map(position)
            .is_sorted_by(|a, b| sort.compare(a, b).is_lt())
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_run_of_numbers_and_signs_is_indexed_and_finds_itself(text in r#"([0-9]{1,4}|[-., ()/'٤ü保]|DE|\*|a:|>|\.\.|May){1,24}"#) {
        let mut document = with_text(&text, &[("from", &text)]);
        let query = Query::parse(&text, &english()).unwrap();
        query.filter.snippet(&text);
        let phrase = Query::parse(&format!("\"x {text}\""), &english()).unwrap();
        query.matches(&mut document);
        let text = format!("x {text}");
        prop_assert!(phrase.matches(&mut with_text(&text, &[])));
    }
}
