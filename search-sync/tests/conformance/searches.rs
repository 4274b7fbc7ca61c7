//! Whole searches, as people type them.

use std::collections::BTreeSet;

use casestore_core::{Actor, Role, Target, moment};
use casestore_search::SearchRequest;
use futures::future::join_all;
use serde_json::json;

use crate::{Subject, stack::*};

pub async fn words_numbers_mail_and_dates_are_found_as_typed(subject: &Subject) {
    let stack = Stack::new(subject).await;
    let files = [
        (
            "plural",
            "Two invoices for the damaged windows. Invoices, invoices!",
        ),
        (
            "exact",
            "One long letter that mentions, among very many other things, an invoice.",
        ),
        (
            "german",
            "Ihre Hausratversicherung, Firma Schlüter, Büro Koehler, Größenänderung",
        ),
        ("arabic", "المحكمة رقم ٤٥٦٧"),
        ("grouped", "Pay 12,480.50 to DE00 1234 5678 9012 3456 78."),
        ("compact", "Call 5559876543 about 9100,5 euros."),
    ];
    for (name, text) in files {
        stack.file(json!({"name": name}), text, &[]).await;
    }
    let headers = [
        ("subject", "RE: Water damage at the depot"),
        ("from", "adjuster@survey.example"),
        ("date", "2024-03-31T18:30:00-07:00"),
    ];
    stack.file(json!({"name": "mail"}), "Hello", &headers).await;
    let dated = r#"{"name":"dated","created_at":"2024-06-01T03:00:00Z","attributes":{"loss_date":"2024-06-01","amount":1500}}"#;
    stack.record("C", dated).await;
    stack.settle().await;

    let mut in_los_angeles = admin();
    in_los_angeles.time_zone = moment::time_zone("America/Los_Angeles").unwrap();
    let expected: [(&str, &[&str]); 22] = [
        ("invoice", &["exact", "plural"]),
        ("invoices", &["plural", "exact"]),
        ("\"invoice\"", &["exact"]),
        ("invoice -window", &["exact"]),
        ("Schlueter Köhler", &["german"]),
        ("*versicherung", &["german"]),
        ("*änderung *rat*", &["german"]),
        ("*كمة", &["arabic"]),
        ("4567", &["arabic"]),
        ("12480.5", &["grouped"]),
        ("DE00123456789012345678", &["grouped"]),
        ("(555) 987 6543", &["compact"]),
        ("9,100.50", &["compact"]),
        ("@subject:depot", &["mail"]),
        ("@from:*@survey.example", &["mail"]),
        ("@date:2024-03-31", &["mail"]),
        ("amount > 1,000", &["dated"]),
        ("amount > $2,000", &[]),
        ("created_at:May 2024", &["dated"]),
        ("created_at:2024-06", &[]),
        ("\"Loss date\":2024-06", &["dated"]),
        ("loss_date:2024-05", &[]),
    ];
    for (query, found) in expected {
        let results = stack.search(&in_los_angeles, query).await;
        assert_eq!(
            (names(&results), &results.warnings),
            (found.to_vec(), &vec![]),
            "{query}"
        );
    }
    let longest = ["invoices Schlüter 12,480.50 *ung"; 18].join(" ");
    assert_eq!(stack.search(&admin(), &longest).await.total, 0);
    stack.close().await;
}

pub async fn advice_comes_only_from_what_the_caller_may_see(subject: &Subject) {
    let stack = Stack::new(subject).await;
    stack
        .file(json!({"name": "a"}), "The reimbursement for the крыша", &[])
        .await;
    let hidden = json!({"name": "b", "groups": ["medical"], "attributes": {"diagnosis": "x"}});
    stack.file(hidden, "Signs of leukaemia", &[]).await;
    stack.settle().await;

    let reader = Actor::new("reader", Role::Reader, Vec::new());
    for (actor, query, suggestion) in [
        (
            &reader,
            "the reimbersement -leukemia",
            Some("the reimbursement -leukemia"),
        ),
        (
            &reader,
            "\"the riembursement\"",
            Some("\"the reimbursement\""),
        ),
        (&reader, "крыжа", Some("крыша")),
        (&reader, "reimbersement absent", None),
        (&reader, "leukemia", None),
        (&admin(), "leukemia", Some("leukaemia")),
    ] {
        let results = stack.search(actor, query).await;
        assert_eq!(
            (results.total, results.suggestion.as_deref()),
            (0, suggestion),
            "{query}"
        );
    }
    assert_eq!(
        stack.search(&admin(), "diagnosis:y").await.warnings.len(),
        0
    );
    assert!(
        stack.search(&reader, "diagnosis:y").await.warnings[0]
            .contains("has an attribute diagnosis")
    );
    stack.close().await;
}

/// There are more hits than a cursor ranks, and every page comes after writes that shift all the scores.
pub async fn paging_by_best_match_loses_and_repeats_nothing_while_others_write(subject: &Subject) {
    let stack = Stack::new(subject).await;
    let letter = |number: usize| {
        json!({"name": format!("letter {}{number}", "dear ".repeat(number % 7))}).to_string()
    };
    let letters: Vec<_> = (0..620).map(letter).collect();
    let letters = join_all(letters.iter().map(|json| stack.record("C", json))).await;
    stack.settle().await;

    let mut request = SearchRequest::new("letter");
    request.limit = 70;
    let mut seen = Vec::new();
    loop {
        let writes = async {
            // One that has been shown gets a worse score, and one that has not a better one.
            let shown = seen
                .last()
                .into_iter()
                .map(|id| (*id, "letter and a very long tail of other words"));
            let waiting = letters
                .iter()
                .rev()
                .find(|letter| !seen.contains(&letter.id));
            for (id, name) in shown.chain(waiting.map(|letter| (letter.id, "letter letter"))) {
                let patch = serde_json::from_value(json!({"name": name})).unwrap();
                let target = Target::new(&letters[0].case, id);
                stack
                    .repository
                    .edit(&admin(), target, &patch)
                    .await
                    .unwrap();
            }
            let memo = json!({"name": "memo ".repeat(20)}).to_string();
            join_all((0..20).map(|_| stack.record("D", &memo))).await;
            stack.settle().await;
        };
        let (page, ()) = tokio::join!(
            async { stack.indexes.search(&admin(), &request).await.unwrap() },
            writes
        );
        seen.extend(page.hits.iter().map(|hit| hit.document.id));
        request.cursor = page.next;
        match &request.cursor {
            Some(cursor) => assert!(cursor.len() < 4096),
            None => break,
        }
    }
    assert_eq!(seen.len(), letters.len());
    assert_eq!(
        BTreeSet::from_iter(seen),
        letters.iter().map(|letter| letter.id).collect()
    );

    request.limit = 1000;
    let all = stack.indexes.search(&admin(), &request).await.unwrap();
    (request.skip, request.limit) = (490, 20);
    let skipped = stack.indexes.search(&admin(), &request).await.unwrap();
    assert_eq!(names(&skipped), names(&all)[490..510]);
    stack.close().await;
}
