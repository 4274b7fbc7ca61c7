//! Taking a store back to format 2, which had no event log and no register of holds.

use casestore_core::kv::{Item, Keyspace, KvStore, Write};
use serde_json::Value;

fn as_in_format_2(Item { key, value }: Item) -> Option<Write> {
    let without = |fields: &[&str]| {
        let mut json: Value = serde_json::from_slice(&value[1..]).unwrap();
        let object = json.as_object_mut().unwrap();
        object.retain(|name, _| !fields.contains(&name.as_str()));
        Write::put(key.clone(), format!("\u{1}{json}"))
    };
    let is_newer_table = key.partition.starts_with(b"log") || key.partition == b"holds";
    match (key.keyspace, key.sort[0]) {
        (Keyspace::History, b'r') => Some(without(&["proof"])),
        (Keyspace::History, b'd') | (Keyspace::Cases, b'a') => {
            Some(without(&["id", "state_hash", "access"]))
        }
        (Keyspace::History | Keyspace::Cases, b'v' | b'r') => Some(Write::delete(key)),
        (Keyspace::Control, _) if is_newer_table => Some(Write::delete(key)),
        (Keyspace::Control, _) if key.sort == b"identity" => {
            Some(Write::put(key, [b"\x02", &value[1..]].concat()))
        }
        _ => None,
    }
}

/// Every event must have been sealed.
pub async fn take_back(kv: &dyn KvStore) {
    let mut writes = Vec::new();
    for keyspace in Keyspace::ALL {
        let split = kv.split(*keyspace, u64::from(u32::MAX)).await.unwrap();
        for group in split.groups {
            let mut cursor = None;
            loop {
                let page = kv.scan_group(*keyspace, &group, cursor.as_deref(), 1000);
                let page = page.await.unwrap();
                writes.extend(page.items.into_iter().filter_map(as_in_format_2));
                cursor = page.next;
                if cursor.is_none() {
                    break;
                }
            }
        }
    }
    for writes in writes.chunks(100) {
        assert!(kv.commit(writes.to_vec()).await.unwrap().is_committed());
    }
}
