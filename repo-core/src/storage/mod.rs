//! The two store traits, and how records and objects are laid out in them.

pub(crate) mod block_hashes;
pub(crate) mod checksum;
pub(crate) mod commits;
pub mod content;
pub(crate) mod directory;
pub mod flat;
pub(crate) mod held_records;
pub(crate) mod hold_register;
pub(crate) mod identity;
pub(crate) mod keys;
pub mod kv;
pub(crate) mod lifecycle;
pub(crate) mod log_state;
pub(crate) mod notes;
pub(crate) mod objects;
pub(crate) mod queue_watchers;
pub(crate) mod reads;
pub(crate) mod rendition;
pub(crate) mod restore_state;
pub(crate) mod stored;
pub(crate) mod stores;
pub(crate) mod table;
pub(crate) mod tables;
pub(crate) mod upgrade;
pub(crate) mod walk_position;
