//! An import finds what there is to store, sends it in batches, and accounts for each row.

mod destination;
mod files;
mod folder;
mod identity;
mod options;
mod rejects;
mod report;
mod row_task;
mod rows;
mod run;
mod send;
mod task;

pub use self::{
    destination::{Destination, Payload},
    options::Import,
    report::{Event, Summary},
};
