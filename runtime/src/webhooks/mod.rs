//! Webhooks, which follow the Standard Webhooks specification. Each reads the feed from a stored cursor
//! of its own, so none waits for another, and a restart loses nothing.

mod delivery;
mod message;
pub(crate) mod position;
pub(crate) mod settings;

pub(crate) use delivery::Webhook;
