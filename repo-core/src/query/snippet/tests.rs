use super::{highlighter::PART_BYTES, *};
use crate::{
    Text,
    query::{Dialect, Filter, Languages},
};

fn snippet(query: &str, text: &str) -> Option<String> {
    Filter::parse(query, crate::CaseIds::IgnoreCase)
        .unwrap()
        .snippet(text)
}

#[test]
fn matches_are_marked_and_the_text_is_escaped() {
    let expected =
        "x &lt;script&gt; <mark>Müller</mark> &amp; <mark>water</mark> <mark>damage</mark>, water";
    assert_eq!(
        snippet(
            "muller \"water damage\" -script",
            "x <script>\n\n Müller & water damage, water"
        )
        .unwrap(),
        expected
    );
    assert_eq!(
        snippet("保険", "自動車保険金請求書").unwrap(),
        "自動車<mark>保険</mark>金請求書"
    );
    assert_eq!(
        (snippet("absent", "the start").as_deref(), snippet("a", "")),
        (Some("the start"), None)
    );
}

#[test]
fn the_last_word_of_a_long_text_is_found_past_words_that_contain_it() {
    for filler in ["waterproof roofing ", "Dächer, waterproof "] {
        let text = format!("{}ROOF", filler.repeat(40 * PART_BYTES / filler.len()));
        assert!(
            snippet("roof", &text)
                .unwrap()
                .ends_with("<mark>ROOF</mark>")
        );
    }
}

#[test]
fn a_match_deep_in_the_text_is_found() {
    let text = format!(
        "{}roof leak{}",
        "ü ".repeat(PART_BYTES - 1),
        " b".repeat(100)
    );
    assert_eq!(
        snippet("\"roof leak\"", &text).unwrap(),
        format!(
            "… {}<mark>roof</mark> <mark>leak</mark>{} …",
            "ü ".repeat(8),
            " b".repeat(22)
        )
    );
}

fn best(query: &str, attributes: &str, text: &str) -> Snippet {
    let languages = Languages::default();
    let dialect = Dialect::documents(crate::CaseIds::IgnoreCase, jiff::Timestamp::UNIX_EPOCH);
    let filter = Filter::parse_in(query, &dialect.in_languages(languages)).unwrap();
    let document = crate::query::tests::record(attributes);
    let text = Text::new(1, Vec::new(), text.to_owned());
    Highlighter::new(&filter, languages)
        .snippet(&document, Some(&text))
        .unwrap()
}

#[test]
fn other_forms_endings_and_grouped_numbers_are_marked() {
    for (query, text, expected) in [
        ("invoice", "Two invoices.", "Two <mark>invoices</mark>"),
        ("invoices", "An invoice", "An <mark>invoice</mark>"),
        ("Schlueter", "Firma Schlüter", "Firma <mark>Schlüter</mark>"),
        (
            "*versicherung",
            "Ihre Hausratversicherung",
            "Ihre <mark>Hausratversicherung</mark>",
        ),
        (
            "12480.5",
            "pay 12,480.50 now",
            "pay <mark>12</mark>,<mark>480</mark>.<mark>50</mark> now",
        ),
        ("123 456", "ref 123456", "ref <mark>123456</mark>"),
        ("4567", "رقم ٤٥٦٧", "رقم <mark>٤٥٦٧</mark>"),
    ] {
        for filler in [0, 3 * PART_BYTES] {
            let text = format!("{}{text}", "\n".repeat(filler));
            let html = best(query, "{}", &text).html;
            assert_eq!(html.trim_start_matches("… "), expected, "{query}");
        }
    }
}

#[test]
fn the_passage_with_most_of_the_query_wins_however_late_it_is() {
    let text = format!(
        "{}The tiles hold asbestos.",
        "Some tiles fell. And so on. ".repeat(5000)
    );
    let snippet = best("tiles asbestos", "{}", &text);
    assert!(
        snippet
            .html
            .ends_with("<mark>tiles</mark> hold <mark>asbestos</mark>")
    );
    assert!(snippet.is_complete);
    assert!(!best("tiles asbestos", "{}", &text[..1000]).is_complete);
}

#[test]
fn an_attribute_shows_what_the_text_does_not() {
    let attributes = r#"{"<by>":"Ann Lee","cause":"hail"}"#;
    assert_eq!(
        best("lee", attributes, "Hail fell").html,
        "&lt;by&gt;: Ann <mark>Lee</mark>"
    );
    assert_eq!(
        best("hail", attributes, "Hail fell").html,
        "<mark>Hail</mark> fell"
    );
    assert_eq!(
        best("lee fell", attributes, "Hail fell").html,
        "&lt;by&gt;: Ann <mark>Lee</mark> · Hail <mark>fell</mark>"
    );
}
