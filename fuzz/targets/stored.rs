//! Flat keys, stored values and the lines of a backup.

#![no_main]

use casestore_core::{
    fuzzing,
    kv::{Key, Keyspace, flat},
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    flat_key(input);
    fuzzing::stored_value(input);
    if let Some(item) = fuzzing::backup_line(input) {
        fuzzing::key(&item.key);
        fuzzing::stored_value(&item.value);
    }
});

fn flat_key(bytes: &[u8]) {
    let Some((partition, sort)) = flat::split(bytes) else {
        return;
    };
    assert_eq!(flat::join(&partition, &sort), bytes);
    assert!(bytes < &flat::end_of(&partition)[..]);
    for keyspace in Keyspace::ALL {
        fuzzing::key(&Key::new(*keyspace, partition.clone(), sort.clone()));
    }
}
