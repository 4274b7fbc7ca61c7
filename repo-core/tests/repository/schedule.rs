//! Retention rules: what they cover, and that no edit or move gets a document out from under one.

use casestore_core::*;

use crate::world::*;

async fn add_rule(
    world: &World,
    query: &str,
    trigger: Trigger,
    period: &str,
) -> Result<RetentionRule> {
    let rule = NewRetentionRule::new(query, trigger, period);
    world
        .repository
        .add_retention_rule(&admin(), query, &rule)
        .await
}

async fn put(world: &World, in_case: &str, attributes: &str) -> Document {
    let metadata = format!(r#"{{"name":"a","attributes":{attributes}}}"#);
    world
        .try_put(in_case, &metadata, "x")
        .await
        .unwrap()
        .document
}

async fn set(world: &World, document: &Document, attributes: &str) -> Document {
    let writer = Actor::new("clerk", Role::Writer, Vec::new());
    let patch = json(&format!(r#"{{"attributes":{attributes}}}"#));
    world
        .repository
        .edit(&writer, target(document), &patch)
        .await
        .unwrap()
}

/// Whether a delete would be refused. One that goes through is undone.
async fn is_kept(world: &World, document: &Document) -> bool {
    match world.repository.delete(&admin(), target(document)).await {
        Ok(_) => world
            .repository
            .restore(&admin(), target(document))
            .await
            .is_err(),
        Err(error) => {
            assert!(error.to_string().contains("retention"), "{error}");
            true
        }
    }
}

async fn due(world: &World, in_case: Option<&str>, query: &str) -> Vec<Due> {
    let mut request = DisposalRequest::default();
    request.case = in_case.map(case);
    request.query = query.to_owned();
    request.limit = 1;
    let mut due = Vec::new();
    loop {
        let page = world
            .repository
            .find_disposals(&admin(), &request)
            .await
            .unwrap();
        due.extend(page.due);
        request.cursor = page.next;
        if request.cursor.is_none() {
            return due;
        }
    }
}

async fn add_a_rule_for_each_trigger(world: &World, date_attribute: &str) {
    for (query, trigger) in [
        ("type:invoice", Trigger::Created),
        ("type:medical", Trigger::CaseClosed),
        ("type:contract", Trigger::Attribute(date_attribute.into())),
    ] {
        add_rule(world, query, trigger, "10 days").await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn each_trigger_starts_its_period_and_until_then_the_document_is_kept() {
    let world = World::simulated().await;
    let documents = [
        put(&world, "A", r#"{"type":"invoice"}"#).await,
        put(&world, "A", r#"{"type":"medical"}"#).await,
        put(&world, "B", r#"{"type":"contract"}"#).await,
        put(&world, "B", r#"{"type":"memo"}"#).await,
    ];
    add_a_rule_for_each_trigger(&world, "Ends_On").await;
    let kept = async || {
        let mut kept = Vec::new();
        for document in &documents {
            kept.push(is_kept(&world, document).await);
        }
        kept
    };

    assert_eq!(kept().await, [true, true, true, false]);
    days_pass(11).await;
    assert_eq!(kept().await, [false, true, true, false]);
    edit_case(&world, "A", r#"{"status":"closed"}"#).await;
    set(&world, &documents[2], r#"{"ends_on":"2030-01-20"}"#).await;
    days_pass(11).await;
    assert_eq!(kept().await, [false, false, true, false]);
    let terms = world
        .repository
        .retention(&admin(), &case("B"), documents[2].id)
        .await
        .unwrap();
    assert_eq!(
        terms[0].until,
        Some("2030-01-31T00:00:00Z".parse().unwrap())
    );
    days_pass(9).await;

    let ids = |due: Vec<Due>| -> Vec<_> { due.iter().map(|due| due.id).collect() };
    let mut all = ids(due(&world, None, "").await);
    all.sort();
    let mut expected: Vec<_> = documents[..3].iter().map(|document| document.id).collect();
    expected.sort();
    assert_eq!(all, expected);
    assert_eq!(ids(due(&world, Some("B"), "").await), [documents[2].id]);
    let of_closed = due(&world, None, "@case.status:closed -type:invoice").await;
    assert!(
        of_closed[0]
            .reason
            .contains("10 days after its case closes")
    );
    assert_eq!(ids(of_closed), [documents[1].id]);

    world
        .repository
        .dispose(&admin(), target(&documents[0]))
        .await
        .unwrap();
    fails(
        world
            .repository
            .dispose(&admin(), target(&documents[3]))
            .await,
        ErrorKind::Conflict,
        "no retention",
    );
}

#[tokio::test(start_paused = true)]
async fn no_edit_shortens_what_a_rule_gave() {
    let world = World::simulated().await;
    add_a_rule_for_each_trigger(&world, "ends").await;
    let retyped = put(&world, "A", r#"{"type":"invoice"}"#).await;
    let awaits_closing = put(&world, "A", r#"{"type":"medical"}"#).await;
    let backdated = put(&world, "A", r#"{"type":"contract","ends":"2030-01-05"}"#).await;
    let emptied = put(&world, "A", r#"{"type":"contract","ends":"2030-01-05"}"#).await;
    let undated = put(&world, "A", r#"{"type":"contract"}"#).await;

    assert_eq!(
        set(&world, &retyped, r#"{"note":"x"}"#).await.retain_until,
        None
    );
    for document in [&retyped, &awaits_closing, &undated] {
        set(&world, document, r#"{"type":"memo"}"#).await;
    }
    set(&world, &emptied, r#"{"ends":null}"#).await;
    for document in [&backdated, &emptied] {
        set(&world, document, r#"{"ends":"1999-01-01"}"#).await;
    }
    days_pass(9).await;
    for document in [&retyped, &awaits_closing, &backdated, &emptied, &undated] {
        assert!(is_kept(&world, document).await, "{document:?}");
    }

    days_pass(7).await;
    for document in [&retyped, &backdated, &emptied, &undated] {
        assert!(!is_kept(&world, document).await, "{document:?}");
    }
    assert!(is_kept(&world, &awaits_closing).await);
    edit_case(&world, "A", r#"{"status":"closed"}"#).await;
    days_pass(11).await;
    assert_eq!(due(&world, None, "").await.len(), 5);
}

#[tokio::test(start_paused = true)]
async fn only_an_admin_starts_a_period_in_the_past() {
    let world = World::simulated().await;
    add_a_rule_for_each_trigger(&world, "ends").await;
    let by_writer = put(&world, "A", r#"{"type":"contract"}"#).await;
    let ends_today = put(&world, "A", r#"{"type":"contract"}"#).await;
    let by_admin = put(&world, "A", r#"{"type":"contract"}"#).await;

    set(&world, &by_writer, r#"{"ends":"1999-01-01"}"#).await;
    let edited = set(&world, &ends_today, r#"{"ends":"2030-01-01"}"#).await;
    let patch = json(r#"{"attributes":{"ends":"1999-01-01"}}"#);
    world
        .repository
        .edit(&admin(), target(&by_admin), &patch)
        .await
        .unwrap();

    assert_eq!(edited.retain_until, None);
    assert!(!is_kept(&world, &by_admin).await);
    days_pass(9).await;
    assert!(is_kept(&world, &by_writer).await);
    days_pass(2).await;
    assert!(!is_kept(&world, &by_writer).await);
}

#[tokio::test(start_paused = true)]
async fn only_an_admin_refiles_and_the_retention_goes_along() {
    let world = World::simulated().await;
    let repository = &world.repository;
    edit_case(&world, "LONG-CLOSED", r#"{"status":"closed"}"#).await;
    days_pass(100).await;
    edit_case(&world, "WRONG", r#"{"retain_after_close":"30 days"}"#).await;
    let document = put(&world, "WRONG", "{}").await;
    let to = case("LONG-CLOSED");

    fails(
        repository
            .move_document(&admin(), target(&document), &to)
            .await,
        ErrorKind::Conflict,
        "retention",
    );
    let writer = Actor::new("clerk", Role::Writer, Vec::new());
    fails(
        repository
            .refile_document(&writer, target(&document), &to)
            .await,
        ErrorKind::Forbidden,
        "admin",
    );
    let hold = repository
        .hold_case(&admin(), &case("WRONG"), "audit")
        .await
        .unwrap();
    fails(
        repository
            .refile_document(&admin(), target(&document), &to)
            .await,
        ErrorKind::Conflict,
        "legal hold",
    );
    repository
        .release_case_hold(&admin(), &case("WRONG"), &hold.id)
        .await
        .unwrap();

    let moved = repository
        .refile_document(&admin(), target(&document), &to)
        .await
        .unwrap();
    assert_eq!(
        (&moved.case, moved.period_in_words().unwrap().as_str()),
        (&to, "30 days")
    );
    days_pass(29).await;
    assert!(is_kept(&world, &moved).await);
    days_pass(2).await;
    assert_eq!(due(&world, None, "").await[0].id, moved.id);
}

#[tokio::test(start_paused = true)]
async fn a_rule_is_withdrawn_within_a_day_and_after_that_only_retired() {
    let world = World::simulated().await;
    let repository = &world.repository;
    let earlier = put(&world, "A", "{}").await;
    add_rule(&world, "*", Trigger::Created, "700 years")
        .await
        .unwrap();
    fails(
        add_rule(&world, "*", Trigger::Created, "7 years").await,
        ErrorKind::Conflict,
        "never changes",
    );
    repository
        .withdraw_retention_rule(&admin(), "*")
        .await
        .unwrap();
    assert!(!is_kept(&world, &earlier).await);
    let listed = repository.retention_rules(&admin()).await.unwrap();
    assert!(listed[0].is_withdrawn && listed[0].retired_by.is_some());

    let rule = add_rule(&world, "*", Trigger::Created, "7 years")
        .await
        .unwrap();
    days_pass(2).await;
    assert_eq!(
        add_rule(&world, "*", Trigger::Created, "P7Y")
            .await
            .unwrap(),
        rule
    );
    fails(
        repository.withdraw_retention_rule(&admin(), "*").await,
        ErrorKind::Conflict,
        "24 hours",
    );
    repository
        .retire_retention_rule(&admin(), "*")
        .await
        .unwrap();
    days_pass(1).await;
    assert!(is_kept(&world, &earlier).await);
    assert!(!is_kept(&world, &put(&world, "A", "{}").await).await);

    for query in [
        "@case.line:motor",
        "@hold:*",
        "@subject:x",
        "modified_at:2024",
        "?",
        "",
    ] {
        assert_eq!(
            add_rule(&world, query, Trigger::Created, "1y")
                .await
                .unwrap_err()
                .kind(),
            ErrorKind::Invalid,
            "{query}"
        );
    }
    fails(
        add_rule(&world, "type:x", Trigger::Created, "6m").await,
        ErrorKind::Invalid,
        "months or minutes",
    );
}

#[tokio::test]
async fn a_rule_that_is_added_during_a_purge_stops_it() {
    let world = World::new().await;
    let document = put(&world, "A", r#"{"type":"invoice"}"#).await;
    world
        .repository
        .delete(&admin(), target(&document))
        .await
        .unwrap();
    let actor = admin();
    let purge = world.repository.purge(&actor, target(&document));
    let add = async {
        add_rule(&world, "type:invoice", Trigger::Created, "1 year")
            .await
            .unwrap()
    };
    fails(
        world.kv.interrupt(purge, add).await,
        ErrorKind::Conflict,
        "by the rule",
    );
}
