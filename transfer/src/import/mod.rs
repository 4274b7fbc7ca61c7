//! An import finds what there is to store, sends it in batches, and accounts for each row.

mod case_task;
mod columns;
mod destination;
mod elsewhere;
mod files;
mod folder;
mod former_ids;
#[cfg(any(fuzzing, clippy))]
pub mod fuzzing;
mod identity;
mod options;
mod rejects;
mod report;
mod row_task;
mod rows;
mod run;
mod send;
mod sender;
mod tally;
mod task;
mod texts;

pub use self::{
    destination::{Destination, Payload},
    options::Import,
    report::{ColumnReading, Event, Summary},
};
