//! Checks of generations, of writes guarded by sequence, and of reading entries back.

use futures::future::join_all;

use crate::{Subject, corpus::*};

pub async fn generations_are_created_and_removed(subject: &Subject) {
    let engine = &subject.engine;
    let other = format!("{}-b", subject.generation);
    subject.put(vec![entry(1, 1, "kept", "{}")]).await;
    engine.create(&subject.generation).await.unwrap();
    assert!(!engine.is_usable(&other).await.unwrap());
    engine.create(&other).await.unwrap();
    assert!(engine.is_usable(&other).await.unwrap());
    assert_eq!(find(&*engine.open(&other).await.unwrap(), "").await, []);
    for _ in 0..2 {
        engine.remove(&other).await.unwrap();
    }
    let late_write = async {
        engine
            .open(&other)
            .await?
            .write(vec![entry(2, 1, "late", "{}")])
            .await
    };
    assert!(late_write.await.is_err());
    assert!(!engine.is_usable(&other).await.unwrap());
    assert_eq!(find(&*subject.index, "kept").await, [id(1)]);
}

pub async fn an_entry_never_goes_backwards(subject: &Subject) {
    let index = &*subject.index;
    subject
        .put(vec![
            entry(1, 2, "second", "{}"),
            entry(1, 1, "first", "{}"),
            tombstone(2, 2),
            entry(3, 1, "first", "{}"),
        ])
        .await;
    subject
        .put(vec![
            entry(1, 2, "again", "{}"),
            tombstone(1, 1),
            entry(2, 1, "first", "{}"),
            tombstone(3, 2),
        ])
        .await;
    assert_eq!(
        (
            find(index, "").await,
            find(index, "second").await,
            find(index, "-second").await
        ),
        (vec![id(1)], vec![id(1)], vec![])
    );
    subject.put(vec![entry(3, 3, "restored", "{}")]).await;
    assert_eq!(find(index, "restored").await, [id(3)]);
}

pub async fn racing_writers_leave_the_newest(subject: &Subject) {
    let write = |sequence: u64| {
        subject.put(
            (0..40)
                .map(|number| entry(number, sequence, "x", &format!("{{\"at\":{sequence}}}")))
                .collect(),
        )
    };
    join_all([3, 8, 1, 6, 7, 2, 5, 4].map(write)).await;
    assert_eq!(
        (
            find(&*subject.index, "at:8").await.len(),
            find(&*subject.index, "").await.len()
        ),
        (40, 40)
    );
}

pub async fn held_and_scan_show_what_was_written(subject: &Subject) {
    subject
        .put((0..50).map(|number| entry(number, 1, "x", "{}")).collect())
        .await;
    subject
        .put(
            (40..90)
                .map(|number| {
                    if number % 2 == 0 {
                        tombstone(number, 2)
                    } else {
                        entry(number, 2, "x", "{}")
                    }
                })
                .collect(),
        )
        .await;
    let held = subject
        .index
        .held(&[id(40), id(999), id(41), id(3)])
        .await
        .unwrap();
    let seen: Vec<_> = held
        .iter()
        .map(|held| {
            held.as_ref()
                .map(|held| (held.case.as_str(), held.sequence, held.is_tombstone))
        })
        .collect();
    assert_eq!(
        seen,
        [
            Some(("case/5", 2, true)),
            None,
            Some(("case/6", 2, false)),
            Some(("case/3", 1, false))
        ]
    );
    let mut scanned = Vec::new();
    loop {
        let page = subject
            .index
            .scan(scanned.last().copied(), 7)
            .await
            .unwrap();
        if page.is_empty() {
            break;
        }
        scanned.extend(page.iter().map(|held| held.id));
    }
    let mut live: Vec<_> = (0..90)
        .filter(|number| *number < 40 || number % 2 == 1)
        .map(id)
        .collect();
    live.sort();
    assert_eq!(scanned, live);
}

pub async fn odd_attributes_are_all_indexed(subject: &Subject) {
    let long = "x".repeat(40_000);
    let mut entries: Vec<_> = (0..2000)
        .map(|number| entry(number, 1, "x", &format!("{{\"name {number}\":{number}}}")))
        .collect();
    let many: Vec<_> = (0..2000)
        .map(|number| format!("\"a{number}\":\"v\""))
        .collect();
    let odd = [
        r#"{"when":"2024-01-01"}"#.to_owned(),
        r#"{"when":"N/A"}"#.to_owned(),
        format!("{{\"long\":\"{long}\"}}"),
        format!("{{{}}}", many.join(",")),
    ];
    entries.extend(
        odd.iter()
            .zip(2000..)
            .map(|(attributes, number)| entry(number, 1, "x", attributes)),
    );
    subject.put(entries).await;
    assert_eq!(find(&*subject.index, "").await.len(), 2004);
    for (query, number) in [
        ("attr.\"name 1999\":1999", 1999),
        ("when:>2023-12-31", 2000),
        ("when:n/a", 2001),
        ("long:xxx*", 2002),
        ("a1999:v", 2003),
    ] {
        assert_eq!(find(&*subject.index, query).await, [id(number)], "{query}");
    }
}
