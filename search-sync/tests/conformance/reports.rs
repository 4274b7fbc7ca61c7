//! Reports.

use casestore_core::{Actor, Role, moment};
use casestore_search::{Indexes, ReportRequest};
use futures::future::join_all;

use crate::{Subject, stack::*};

/// Its rows as lines, and then its warnings.
async fn lines(indexes: &Indexes, actor: &Actor, parameters: &str) -> Vec<String> {
    let request = ReportRequest::from_parameters(
        parameters
            .split('&')
            .filter_map(|pair| pair.split_once('=')),
    );
    let report = indexes.report(actor, &request).await.unwrap();
    let line = |row| {
        let cells = request.cells(row).into_iter();
        Vec::from_iter(cells.map(|cell| cell.map_or("-".to_owned(), |it| it.as_str().to_owned())))
            .join(" ")
    };
    report
        .rows
        .iter()
        .map(line)
        .chain(report.warnings.clone())
        .collect()
}

pub async fn reports_group_add_exactly_and_leave_out_what_is_hidden(subject: &Subject) {
    let stack = Stack::new(subject).await;
    for (case, created_at, rest) in [
        (
            "A",
            "03-01T02",
            r#""attributes":{"desk":"North","amount":0.1,"loss":"2024-01-01"}"#,
        ),
        (
            "A",
            "03-05T12",
            r#""attributes":{"desk":"north","amount":0.2,"loss":"2023-12-31"}"#,
        ),
        (
            "B",
            "04-05T12",
            r#""attributes":{"desk":["north","south"],"amount":[10,10.00,-5],"loss":["2024-02-01","2024-02-02"]}"#,
        ),
        (
            "B",
            "04-06T12",
            r#""attributes":{"desk":"south","amount":90071992547409930.01,"note":"N/A"}"#,
        ),
        ("B", "04-07T12", r#""attributes":{"note":7}"#),
        (
            "B",
            "04-08T12",
            r#""groups":["legal"],"attributes":{"desk":"NORTH","amount":1000}"#,
        ),
    ] {
        stack
            .record(
                case,
                &format!(r#"{{"name":"x","created_at":"2024-{created_at}:00:00Z",{rest}}}"#),
            )
            .await;
    }
    stack.settle().await;

    let mut reader = Actor::new("reader", Role::Reader, Vec::new());
    reader.time_zone = moment::time_zone("America/New_York").unwrap();
    let expected: [(&str, &[&str]); 9] = [
        (
            "by=desk&sum=amount",
            &["north 3 15.3", "south 2 90071992547409945.01", "- 1 -"],
        ),
        (
            "q=case:A&sum=amount&avg=amount&min=amount&max=amount,loss",
            &["2 0.3 0.15 0.1 0.2 2024-01-01"],
        ),
        (
            "q=desk:north&by=case&by=created_at:month",
            &["A 2024-02 1", "A 2024-03 1", "B 2024-04 1"],
        ),
        (
            "by=loss:quarter&by=@case.status",
            &["2023-Q4 open 1", "2024-Q1 open 2", "- open 2"],
        ),
        ("q=case:A&by=loss:week", &["2023-W52 1", "2024-W01 1"]),
        ("q=case:C&sum=amount", &["0 -"]),
        (
            "sum=note",
            &[
                "5 7",
                "1 of the 2 values of note are not numbers, and are left out; group by it to see them",
            ],
        ),
        (
            "sum=amuont",
            &[
                "5 -",
                "no document that matches has amuont; check its spelling",
            ],
        ),
        (
            "q=note:*&by=note:day",
            &[
                "- 2",
                "some values of note, such as \"7\", are not dates, and count as none",
            ],
        ),
    ];
    for (parameters, rows) in expected {
        assert_eq!(
            lines(&stack.indexes, &reader, parameters).await,
            rows,
            "{parameters}"
        );
    }
    assert_eq!(
        lines(&stack.indexes, &admin(), "q=desk:north&sum=amount").await,
        ["4 1015.3"]
    );
    stack.close().await;
}

/// More than a remote engine is asked for at once, written to the index alone, which is all that a report reads.
pub async fn a_large_report_counts_each_document_once(subject: &Subject) {
    let stack = Stack::new(subject).await;
    let generation = stack.indexes.generations().await.unwrap().remove(0);
    let index = subject.engine.open(&generation.name).await.unwrap();
    let entry = |number: usize| {
        let attributes = format!(r#"{{"n":{number}.01,"odd":{}}}"#, number % 2 == 1);
        crate::corpus::entry(number, 1, "x", &attributes)
    };
    let batches = [0..9000, 9000..10_500].map(|numbers| index.write(numbers.map(entry).collect()));
    assert!(join_all(batches).await.iter().all(Result::is_ok));
    index
        .write(vec![crate::corpus::tombstone(0, 2)])
        .await
        .unwrap();
    index.commit().await.unwrap();

    for _again_from_any_cache in 0..2 {
        let by_odd = lines(&stack.indexes, &admin(), "by=odd&sum=n").await;
        assert_eq!(by_odd, ["false 5249 27557302.49", "true 5250 27562552.5"]);
    }
    let extremes = lines(&stack.indexes, &admin(), "min=n&max=n&avg=n").await;
    assert_eq!(extremes, ["10499 5250.01 1.01 10499.01"]);
    assert_eq!(
        lines(&stack.indexes, &admin(), "q=n:<3&sum=n").await,
        ["2 3.02"]
    );
    let by_week = lines(&stack.indexes, &admin(), "by=created_at:week").await;
    assert_eq!(
        by_week,
        [
            "2024-W22 749",
            "2024-W23 2625",
            "2024-W24 2625",
            "2024-W25 2625",
            "2024-W26 1875"
        ]
    );
    stack.close().await;
}
