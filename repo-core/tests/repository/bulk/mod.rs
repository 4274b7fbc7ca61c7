//! Bulk jobs: each document passes the ordinary rules once, whenever a node dies.

mod holds;

use casestore_core::*;

use crate::world::*;

fn clerk() -> Actor {
    Actor::new("clerk", Role::Writer, vec!["claims".into()])
}

async fn finish(jobs: &Jobs, job: &Job) -> Job {
    while jobs.advance().await.unwrap() {}
    jobs.job(&admin(), &job.id).await.unwrap()
}

async fn run(world: &World, actor: &Actor, request: &str) -> Job {
    let job = world
        .repository
        .begin_bulk(actor, &json(request))
        .await
        .unwrap();
    finish(&world.jobs(), &job).await
}

async fn report(world: &World, actor: &Actor, job: &Job, only_problems: bool) -> Vec<BulkItem> {
    let mut items = Vec::new();
    let mut cursor = None;
    loop {
        let page = world
            .repository
            .bulk_report(actor, &job.id, only_problems, 2, cursor.as_deref())
            .await
            .unwrap();
        items.extend(page.items);
        cursor = page.next;
        if cursor.is_none() {
            return items;
        }
    }
}

async fn fill(world: &World, count: usize, cases: usize) -> Vec<Document> {
    let record = |number: usize| {
        let metadata = format!(
            r#"{{"name":"n{number}","attributes":{{"type":"{}"}}}}"#,
            ["odd", "even"][(number + 1) % 2]
        );
        (format!("C{:03}", number % cases), metadata)
    };
    world.put_records((0..count).map(record)).await
}

#[tokio::test]
async fn each_document_passes_the_rules_and_a_dry_run_says_the_same_and_changes_nothing() {
    let world = World::new().await;
    let repository = &world.repository;
    let [free, held, locked] = [
        world.put("A", "free").await,
        world.put("A", "held").await,
        world.put("B", "locked").await,
    ];
    world.restrict("SECRET").await;
    let hidden = world.put("SECRET", "hidden").await;
    repository
        .hold_document(&admin(), target(&held), "audit")
        .await
        .unwrap();
    repository
        .check_out(&admin(), target(&locked), None)
        .await
        .unwrap();

    for dry_run in [true, false] {
        assert_eq!(world.list("A", "", "", 10).await.len(), 2);
        let job = run(
            &world,
            &clerk(),
            &format!(r#"{{"action":"delete","query":"*","dry_run":{dry_run}}}"#),
        )
        .await;
        assert_eq!(
            (job.state, job.done, job.refused, job.dry_run),
            (JobState::Done, 1, 2, dry_run)
        );
        let problems = report(&world, &clerk(), &job, true).await;
        let named: Vec<_> = problems
            .iter()
            .map(|item| item.name.as_deref().unwrap())
            .collect();
        assert_eq!(named, ["held", "locked"]);
        assert!(problems[0].problem.as_ref().unwrap().contains("legal hold"));
        assert!(
            problems[1]
                .problem
                .as_ref()
                .unwrap()
                .contains("checked out")
        );
        assert_eq!(
            report(&world, &clerk(), &job, false).await[0].id,
            Some(free.id)
        );
    }
    assert_eq!(world.list("A", "", "", 10).await[0].id, held.id);

    // A hidden document that is asked for by its ID is refused as one that does not exist is.
    let absent = DocumentId::from_u128(hidden.id.as_u128() + 1);
    let job = run(
        &world,
        &clerk(),
        &format!(
            r#"{{"action":"delete","ids":["{}","{absent}"]}}"#,
            hidden.id
        ),
    )
    .await;
    let answers: Vec<_> = report(&world, &clerk(), &job, false)
        .await
        .iter()
        .map(|item| format!("{item:?}").replace(&item.id.unwrap().to_string(), ""))
        .collect();
    assert_eq!((job.refused, &answers[0]), (2, &answers[1]));
    assert_eq!(world.list("SECRET", "", "", 10).await.len(), 1);
}

#[tokio::test]
async fn a_job_that_is_killed_at_any_point_changes_each_document_once() {
    let world = World::new().await;
    fill(&world, 900, 70).await;
    let request =
        json(r#"{"action":"edit","query":"type:odd","patch":{"attributes":{"seen":true}}}"#);
    let job = world
        .repository
        .begin_bulk(&admin(), &request)
        .await
        .unwrap();
    let mut kills = 0;
    loop {
        *world.kv.commits_left.lock() = Some(20 + kills * 7);
        let outcome = async {
            while world.jobs().advance().await? {}
            Result::<()>::Ok(())
        };
        if outcome.await.is_ok() {
            break;
        }
        kills += 1;
    }
    *world.kv.commits_left.lock() = None;

    let job = finish(&world.jobs(), &job).await;
    assert!(kills > 3);
    assert_eq!((job.done, job.unchanged, job.refused), (450, 0, 0));
    for number in 0..70 {
        for document in world.list(&format!("C{number:03}"), "", "", 100).await {
            let is_odd = document.attributes["type"].to_string() == "odd";
            assert_eq!(
                (document.revision, document.attributes.contains_key("seen")),
                (1 + u64::from(is_odd), is_odd)
            );
        }
    }
}

#[tokio::test]
async fn a_job_stops_with_its_token_or_its_cancellation_and_is_its_starters_alone() {
    let world = World::new().await;
    let repository = &world.repository;
    fill(&world, 3, 1).await;
    let delete = json(r#"{"action":"delete","case":"C000"}"#);
    let job = repository.begin_bulk(&clerk(), &delete).await.unwrap();
    let namesake = Actor::new("clerk", Role::Writer, Vec::new());
    fails(
        world.jobs().job(&namesake, &job.id).await,
        ErrorKind::NotFound,
        "no job",
    );
    fails(
        repository
            .bulk_report(&namesake, &job.id, false, 1, None)
            .await,
        ErrorKind::NotFound,
        "no job",
    );
    fails(
        world.jobs().cancel(&namesake, &job.id).await,
        ErrorKind::Forbidden,
        "admin",
    );

    world.jobs().advance().await.unwrap();
    let jobs = world.jobs();
    let cancel = async { jobs.cancel(&clerk(), &job.id).await.unwrap() };
    let held_back = world.put("C000", "fourth").await;
    for document in world.list("C000", "-name:fourth", "", 10).await {
        repository
            .delete(&admin(), target(&document))
            .await
            .unwrap();
    }
    world.kv.interrupt(jobs.advance(), cancel).await.unwrap();
    assert_eq!(finish(&jobs, &job).await.state, JobState::Cancelled);
    assert_eq!(world.list("C000", "", "", 10).await, [held_back]);

    let new = json(r#"{"name":"clerk","role":"writer","groups":["claims"]}"#);
    let (_, token) = repository.create_token(&admin(), new).await.unwrap();
    let job = repository.begin_bulk(&clerk(), &delete).await.unwrap();
    repository.revoke_tokens(&admin(), &token.id).await.unwrap();
    let job = finish(&jobs, &job).await;
    assert!(job.state == JobState::Failed && job.problem.unwrap().contains("revoked"));
    assert_eq!(world.list("C000", "", "", 10).await.len(), 1);
}

#[tokio::test]
async fn a_case_that_a_bulk_move_starts_takes_documents_only_from_cases_with_its_groups() {
    let world = World::new().await;
    let open = world.put("A", "open").await;
    world.restrict("B").await;
    let secret = world.put("B", "secret").await;
    let widening = r#"{"action":"move","case":"B","to":"A","dry_run":true}"#;
    assert_eq!(run(&world, &admin(), widening).await.widened, 1);
    for dry_run in [true, false] {
        let request = format!(r#"{{"action":"move","query":"*","to":"TYPO","dry_run":{dry_run}}}"#);
        let job = run(&world, &admin(), &request).await;
        assert_eq!((job.done, job.refused, job.widened), (1, 1, 0));
    }

    let started = world
        .repository
        .case(&admin(), &case("TYPO"))
        .await
        .unwrap();
    let moved = world.list("TYPO", "", "", 10).await.remove(0);
    assert_eq!(
        moved.id,
        if started.groups.is_empty() {
            open.id
        } else {
            secret.id
        }
    );
}

#[tokio::test]
async fn a_request_that_could_only_be_a_mistake_starts_no_job() {
    let world = World::new().await;
    for (request, cause) in [
        (r#"{"action":"delete"}"#, "no documents are chosen"),
        (r#"{"action":"delete","query":" "}"#, "write *"),
        (
            r#"{"action":"delete","query":"*","to":"A"}"#,
            "takes no `to`",
        ),
        (r#"{"action":"move","query":"*"}"#, "needs `to`"),
        (
            r#"{"action":"edit","query":"*","patch":{"attributes":{}}}"#,
            "changes nothing",
        ),
        (
            r#"{"action":"edit","query":"*","patch":{"groups":[]}}"#,
            "admin",
        ),
        (
            r#"{"action":"hold","query":"*","hold":{"reason":""}}"#,
            "reason is empty",
        ),
        (r#"{"action":"delete","case":"TYPO"}"#, "no such case"),
    ] {
        let error = world
            .repository
            .begin_bulk(&clerk(), &json(request))
            .await
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{request}: {error}");
    }
    assert_eq!(
        world
            .jobs()
            .list(&admin(), 10, None)
            .await
            .unwrap()
            .jobs
            .len(),
        0
    );
}

#[tokio::test]
async fn an_admins_job_is_not_that_of_a_writer_with_the_same_name() {
    let world = World::new().await;
    let job = run(&world, &admin(), r#"{"action":"delete","query":"*"}"#).await;
    let demoted = Actor::new(&admin().name, Role::Writer, Vec::new());
    assert!(world.jobs().job(&demoted, &job.id).await.is_err());
}
