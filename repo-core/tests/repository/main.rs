//! The repository's rules, on a real store.

mod bulk;
mod check;
mod compat;
mod conditions;
mod documents;
mod dump;
mod erasing;
mod events;
mod growth;
mod jobs;
mod listing;
mod merges;
mod new_cases;
mod queues;
mod races;
mod ranges;
mod restore;
mod retention;
mod schedule;
mod stores;
mod text_upgrade;
mod users;
mod watched;
mod world;
