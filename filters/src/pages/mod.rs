//! What a worker can be asked about a file's pages, and what it answers.

mod composition;
mod layout;
mod message;
mod phrases;
mod task;

pub use composition::{Composition, Part, Placement, Report, Stamp};
pub use layout::{Area, Outline, PageSize, Word};
pub use message::{Attachment, Message};
pub use phrases::Phrases;
pub(crate) use task::Reply;
pub use task::{Failure, Input, Made, Task};
