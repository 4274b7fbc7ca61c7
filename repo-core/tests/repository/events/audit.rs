//! The audit of the whole repository.

use std::time::Duration;

use tokio::time::sleep;

use super::*;

const DAY: Duration = Duration::from_secs(24 * 3600);

async fn audit(world: &World, choose: impl Fn(&mut AuditRequest)) -> Vec<AuditEvent> {
    let mut request = AuditRequest::default();
    request.limit = 3;
    choose(&mut request);
    let mut events = Vec::new();
    loop {
        let page = world.repository.audit(&admin(), &request).await.unwrap();
        events.extend(page.events);
        request.cursor = page.next;
        if request.cursor.is_none() {
            return events;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn events_are_found_by_time_person_action_and_case_in_either_order() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    for day in 0..40 {
        let document = world.put(["A", "B"][day % 2], "a").await;
        sleep(Duration::from_secs(1)).await;
        download(&world, &document).await;
        sleep(DAY).await;
    }
    let all = audit(&world, |_| {}).await;
    assert_eq!(all.len(), 80);
    assert!(all.is_sorted_by_key(|event| event.at));

    let now = repository.environment().now();
    let since = moment::first("2030-01-11", now).unwrap();
    let until = moment::last("2030-01-14", now).unwrap();
    for in_case in [None, Some(case("a"))] {
        for newest_first in [false, true] {
            let mut found = audit(&world, |request| {
                (request.since, request.until) = (Some(since), Some(until));
                request.by = Some("CLERK".to_owned());
                request.actions = vec![Action::Downloaded, Action::Purged];
                request.case = in_case.clone();
                request.newest_first = newest_first;
            })
            .await;
            if newest_first {
                found.reverse();
            }
            let step = if in_case.is_some() { 4 } else { 2 };
            assert_eq!(
                found,
                all[21..28]
                    .iter()
                    .step_by(step)
                    .cloned()
                    .collect::<Vec<_>>()
            );
        }
    }
    let refused = repository.audit(&clerk(), &AuditRequest::default()).await;
    fails(refused, ErrorKind::Forbidden, "admin");
}

#[tokio::test(start_paused = true)]
async fn a_days_audit_reads_no_more_in_a_longer_log() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let mut request = AuditRequest::default();
    request.since = Some("2030-01-02T00:00:00Z".parse().unwrap());
    request.until = Some("2030-01-02T23:59:59Z".parse().unwrap());
    let mut reads = Vec::new();
    for days in [3, 60] {
        for _ in 0..days {
            world.put("A", "a").await;
            repository.event_log().catch_up().await.unwrap();
            sleep(DAY).await;
        }
        let (page, count) = world
            .kv
            .count_reads(repository.audit(&admin(), &request))
            .await;
        assert_eq!(page.unwrap().events.len(), 1);
        reads.push(count);
    }
    assert_eq!(reads[0], reads[1]);
}

#[tokio::test]
async fn what_changes_no_record_is_audited_too() {
    let world = World::new().await;
    let repository = &world.repository;
    let document = world.put("A", "a").await;
    let hold = NewHold::new("suit", None);
    repository
        .place_document_hold(&admin(), target(&document), &hold)
        .await
        .unwrap();
    assert!(
        repository
            .delete(&clerk(), target(&document))
            .await
            .is_err()
    );
    assert!(
        repository
            .dispose(&admin(), target(&document))
            .await
            .is_err()
    );
    assert!(
        repository
            .begin_erasure(&admin(), &case("A"))
            .await
            .is_err()
    );
    repository
        .record_export(&clerk(), Some(&case("a")))
        .await
        .unwrap();

    let (secret, _) = repository
        .create_token(&admin(), NewToken::new("desk", Role::Reader))
        .await
        .unwrap();
    let session = repository
        .credentials()
        .begin_token_session(&secret)
        .await
        .unwrap()
        .unwrap();
    for _ in 0..2 {
        repository
            .credentials()
            .end_session(&session)
            .await
            .unwrap();
    }
    repository.revoke_tokens(&admin(), "desk").await.unwrap();

    let rule = json(r#"{"query":"type:invoice","trigger":"created","period":"7y"}"#);
    for _ in 0..2 {
        repository
            .add_retention_rule(&admin(), "invoices", &rule)
            .await
            .unwrap();
    }
    repository
        .retire_retention_rule(&admin(), "invoices")
        .await
        .unwrap();
    repository
        .withdraw_retention_rule(&admin(), "invoices")
        .await
        .unwrap();
    let bulk = json(r#"{"action":"delete","case":"A","query":"name:private"}"#);
    let job = repository.begin_bulk(&admin(), &bulk).await.unwrap();
    world.jobs().cancel(&admin(), &job.id).await.unwrap();
    repository
        .record_search(&clerk(), "all documents", "not audited")
        .await
        .unwrap();

    let events = audit(&world, |_| {}).await;
    let expected = "created hold_placed deletion_refused deletion_refused deletion_refused exported token_created \
        signed_in signed_out token_revoked rule_added rule_retired rule_withdrawn job_started job_cancelled";
    assert_eq!(actions(&events).join(" "), expected);
    assert_eq!(
        (events[2].by.as_str(), events[2].document),
        ("clerk", Some(document.id))
    );
    assert!(
        events[2]
            .reason
            .as_ref()
            .unwrap()
            .contains("legal hold (suit)")
    );
    assert_eq!(events[7].by, "desk");
    let all = format!("{events:?}");
    assert!(!all.contains(&secret) && !all.contains("private"));

    assert_eq!(
        audit(&world, |request| request.case = Some(case("A"))).await,
        events[..6]
    );
    let released = repository
        .case_audit(&admin(), &case("A"), 100, None)
        .await
        .unwrap();
    assert_eq!(released.events, events[..2]);
    assert_eq!(faults(repository, None).await, [""; 0]);
}

#[tokio::test]
async fn the_words_of_a_search_can_be_erased_and_its_event_stays() {
    let mut world = World::new().await;
    let mut options = Options::default();
    options.audit_searches = true;
    world.repository = Repository::open(world.kv.clone(), world.content.clone(), options)
        .await
        .unwrap();
    let repository = &world.repository;
    let search = async |query| {
        repository
            .record_search(&clerk(), "all documents", query)
            .await
            .unwrap()
    };
    search("name:first").await;
    let between = repository.environment().now();
    search("name:second").await;
    let checkpoint = repository.checkpoint(&admin()).await.unwrap();
    let words = async || {
        let searches = audit(&world, |request| request.actions = vec![Action::Searched]).await;
        searches
            .into_iter()
            .map(|event| event.query.unwrap_or_default())
            .collect::<Vec<_>>()
    };
    assert_eq!(words().await, ["name:first", "name:second"]);
    assert_eq!(
        repository.forget_searches(&admin(), between).await.unwrap(),
        1
    );
    assert_eq!(words().await, ["", "name:second"]);
    assert_eq!(faults(repository, Some(&checkpoint)).await, [""; 0]);
}
