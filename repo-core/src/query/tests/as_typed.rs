//! Words, numbers and dates as people type them.

use proptest::prelude::*;

use super::record;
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
    super::document("{}").with_text(&text, CaseIds::IgnoreCase)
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
fn a_word_finds_its_other_forms_unless_it_is_in_quotes() {
    check(
        &english(),
        &with_text("Two invoices for the damaged window", &[]),
        &[
            "invoice",
            "invoicing",
            "windows",
            "damage",
            "\"invoices\"",
            "estimates",
            "*dow",
            "*voi*",
        ],
        &[
            "\"invoice\"",
            "\"windows\"",
            "-invoice",
            "wind",
            "*voi",
            "\"damage window\"",
        ],
    );
    let houses = with_text("Die Häuser, les fenêtres réparées", &[]);
    check(
        &dialect("UTC", &["de", "fr"]),
        &houses,
        &["Haus", "Haeuser", "réparer", "fenetre"],
        &["Maus"],
    );
    check(
        &dialect("UTC", &[]),
        &houses,
        &["hauser"],
        &["Haus", "fenetre"],
    );
}

#[test]
fn ue_stands_for_an_umlaut_and_for_nothing_else() {
    check(
        &english(),
        &with_text("Schlüter, Büro Koehler, Søren, a pot", &[]),
        &["Schlueter", "schluter", "buero", "Köhler", "Soeren"],
        &["poet", "Kohler", "\"Schlueter\""],
    );
}

#[test]
fn a_number_is_found_however_either_side_groups_it() {
    let kinds: [&[&str]; 7] = [
        &[
            "12480.50",
            "12,480.50",
            "12.480,50",
            "12 480,50",
            "12'480.5",
            "$12480,5",
            "١٢٬٤٨٠٫٥٠",
        ],
        &[
            "1234567",
            "1,234,567",
            "1.234.567",
            "12,34,567",
            "1 234 567",
        ],
        &[
            "DE00123456789012345678",
            "DE00 1234 5678 9012 3456 78",
            "de00-1234-5678-9012-3456-78",
        ],
        &["GB29NWBK60161331926819", "GB29 NWBK 6016 1331 9268 19"],
        &[
            "5559876543",
            "(555) 987-6543",
            "555.987.6543",
            "555 987 6543",
            "555/9876543",
        ],
        &["0123456789", "01.23.45.67.89", "01 23 45 67 89"],
        &["CLM20240009", "CLM-2024-0009"],
    ];
    for (number, spellings) in kinds.iter().enumerate() {
        let others = kinds
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != number);
        let others: Vec<_> = others
            .flat_map(|(_, spellings)| spellings.iter().copied())
            .collect();
        for written in *spellings {
            let document = with_text(&format!("Of 3, pay {written}, by 5 May."), &[]);
            check(&english(), &document, spellings, &others);
            let quoted: Vec<_> = spellings.iter().map(|it| format!("\"{it}\"")).collect();
            check(
                &english(),
                &document,
                &Vec::from_iter(quoted.iter().map(String::as_str)),
                &[],
            );
        }
    }
}

#[test]
fn numbers_that_only_share_their_digits_stay_apart() {
    check(
        &english(),
        &with_text(
            "Pages 10-15, 1234.56 and 7,250.00 9,100.25; section 3.10, POL-2024-0007 in CLM. +1 555 987 6543",
            &[],
        ),
        &[
            "7250",
            "7250.00",
            "9100.25",
            "1,234.56",
            "555-987-6543",
            "15559876543",
        ],
        &[
            "1015",
            "123456",
            "725000",
            "72.50",
            "7250.50",
            "3.1",
            "CLM-2024-0007",
            "9100.00",
        ],
    );
}

#[test]
fn a_number_is_found_with_or_without_what_people_leave_out() {
    let pairs: [(&str, &[&str], &[&str]); 7] = [
        (
            "1.500,- EUR and 2500, not 3500.75 or 4,500.75",
            &["1500.00", "2,500.00"],
            &["3500.00", "4500.00"],
        ),
        (
            "(555) 987-6543",
            &["+1 555 987 6543", "+15559876543", "1-555-987-6543"],
            &["+1 555 987 6544"],
        ),
        ("+49 (0)30 9876543", &["+49309876543", "030 9876543"], &[]),
        ("+44 161 496 0000", &["0161 496 0000"], &[]),
        (
            "0171 2345678 / 0221 998877",
            &["01712345678", "0221998877", "+49 221 998877"],
            &[],
        ),
        (
            "FR14 2004 1010 0505 0001 3M02 606",
            &["FR1420041010050500013M02606"],
            &[],
        ),
        ("4111 1111 1111 1111 12/26", &["4111111111111111"], &[]),
    ];
    for (text, found_by, missed_by) in pairs {
        check(&english(), &with_text(text, &[]), found_by, missed_by);
    }
}

#[test]
fn mail_matches_by_word_and_by_domain_but_attributes_compare_whole() {
    let fields = [
        ("subject", "RE: Broken windows at the depot"),
        ("from", "Jörg Müller"),
        ("from", "ann.lee@mail.survey.example"),
    ];
    check(
        &english(),
        &with_text("", &fields),
        &[
            "@subject:depot",
            "@subject:window",
            "@subject:\"broken windows\"",
            "@subject:dep*",
            "@from:mueller",
            "@from:lee",
            "@from:ann.lee",
            "@from:*@mail.survey.example",
            "@from:@mail.survey.example",
            "@from:survey.example",
            "@from:*.survey.example",
            "@from:Ann.Lee@mail.survey.example",
        ],
        &[
            "@subject:\"window\"",
            "@subject:lee",
            "@to:lee",
            "@from:*@survey.example",
            "@from:vey.example",
            "@from:lee.ann@mail.survey.example",
            "name:roof",
        ],
    );
}

#[test]
fn amounts_and_fields_are_understood_as_people_write_them() {
    check(
        &english(),
        &super::document(r#"{"amount":1250.5,"type":"invoice","insured":"May","year":2024}"#),
        &[
            "amount:>1,000",
            "amount:>$1000",
            "amount:>1000€",
            "amount:>1 000",
            "amount:<=1.250,50",
            "amount:1,250.50",
            "amount:1250,5",
            "amount > 1000",
            "amount>1000",
            "amount: >= 1000 EUR",
            "amount:1,000..2,000",
            "amount:1000 .. 2000",
            "amount:[1000 TO *]",
            "amount:>١٠٠٠",
            "amount = 1250.5",
            "amount != 5",
            "type: invoice",
            "type : invoice",
            "type=invoice",
            "type: (memo OR invoice)",
            "-type: memo",
            "insured:May 2024",
            "year:2024",
            "size:> 10 KB",
            "amount:>100 - roof",
            "@kind:pdf",
            "folder:repairs/",
            "folder:repairs/roof/",
            "case:>100",
            "amount:>100 <2000",
            "amount:1000 to 2000",
            "amount:$1,000 - $2,000",
            "amount:1 250,50",
            "amount:<1.5 million",
            "amount:>1000 euros",
            "amount:>1250,-",
            "amount:>1.125",
            "amount:=1250.5",
        ],
        &[
            "amount:>2,000",
            "amount:>$2000",
            "amount > 2000",
            "amount:<1 000",
            "type: memo",
            "type != invoice",
            "folder:repairs",
            "folder:rep/",
            "amount:>100 AND <1000",
            "amount:>1 Mio",
            "type:=invoice",
        ],
    );
}

#[test]
fn dates_are_understood_as_people_write_them() {
    check(
        &english(),
        &super::document(r#"{"loss_date":"2024-03-26","Date Paid":"2024-04-02"}"#),
        &[
            "loss_date:>03/25/2024",
            "loss_date:26.03.2024",
            "loss_date:2024",
            "loss_date:2023..2024",
            "loss_date:2024-3",
            "loss_date:03/2024",
            "loss_date:2024-Q1",
            "loss_date:March 2024",
            "loss_date:26 March 2024 roof",
            "loss_date:\"Mar 26, 2024\"",
            "loss_date >= 26 Mar 2024",
            "loss_date:today",
            "\"Loss date\":2024-03",
            "\"date paid\":2024-04",
            "created_at:2024-3-1..2024-3-31",
            "created_at:1 March 2024..31 March 2024",
            "created_at:2024/03/11 09:30",
            "loss_date:03/03/2024..2025",
        ],
        &[
            "loss_date:>03/26/2024",
            "loss_date:2023",
            "loss_date:>2024",
            "loss_date:yesterday",
            "loss_date:2024-Q2",
            "\"Loss date\":2024-04",
        ],
    );
}

#[test]
fn days_are_the_askers_but_a_written_date_stays_as_it_was_written() {
    let attributes =
        r#"{"at":"2024-06-01T03:00:00Z","day":"2024-06-01","sent":"2024-05-31T18:30:00-07:00"}"#;
    let document = super::document(attributes);
    check(
        &dialect("America/Los_Angeles", &[]),
        &document,
        &[
            "at:2024-05",
            "day:2024-06",
            "day:>=2024-06-01",
            "sent:2024-05-31",
            "created_at:2024-03-11T02:30:00",
            "created_at:2024-03-11T09:30:00Z",
        ],
        &["at:2024-06", "day:2024-05", "sent:2024-06-01"],
    );
    check(
        &dialect("Pacific/Honolulu", &[]),
        &document,
        &["created_at:2024-03-10", "created_at:<2024-03-11"],
        &["created_at:2024-03-11"],
    );
    check(
        &english(),
        &document,
        &["at:2024-06-01", "sent:2024-05-31", "sent:2024-06-01"],
        &["at:2024-05-31"],
    );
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
    let document = super::document(r#"{"loss_date":"2024-03-01","amount":5,"odd":"03/01/2024"}"#);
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
    let document = super::document(r#"{"amount":500,"type":"invoice","loss_date":"2024-03-01"}"#);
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
