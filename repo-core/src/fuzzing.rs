//! What the fuzz targets reach of this crate's private parsers. Each function panics if it finds a fault.

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    AuditEvent, Case, CaseIds, Checkpoint, DocumentId, DumpLine, DumpedRecord, Environment,
    OutboxEntry, Record, Share, Text,
    kv::{Item, Key},
    model::{media_type, period},
    query::Searchable,
    storage::{keys, objects, rendition::Rendition, stored},
    system::{
        backup::lines::check_object_name,
        case_history::CaseEntry,
        event_log::{
            queue::Stamp,
            segment::{self, Segment},
        },
        history::HistoryEntry,
        proof,
    },
    util::sealing::SealingKey,
};

/// A period's stored form, and the words that it is shown in, are periods that end when it does.
pub fn period(text: &str, start: Timestamp) {
    let Ok(stored) = period::normalize(text) else {
        return;
    };
    let end = period::end(Some(start), &stored);
    assert!(end >= start, "{stored}");
    for form in [stored.clone(), period::in_words(&stored)] {
        let again = period::normalize(&form).expect(&form);
        assert_eq!(period::end(Some(start), &again), end, "{form}");
    }
}

/// The text as a checkpoint, and as the middle of one whose check digits are right.
pub fn checkpoint(text: &str) {
    let digits = hex::encode(&blake3::hash(text.as_bytes()).as_bytes()[..2]);
    for text in [text, &format!("{}{text}:{digits}", Checkpoint::PREFIX)] {
        if let Ok(checkpoint) = text.parse::<Checkpoint>() {
            assert_eq!(checkpoint.to_string().parse().ok(), Some(checkpoint));
        }
    }
}

/// Only what was sealed opens.
pub fn sealed(text: &str) {
    let key = SealingKey::new(&[7; 32]).unwrap();
    assert_eq!(key.open::<String>("scope", text), None);
    let environment = Environment::simulated(Timestamp::UNIX_EPOCH, 7);
    let sealed = key.seal(&environment, "scope", &text).unwrap();
    assert_eq!(key.open::<String>("scope", &sealed).as_deref(), Some(text));
}

/// The text as a file's name, its media type and its start, and as the name of an object.
pub fn names(text: &str) {
    let chosen = media_type::choose(Some(text), text, text.as_bytes());
    assert!(chosen.contains('/'), "{chosen}");
    media_type::kind(text);
    media_type::with_fitting_extension(text, "application/pdf");
    Share::id_in(text);

    objects::linked(text);
    assert!(text.starts_with(Rendition::content_object(text)));
    if check_object_name(text).is_ok() {
        assert!(text.split('/').all(|part| !part.starts_with('.')));
    }
}

/// The bytes as each kind of stored value.
pub fn stored_value(bytes: &[u8]) {
    if let Ok(record) = Record::decode(bytes) {
        assert_eq!(Record::decode(&record.encode().unwrap()).unwrap(), record);
        Searchable::of_record(&record, CaseIds::IgnoreCase, |_| true);
        Rendition::stored_objects(&record);
    }
    if let Ok(case) = stored::decode::<Case>(bytes) {
        Searchable::of_case(&case, CaseIds::IgnoreCase);
    }
    if let Ok(entry) = stored::decode::<HistoryEntry>(bytes) {
        entry.event(DocumentId::from_u128(7));
        let details = entry.details().unwrap();
        entry.proof.map(|proof| proof.record_hash(&details));
    }
    if let Ok(entry) = stored::decode::<CaseEntry>(bytes) {
        entry.outline();
    }
    if let Ok(stamp) = stored::body(bytes).and_then(Stamp::decode) {
        stamp.entry_key();
    }
    if let Ok(segment) = Segment::decode(Bytes::copy_from_slice(bytes)) {
        let lines = segment.lines.iter().map(|line| &line[..]);
        let again = segment::encode(&segment.header, lines).unwrap();
        assert_eq!(Segment::decode(again).unwrap().lines, segment.lines);
        segment.events().for_each(drop);
    }
    let _ = stored::decode::<AuditEvent>(bytes);
    let _ = stored::decode::<OutboxEntry>(bytes);
    let _ = stored::decode::<Text>(bytes);
    let _ = proof::record_hash(Some(bytes));
}

/// All that is read from a key.
pub fn key(key: &Key) {
    keys::kind(key);
    keys::history_owner(key);
    keys::queue_name(key);
    keys::revision_number(key);
    let _ = keys::document_id_in(key);
}

/// A record that a backup's line restores is dumped as the same record.
pub fn backup_line(line: &[u8]) -> Option<Item> {
    let Ok(DumpLine::Record(record)) = serde_json::from_slice(line) else {
        return None;
    };
    let item = record.into_item().ok()?;
    let again = DumpedRecord::of(&item).unwrap().into_item().unwrap();
    assert_eq!((&again.key, &again.value), (&item.key, &item.value));
    Some(item)
}
