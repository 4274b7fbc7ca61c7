//! One node of casestore. [`Runtime`] owns the repository, the indexes, the crawler and the jobs,
//! and starts and stops their background work.

mod compat;
mod runtime;
mod webhooks;

pub use casestore_search::RunMode;
pub use runtime::{Options, Runtime};
pub use webhooks::settings::WebhookSettings;
