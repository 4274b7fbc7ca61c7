//! The dump for analysis.

use std::collections::BTreeMap;

use casestore_core::*;
use futures::StreamExt;
use serde_json::Value;

use crate::world::*;

/// More cases and documents than are read at once.
async fn a_dump_has_each_record_once(world: World) {
    let records = (0..520).map(|number| (format!("C-{number}"), r#"{"name":"x"}"#.to_owned()));
    world.put_records(records).await;
    world.put("C-1", "with a file").await;
    world.restrict("C-1").await;

    let chunks = world.repository.dump_for_analysis(&admin()).await.unwrap();
    let dump = String::from_utf8(chunks.concat().await).unwrap();
    assert_eq!(dump.lines().last(), Some(r#"{"end":{"moved":0}}"#));
    let mut seen = BTreeMap::<String, Vec<String>>::new();
    for line in dump.lines() {
        let (kind, record) = json::<BTreeMap<String, Value>>(line).pop_first().unwrap();
        seen.entry(kind)
            .or_default()
            .push(format!("{} {}", record["case"], record["id"]));
    }
    for (kind, count) in [("case", 520), ("document", 521), ("text", 1)] {
        let distinct = std::collections::BTreeSet::from_iter(&seen[kind]);
        assert_eq!((seen[kind].len(), distinct.len()), (count, count), "{kind}");
    }
    assert!(seen["event"].len() > 521);

    let writer = Actor::new("writer", Role::Writer, Vec::new());
    let refused = world.repository.dump_for_analysis(&writer).await;
    fails(refused.map(drop), ErrorKind::Forbidden, "admin");
}

#[tokio::test]
async fn a_dump_is_whole() {
    a_dump_has_each_record_once(World::new().await).await;
}

#[cfg(feature = "dynamodb-tests")]
#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_dump_is_whole_on_dynamodb() {
    a_dump_has_each_record_once(World::on_dynamodb().await).await;
}
