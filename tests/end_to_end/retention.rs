//! Retention periods, and disposal at their end.

use crate::{browser::*, installation::*};

#[test]
fn what_was_stored_after_its_retention_ended_is_disposed_of_only_when_asked_for() {
    let installation = Installation::new();
    installation.put("A", "old.txt", "a", &[]);
    installation.run(&["case", "edit", "A", "--retain-until", "2020-01-01"]);
    installation.put("A", "new.txt", "a", &[]);
    installation.run(&["case", "edit", "A", "--retain-until", "2020-01-02"]);
    let output = installation.output(&["dispose"]);
    let list = text(&output.stdout);
    let warnings = text(&output.stderr);
    assert!(
        list.contains("old.txt")
            && !list.contains("new.txt")
            && warnings.contains("left out 1 document"),
        "{output:?}"
    );
    assert!(
        list.contains("open") && list.contains("its case was retained until 2020-01-03"),
        "{list}"
    );
    installation.run(&["dispose", "--yes"]);
    assert_eq!(field(&installation.json(&["ls", "A"]), "name"), ["new.txt"]);
    assert_eq!(
        installation.json(&["dispose", "--include-late", "--yes"])[0]["due"]["is_late"],
        true
    );
    assert!(installation.json(&["ls", "A"]).is_empty());
}

#[tokio::test]
async fn a_retention_period_is_never_ambiguous_and_reads_back_in_words() {
    let installation = Installation::new();
    for period in ["6m", "6M", "6 m", "1y 6m"] {
        installation.fails(
            &["case", "edit", "A", "--retain-after-close", period],
            1,
            "months or minutes",
        );
    }
    for (period, words) in [
        ("PT6M", "6 minutes"),
        ("6mo", "6 months"),
        ("P1Y6M", "1 year 6 months"),
        ("7Y", "7 years"),
    ] {
        assert!(
            installation
                .run(&["case", "edit", "A", "--retain-after-close", period])
                .contains(words),
            "{period}"
        );
    }
    assert_eq!(
        installation.json(&["case", "show", "A"])[0]["retain_after_close"],
        "P7Y"
    );
    installation.run(&[
        "token",
        "create",
        "brief",
        "--role",
        "reader",
        "--expires",
        "30m",
    ]);
    let server = installation.serve();
    let page = Browser::signed_in(&server, &server.token)
        .await
        .page("/cases/A/details")
        .await;
    assert!(page.contains("Kept for 7 years"));
}
